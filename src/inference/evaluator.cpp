#include "inference/evaluator.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "platform/interrupt.hpp"
#include "platform/thread_pool.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::inference {
namespace {

constexpr double kLeastSharedSeconds = 1e-4;

// A slot has its own copy of the gradient's working memory.
constexpr int kMostSlots = 128;

void take_slot(const DensityBatch& batch, int slot, int index, const Evaluator::Take& take) {
  take(index, {batch.log_density(slot), batch.gradient(slot)});
}

}  // namespace

Workers::Workers(int threads) : threads_(std::max(threads, 1)) {}

Workers::~Workers() = default;

// The caller starts alone, and calls for help once the pace shows that the rest is worth sharing.
void Workers::for_each(int count, const std::function<void(int, int)>& job) {
  const Stopwatch watch;
  const auto is_worth_sharing = [&](int done) {
    const int left = count - done;
    if (threads_ == 1 || left < 2) return false;
    return done == 0 ? jobs_are_long_ : watch.seconds() * left > kLeastSharedSeconds * done;
  };
  const Deadline deadline;
  const auto take_job = [&](int index, int worker) {
    deadline.check();
    job(index, worker);
  };
  int done = 0;
  while (done < count && !is_worth_sharing(done)) take_job(done++, 0);
  if (done < count) {
    if (!pool_) pool_ = std::make_unique<ThreadPool>(threads_);
    std::atomic<int64_t> next = done;
    pool_->run(pool_->size(), [&](int worker) {
      for (int64_t index = next++; index < count; index = next++) take_job(static_cast<int>(index), worker);
    });
  }
  jobs_are_long_ = watch.seconds() > kLeastSharedSeconds * count;
}

Evaluator::Evaluator(const Density& density, int threads)
    : density_(density), workers_(threads), batches_(workers_.size()) {}

void Evaluator::evaluate(int count, const Fill& fill, const Take& take) {
  if (density_.prefers_one_batch()) {
    const Deadline deadline;
    for (int64_t first = 0; first < count; first += kMostSlots) {
      deadline.check();
      evaluate_together(static_cast<int>(first),
                        static_cast<int>(std::min<int64_t>(count - first, kMostSlots)), fill, take);
    }
    return;
  }
  workers_.for_each(count, [&](int index, int worker) {
    std::unique_ptr<DensityBatch>& batch = batches_[worker];
    if (!batch) batch = density_.open(1);
    fill(index, batch->point(0));
    batch->evaluate(1);
    take_slot(*batch, 0, index, take);
  });
}

void Evaluator::evaluate_together(int first, int count, const Fill& fill, const Take& take) {
  std::unique_ptr<DensityBatch>& batch = batches_.front();
  if (count > slots_) {
    batch.reset();
    batch = density_.open(slots_ = count);
  }
  workers_.for_each(count, [&](int slot, int) { fill(first + slot, batch->point(slot)); });
  batch->evaluate(count);
  workers_.for_each(count, [&](int slot, int) { take_slot(*batch, slot, first + slot, take); });
}

void Evaluator::evaluate(std::span<Position> positions) {
  evaluate(
      static_cast<int>(positions.size()),
      [&](int k, std::span<double> point) { std::ranges::copy(positions[k].point, point.begin()); },
      [&](int k, const Evaluation& evaluation) {
        positions[k].log_density = evaluation.log_density;
        positions[k].gradient.assign(evaluation.gradient.begin(), evaluation.gradient.end());
      });
}

Position Evaluator::at(std::span<const double> point) {
  Position position(point.size());
  std::ranges::copy(point, position.point.begin());
  evaluate({&position, 1});
  return position;
}

bool is_finite(const Evaluation& evaluation) {
  return std::isfinite(evaluation.log_density) &&
         std::ranges::all_of(evaluation.gradient, [](double slope) { return std::isfinite(slope); });
}

}  // namespace stanpede::inference
