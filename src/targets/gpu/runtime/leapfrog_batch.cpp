#include "targets/gpu/runtime/leapfrog_batch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "density/leapfrog.hpp"
#include "targets/gpu/runtime/device_metrics.hpp"
#include "targets/gpu/runtime/trajectory_vectors.hpp"

namespace stanpede::targets::gpu {
namespace {

using Task = LeapfrogOrder::Task;

constexpr int kNoChain = -1;

class LeapfrogBatch final : public Batch {
 public:
  LeapfrogBatch(const Installation& installation, const LeapfrogLayout& layout)
      : installation_(installation),
        driver_(*installation.driver),
        region_(installation.regions.front()),
        layout_(layout),
        module_(driver_.compile(leapfrog_source(layout, region_, driver_.machine()))),
        work_(driver_.allocate(region_.work_bytes_for(layout.slots))),
        points_(region_.in_place ? nullptr : driver_.allocate(region_.input_bytes * layout.slots)),
        results_(region_.in_place ? nullptr : driver_.allocate(region_.output_bytes * layout.slots)),
        trajectories_(driver_.allocate(layout.work_bytes * layout.slots)),
        input_(driver_.allocate_pinned(layout.tail_in(layout.slots))),
        output_(driver_.allocate_pinned(layout.tail_out(layout.slots))),
        metrics_(driver_, region_, layout_, results(), points(), trajectories_.get()),
        slots_(layout.slots),
        chains_(layout.slots) {
    for (int index = 0; index < layout.slots; ++index) {
      Slot& slot = slots_[index];
      slot.shared = {.order = &slot.order,
                     .point = sent(index, 0),
                     .gradient = sent(index, 1),
                     .momentum = sent(index, 2),
                     .scale = sent(index, 3),
                     .outcome = &slot.outcome,
                     .draw = answered(index, 1),
                     .draw_gradient = answered(index, 0)};
    }
  }

  std::span<double> input(int slot) override { return slots_[slot].shared.point; }
  std::span<const double> output(int slot) override {
    return output_->host_part({layout_.tail_out(slot), kElementBytes + layout_.vector_bytes()});
  }
  ir::Runtime& runtime(int slot) override { return slots_[slot].runtime; }
  const LeapfrogSlot* leapfrog(int slot) override { return &slots_[slot].shared; }

  void run(int count) override {
    if (count == 0) return;
    for (const Slot& slot : std::span(slots_).first(count)) {
      if (slot.order.task == Task::Begin && metrics_.follow(slot.order)) prepared_count_ = 0;
    }
    if (count != prepared_count_) graph_ = driver_.prepare(launch_list(count));
    prepared_count_ = count;
    const CardTurn turn(driver_.turns);
    if (has_moved_chain(count)) empty_slots();
    send_orders(count);
    graph_->start();
    graph_->finish();
    fetch_answers(count);
  }

 private:
  struct Slot {
    LeapfrogSlot shared = {};
    LeapfrogOrder order;
    LeapfrogOutcome outcome;
    Step step;
    int chain = kNoChain;  // whose newest state it holds
    ir::Runtime runtime;

    bool steps() const { return order.task == Task::Begin || order.task == Task::Continue; }
  };

  struct Chain {
    TrajectoryVectors vectors;
    bool is_in_slot = false;
  };

  std::span<double> sent(int slot, int vector) const {
    return input_->host_part(
        {layout_.tail_in(slot) + (vector * layout_.vector_bytes()), layout_.vector_bytes()});
  }
  std::span<double> answered(int slot, int vector) const {
    return output_->host_part(
        {layout_.tail_out(slot) + kElementBytes + (vector * layout_.vector_bytes()), layout_.vector_bytes()});
  }
  std::span<double> report(int slot) const {
    return output_->host_part({LeapfrogLayout::kReportBytes * slot, LeapfrogLayout::kReportBytes});
  }
  Memory* points() const { return points_ ? points_.get() : work_.get(); }
  Memory* results() const { return results_ ? results_.get() : work_.get(); }

  Launch launch_over_tiles(const char* kernel, int count) const {
    const int together = std::min(layout_.tile, static_cast<int>(std::bit_ceil(unsigned(count))));
    return {.module = module_.get(),
            .kernel = kernel,
            .arguments = {results(), trajectories_.get(), input_.get(), points()},
            .groups = {(count + together - 1) / together, layout_.groups},
            .threads = {together, layout_.thread_count}};
  }

  LaunchList launch_list(int count) const {
    LaunchList whole = with_launches_of(region_, {.module = installation_.module.get(),
                                                  .data = installation_.data.get(),
                                                  .work = work_.get(),
                                                  .input = points_ ? points_.get() : input_.get(),
                                                  .output = results_ ? results_.get() : output_.get(),
                                                  .chains = count});
    std::vector<Launch>& launches = whole.launches;
    if (region_.in_place) launches = {launches.begin() + 1, launches.end() - 1};
    const std::vector<Launch> before = metrics_.before_gradient(count);
    const std::vector<Launch> after = metrics_.after_gradient(count);
    launches.insert(launches.begin(), before.begin(), before.end());
    launches.insert(launches.end(), after.begin(), after.end());
    launches.insert(launches.begin(), launch_over_tiles("drift", count));
    launches.push_back(launch_over_tiles("kick", count));
    launches.push_back({.module = module_.get(),
                        .kernel = "settle",
                        .arguments = {results(), trajectories_.get(), points(), output_.get()},
                        .groups = {count, layout_.settling_groups},
                        .threads = {1, layout_.settling_threads}});
    whole.input = input_.get();
    whole.output = output_.get();
    whole.input_bytes = layout_.step_at(count);
    whole.output_bytes = LeapfrogLayout::kReportBytes * count;
    return whole;
  }

  bool has_moved_chain(int count) const {
    return std::any_of(slots_.begin(), slots_.begin() + count, [&](const Slot& slot) {
      return slot.steps() && slot.chain != slot.order.chain &&
             (slot.chain != kNoChain || chains_[slot.order.chain].is_in_slot);
    });
  }

  // It takes a round trip, since one slot's group could not wait for another's.
  void empty_slots() {
    if (!emptying_) {
      LaunchList list = launch_list(layout_.slots);
      list.launches.resize(1);
      emptying_ = driver_.prepare(list);
    }
    for (int slot = 0; slot < layout_.slots; ++slot) post(slot, leaving(slots_[slot], Task::Wait));
    emptying_->start();
    emptying_->finish();
  }

  Step leaving(Slot& slot, Task task) {
    if (slot.chain == kNoChain) return {.move = {.task = task}};
    const int chain = std::exchange(slot.chain, kNoChain);
    chains_[chain].is_in_slot = false;
    return {.move = {.task = task, .chain = chain, .saved = chains_[chain].vectors.leave_slot()}};
  }

  void post(int slot, const Step& step) {
    slots_[slot].step = step;
    double* heads = input_->host().data();
    std::memcpy(heads + (slot * elements_in(sizeof(Move))), &step.move, sizeof(Move));
    std::memcpy(heads + elements_in(layout_.step_at(slot)), &step, sizeof(Step));
  }

  void send_orders(int count) {
    ranges_.clear();
    for (int index = 0; index < count; ++index) {
      Slot& slot = slots_[index];
      const LeapfrogOrder& order = slot.order;
      post(index, slot.steps() ? chains_[order.chain].vectors.plan(order) : leaving(slot, order.task));
      const auto send = [&](int first, int end) {
        ranges_.push_back({layout_.tail_in(index) + (first * layout_.vector_bytes()),
                           (end - first) * layout_.vector_bytes()});
      };
      if (order.task == Task::Evaluate) send(0, 1);
      if (order.task == Task::Begin) send(order.has_new_start ? 0 : 2, order.has_new_scale ? 4 : 3);
    }
    graph_->send(ranges_);
  }

  // How many of the vectors that `settle` writes are wanted.
  static int vectors_answered(const Slot& slot) {
    if (!slot.steps()) return slot.order.task == Task::Evaluate ? 1 : 0;
    if (!(slot.outcome.energy < slot.order.show_above)) return 3;
    return slot.order.ends(slot.outcome) ? 2 : 0;
  }

  void take_report(int index) {
    Slot& slot = slots_[index];
    slot.runtime.reset();
    if (slot.order.task == Task::Wait) return;
    std::memcpy(static_cast<void*>(&slot.outcome), report(index).data(), sizeof(LeapfrogOutcome));
    if (ir::SitePtr site = failure_in(report(index), installation_.sites))
      slot.runtime.failure = {std::move(site)};
    if (!slot.steps()) return;
    slot.chain = slot.order.chain;
    chains_[slot.chain].is_in_slot = true;
    chains_[slot.chain].vectors.advance(slot.step, slot.outcome, slot.order.is_taken(slot.outcome));
  }

  void fetch_answers(int count) {
    ranges_.clear();
    for (int slot = 0; slot < count; ++slot) {
      take_report(slot);
      if (const int vectors = vectors_answered(slots_[slot]); vectors > 0)
        ranges_.push_back({layout_.tail_out(slot) + kElementBytes, vectors * layout_.vector_bytes()});
    }
    graph_->fetch(ranges_);
    for (int slot = 0; slot < count; ++slot) {
      output_->host()[elements_in(layout_.tail_out(slot))] = slots_[slot].outcome.log_density;
      if (vectors_answered(slots_[slot]) == 3) std::ranges::copy(answered(slot, 2), input(slot).begin());
    }
  }

  const Installation& installation_;
  Driver& driver_;
  const RegionCode& region_;
  LeapfrogLayout layout_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Memory> work_;
  // These two stand in for the gradient's pinned buffers, unless its input and output are used in place.
  std::unique_ptr<Memory> points_;
  std::unique_ptr<Memory> results_;
  std::unique_ptr<Memory> trajectories_;
  std::unique_ptr<Memory> input_;
  std::unique_ptr<Memory> output_;
  DeviceMetrics metrics_;
  std::vector<Slot> slots_;
  std::vector<Chain> chains_;
  std::vector<CopyRange> ranges_;
  int prepared_count_ = 0;
  std::unique_ptr<Graph> graph_;
  std::unique_ptr<Graph> emptying_;
};

}  // namespace

std::unique_ptr<Batch> open_leapfrog_batch(const Installation& installation, const LeapfrogLayout& layout) {
  return std::make_unique<LeapfrogBatch>(installation, layout);
}

}  // namespace stanpede::targets::gpu
