#include "model/distributed/split.hpp"

#include <algorithm>

#include "platform/thread_pool.hpp"

namespace stanpede::model {
namespace {

// More than any number of rejections adds up to.
constexpr double kFatalMark = 1e9;

double mark_of(const std::optional<ir::Failure>& failure) {
  if (!failure) return 0;
  return failure->site->kind == ir::Site::Kind::Reject ? 1 : kFatalMark;
}

using Executables = std::vector<std::unique_ptr<targets::Executable>>;

class JoinedBatch final : public GatheredBatch {
 public:
  JoinedBatch(const Executables& executables, Split split, int dimension, int slots)
      : GatheredBatch(dimension, slots), pool_(static_cast<int>(executables.size())) {
    const int count = static_cast<int>(executables.size());
    for (int index = 0; index < count; ++index) {
      const Part part{split, index, count};
      members_.push_back({part, executables[index]->open(std::max(part.slots_of(slots), 1))});
    }
  }

  void run(int count) override {
    pool_.run(static_cast<int>(members_.size()),
              [&](int k) { run_part(*members_[k].batch, members_[k].part, count); });
    std::ranges::fill(results(count), 0);
    for (Member& member : members_) add_results(*member.batch, member.part, count);
    settle(count);
  }

 private:
  struct Member {
    Part part;
    std::unique_ptr<targets::Batch> batch;
  };

  std::vector<Member> members_;
  ThreadPool pool_;
};

class Joined final : public targets::Executable {
 public:
  Joined(Executables parts, Split split, int dimension)
      : parts_(std::move(parts)), split_(split), dimension_(dimension) {}

  std::unique_ptr<targets::Batch> open(int slots) const override {
    return std::make_unique<JoinedBatch>(parts_, split_, dimension_, slots);
  }

 private:
  Executables parts_;
  Split split_;
  int dimension_;
};

}  // namespace

GatheredBatch::GatheredBatch(int dimension, int slots)
    : dimension_(dimension),
      points_(static_cast<size_t>(slots) * dimension),
      results_(slots * (dimension + size_t{2})),
      runtimes_(slots) {}

void GatheredBatch::run_part(targets::Batch& batch, const Part& part, int count) {
  const int own = part.slots_of(count);
  for (int slot = 0; slot < own; ++slot) {
    std::ranges::copy(input(part.whole_slot(slot)), batch.input(slot).begin());
    batch.runtime(slot).output = runtimes_[part.whole_slot(slot)].output;
  }
  if (own > 0) batch.run(own);
}

void GatheredBatch::add_results(targets::Batch& batch, const Part& part, int count) {
  for (int slot = 0; slot < part.slots_of(count); ++slot) {
    const std::span<double> sum = results(part.whole_slot(slot) + 1).last(dimension_ + 2);
    const std::span<const double> share = batch.output(slot);
    for (int k = 0; k <= dimension_; ++k) sum[k] += share[k];
    sum.back() += mark_of(batch.runtime(slot).failure);
  }
}

// The site is a stand-in: the host finds the real one, with its message.
void GatheredBatch::settle(int count) {
  static const auto rejection = std::make_shared<const ir::Site>(ir::Site{ir::Site::Kind::Reject});
  static const auto fault = std::make_shared<const ir::Site>(ir::Site{ir::Site::Kind::Fatal});
  for (int slot = 0; slot < count; ++slot) {
    const double mark = output(slot).back();
    runtimes_[slot].reset();
    if (mark > 0)
      runtimes_[slot].failure = {mark < kFatalMark ? rejection : fault, "a check of the program failed"};
  }
}

std::unique_ptr<targets::Executable> join_devices(Executables parts, Split split, int dimension) {
  return parts.size() == 1 ? std::move(parts[0])
                           : std::make_unique<Joined>(std::move(parts), split, dimension);
}

}  // namespace stanpede::model
