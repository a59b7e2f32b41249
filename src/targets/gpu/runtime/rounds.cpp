#include "targets/gpu/runtime/rounds.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "support/errors.hpp"

namespace stanpede::targets::gpu {
namespace {

struct Room {
  std::mutex turn;
  std::unique_ptr<Batch> batch;
  int slots = 0;
};

class RoundsBatch final : public Batch {
 public:
  // The caller holds the room's turn.
  RoundsBatch(Room& room, int slots)
      : room_(room),
        slots_(slots, {std::vector<double>(room.batch->input(0).size()),
                       std::vector<double>(room.batch->output(0).size())}) {}

  std::span<double> input(int slot) override { return slots_[slot].input; }
  std::span<const double> output(int slot) override { return slots_[slot].output; }
  ir::Runtime& runtime(int slot) override { return slots_[slot].runtime; }

  void run(int count) override {
    const std::scoped_lock lock(room_.turn);
    for (int first = 0; first < count; first += room_.slots) {
      run_round(std::span(slots_).subspan(first, std::min(room_.slots, count - first)));
    }
  }

 private:
  struct Slot {
    std::vector<double> input;
    std::vector<double> output;
    ir::Runtime runtime;
  };

  void run_round(std::span<Slot> round) {
    Batch& batch = *room_.batch;
    const int count = static_cast<int>(round.size());
    for (int k = 0; k < count; ++k) {
      std::ranges::copy(round[k].input, batch.input(k).begin());
      batch.runtime(k).output = round[k].runtime.output;
    }
    batch.run(count);
    for (int k = 0; k < count; ++k) {
      std::ranges::copy(batch.output(k), round[k].output.begin());
      round[k].runtime.failure = batch.runtime(k).failure;
    }
  }

  Room& room_;
  std::vector<Slot> slots_;
};

class InRounds final : public Executable {
 public:
  InRounds(std::unique_ptr<Executable> inner, int most, int most_alone)
      : inner_(std::move(inner)), most_(most), most_alone_(most_alone) {}

  std::unique_ptr<Batch> open(int slots) const override {
    if (slots <= most_alone_) return inner_->open(slots);
    const std::scoped_lock lock(room_.turn);
    if (const int wanted = std::min(slots, most_); wanted > room_.slots) {
      room_.batch.reset();  // first, since both may not fit
      try {
        room_.batch = inner_->open(wanted);
      } catch (const DeviceError&) {
        // The batches that are open still need the room that there was.
        if (const int had = std::exchange(room_.slots, 0); had > 0) {
          room_.batch = inner_->open(had);
          room_.slots = had;
        }
        throw;
      }
      room_.slots = wanted;
    }
    return std::make_unique<RoundsBatch>(room_, slots);
  }

  std::unique_ptr<Batch> open_for_trajectories(int slots, int max_depth) const override {
    return slots <= most_alone_ ? inner_->open_for_trajectories(slots, max_depth) : open(slots);
  }

 private:
  std::unique_ptr<Executable> inner_;
  int most_;
  int most_alone_;
  mutable Room room_;
};

}  // namespace

std::unique_ptr<Executable> in_rounds(std::unique_ptr<Executable> inner, int most, int most_alone) {
  return std::make_unique<InRounds>(std::move(inner), most, most_alone);
}

}  // namespace stanpede::targets::gpu
