#include "model/distributed/rank_group.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include "platform/ranks.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::model {
namespace {

struct Order {
  enum class Kind : uint64_t { Build, Evaluate, Leave };
  Kind kind = Kind::Leave;
  uint64_t argument = 0;  // the seed, or the number of points
  uint64_t inputs = 0;    // their hash, for Build
};

struct Dismissed {};

// The leader gives the order, and a follower gets it.
Order share(Order order = {}) {
  auto words = std::bit_cast<std::array<double, 3>>(order);
  ranks::broadcast_from_first(words);
  return std::bit_cast<Order>(words);
}

Order& order_to_build() {
  static Order order{Order::Kind::Build};
  return order;
}

// On the leader, every rank's text, joined by commas.
std::string gather(const std::string& text) {
  constexpr size_t kLongest = 64;
  std::vector<double> letters(kLongest * ranks::count());
  const std::string entry = (ranks::own() == 0 ? "" : ",") + text;
  std::copy_n(entry.begin(), std::min(entry.size(), kLongest), &letters[kLongest * ranks::own()]);
  ranks::sum_into_first(letters);
  std::erase(letters, 0);
  return {letters.begin(), letters.end()};
}

// Every rank runs one of these in step.
class GroupBatch : public GatheredBatch {
 public:
  GroupBatch(const targets::Executable& own, const Part& part, int dimension, int slots)
      : GatheredBatch(dimension, slots), part_(part), own_(own.open(std::max(part.slots_of(slots), 1))) {}

  void run(int count) override {
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    if (part_.index == 0) share({Order::Kind::Evaluate, static_cast<uint64_t>(count)});
    ranks::broadcast_from_first(points(count));
    run_part(*own_, part_, count);
    std::ranges::fill(results(count), 0);
    add_results(*own_, part_, count);
    ranks::sum_into_first(results(count));
    settle(count);
  }

 private:
  Part part_;
  std::unique_ptr<targets::Batch> own_;
};

class RankGroup final : public targets::Executable {
 public:
  RankGroup(std::unique_ptr<Executable> own, const Part& part, int dimension)
      : own_(std::move(own)), part_(part), dimension_(dimension) {}

  std::unique_ptr<targets::Batch> open(int slots) const override {
    return std::make_unique<GroupBatch>(*own_, part_, dimension_, slots);
  }

 private:
  std::unique_ptr<Executable> own_;
  Part part_;
  int dimension_;
};

}  // namespace

// A rank that fails leaves without a word to the others, and `mpirun` then ends them.
void run_with_ranks(const std::function<void()>& command) {
  if (!ranks::are_launched()) return command();
  ranks::start();
  if (!is_follower()) {
    command();
    if (stop_signal() != 0) return;
    share({Order::Kind::Leave});
  } else if (const Order order = share(); order.kind == Order::Kind::Build) {
    order_to_build() = order;
    try {
      command();
    } catch (const Dismissed&) {  // the way in which `follow` ends
    }
  }
  ranks::finish();
}

bool is_follower() { return ranks::own() != 0; }

void match_inputs(uint64_t hash) {
  if (!is_follower()) order_to_build().inputs = hash;
  if (hash == order_to_build().inputs) return;
  throw InputError(
      "the program or the data is not what rank 0 read\nThe ranks of mpirun share one fit, so give them all "
      "the "
      "same files. For separate fits, unset OMPI_COMM_WORLD_SIZE in each rank.");
}

void summon_followers(uint64_t seed) { share({Order::Kind::Build, seed, order_to_build().inputs}); }

uint64_t leader_seed() { return order_to_build().argument; }

std::unique_ptr<targets::Executable> lead(std::unique_ptr<targets::Executable> own, const Part& part,
                                          int dimension, std::string& device_ids) {
  device_ids = gather(device_ids);
  return std::make_unique<RankGroup>(std::move(own), part, dimension);
}

void follow(const targets::Executable& own, const Part& part, int dimension, const std::string& device_id) {
  gather(device_id);
  std::optional<GroupBatch> batch;
  int slots = 0;
  for (Order order = share(); order.kind != Order::Kind::Leave; order = share()) {
    ensure(order.kind == Order::Kind::Evaluate, "a group of ranks builds one model");
    const int count = static_cast<int>(order.argument);
    if (count > slots) batch.emplace(own, part, dimension, slots = count);
    batch->run(count);
  }
  throw Dismissed{};
}

}  // namespace stanpede::model
