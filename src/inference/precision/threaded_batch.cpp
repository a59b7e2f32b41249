#include "inference/precision/threaded_batch.hpp"

#include <algorithm>
#include <vector>

#include "platform/thread_pool.hpp"

namespace stanpede::inference {
namespace {

// The workers take the slots in turn.
class ThreadedBatch final : public DensityBatch {
 public:
  ThreadedBatch(const Density& density, int slots, int threads) : pool_(threads) {
    for (int worker = 0; worker < pool_.size(); ++worker)
      parts_.push_back(density.open(share(worker, slots)));
  }

  std::span<double> point(int slot) override { return part(slot).point(place(slot)); }
  void evaluate(int count) override {
    pool_.run(std::min(count, pool_.size()),
              [&](int worker) { parts_[worker]->evaluate(share(worker, count)); });
  }
  bool rejected(int slot) const override { return part(slot).rejected(place(slot)); }
  double log_density(int slot) const override { return part(slot).log_density(place(slot)); }
  std::span<const double> gradient(int slot) const override { return part(slot).gradient(place(slot)); }

 private:
  int share(int worker, int slots) const { return (slots + pool_.size() - 1 - worker) / pool_.size(); }
  DensityBatch& part(int slot) const { return *parts_[slot % pool_.size()]; }
  int place(int slot) const { return slot / pool_.size(); }

  std::vector<std::unique_ptr<DensityBatch>> parts_;
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<DensityBatch> open_threaded(const Density& density, int slots, int threads) {
  threads = std::min(threads, slots);
  if (density.prefers_one_batch() || threads <= 1) return density.open(slots);
  return std::make_unique<ThreadedBatch>(density, slots, threads);
}

}  // namespace stanpede::inference
