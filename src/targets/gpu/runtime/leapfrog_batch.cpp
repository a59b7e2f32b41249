#include "targets/gpu/runtime/leapfrog_batch.hpp"

#include <algorithm>

#include "density/leapfrog.hpp"

namespace stanpede::targets::gpu {
namespace {

using Task = LeapfrogOrder::Task;

class LeapfrogBatch final : public Batch {
 public:
  LeapfrogBatch(const Installation& installation, const LeapfrogLayout& layout)
      : installation_(installation),
        driver_(*installation.driver),
        region_(installation.regions.front()),
        layout_(layout),
        module_(driver_.compile(leapfrog_source(layout, driver_.machine()))),
        work_(driver_.allocate(region_.work_bytes_for(layout.slots))),
        points_(driver_.allocate(region_.input_bytes * layout.slots)),
        results_(driver_.allocate(region_.output_bytes * layout.slots)),
        trajectories_(driver_.allocate(layout.work_bytes * layout.slots)),
        input_(driver_.allocate_pinned(layout.tail_in(layout.slots))),
        output_(driver_.allocate_pinned(layout.tail_out(layout.slots))),
        runtimes_(layout.slots) {
    for (int slot = 0; slot < layout.slots; ++slot) {
      slots_.push_back({.order = new (order(slot).data()) LeapfrogOrder,
                        .point = sent(slot, 0),
                        .gradient = sent(slot, 1),
                        .momentum = sent(slot, 2),
                        .scale = sent(slot, 3),
                        .outcome = new (report(slot).data()) LeapfrogOutcome,
                        .draw = answered(slot, 1),
                        .draw_gradient = answered(slot, 0)});
    }
  }

  std::span<double> input(int slot) override { return slots_[slot].point; }
  std::span<const double> output(int slot) override {
    return output_->host_part({layout_.tail_out(slot), kElementBytes + layout_.vector_bytes()});
  }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }
  const LeapfrogSlot* leapfrog(int slot) override { return &slots_[slot]; }

  void run(int count) override {
    if (count == 0) return;
    if (count != prepared_count_) graph_ = driver_.prepare(launch_list(count));
    prepared_count_ = count;
    const CardTurn turn(driver_.turns);
    send_starts(count);
    graph_->start();
    graph_->finish();
    fetch_answers(count);
  }

 private:
  std::span<double> sent(int slot, int vector) const {
    return input_->host_part(
        {layout_.tail_in(slot) + (vector * layout_.vector_bytes()), layout_.vector_bytes()});
  }
  std::span<double> answered(int slot, int vector) const {
    return output_->host_part(
        {layout_.tail_out(slot) + kElementBytes + (vector * layout_.vector_bytes()), layout_.vector_bytes()});
  }
  std::span<double> order(int slot) const {
    return input_->host_part({LeapfrogLayout::kOrderBytes * slot, LeapfrogLayout::kOrderBytes});
  }
  std::span<double> report(int slot) const {
    return output_->host_part({LeapfrogLayout::kReportBytes * slot, LeapfrogLayout::kReportBytes});
  }

  LaunchList launch_list(int count) const {
    LaunchList whole = with_launches_of(region_, {.module = installation_.module.get(),
                                                  .data = installation_.data.get(),
                                                  .work = work_.get(),
                                                  .input = points_.get(),
                                                  .output = results_.get(),
                                                  .chains = count});
    const auto launch = [&](const char* kernel, Memory* written) {
      return Launch{.module = module_.get(),
                    .kernel = kernel,
                    .arguments = {results_.get(), trajectories_.get(), input_.get(), written},
                    .groups = {count, layout_.groups},
                    .threads = {1, layout_.thread_count}};
    };
    whole.launches.insert(whole.launches.begin(), launch("drift", points_.get()));
    whole.launches.push_back(launch("kick", output_.get()));
    whole.launches.push_back(launch("settle", output_.get()));
    whole.input = input_.get();
    whole.output = output_.get();
    whole.input_bytes = LeapfrogLayout::kOrderBytes * count;
    whole.output_bytes = LeapfrogLayout::kReportBytes * count;
    return whole;
  }

  void send_starts(int count) {
    ranges_.clear();
    for (int slot = 0; slot < count; ++slot) {
      const Task task = slots_[slot].order->task;
      if (task == Task::Continue) continue;
      ranges_.push_back({layout_.tail_in(slot), (task == Task::Begin ? 4 : 1) * layout_.vector_bytes()});
    }
    graph_->send(ranges_);
  }

  // How many vectors `settle` has written.
  int vectors_answered(int slot) {
    const LeapfrogOrder& order = *slots_[slot].order;
    if (order.task == Task::Evaluate) return 1;
    if (runtimes_[slot].failure) return 3;
    return order.leapfrog.ends(*slots_[slot].outcome) ? 2 : 0;
  }

  void fetch_answers(int count) {
    ranges_.clear();
    for (int slot = 0; slot < count; ++slot) {
      runtimes_[slot].reset();
      if (ir::SitePtr site = failure_in(report(slot), installation_.sites))
        runtimes_[slot].failure = {std::move(site)};
      if (const int vectors = vectors_answered(slot); vectors > 0)
        ranges_.push_back({layout_.tail_out(slot) + kElementBytes, vectors * layout_.vector_bytes()});
    }
    graph_->fetch(ranges_);
    for (int slot = 0; slot < count; ++slot) {
      output_->host()[elements_in(layout_.tail_out(slot))] = slots_[slot].outcome->log_density;
      if (vectors_answered(slot) == 3) std::ranges::copy(answered(slot, 2), input(slot).begin());
    }
  }

  const Installation& installation_;
  Driver& driver_;
  const RegionCode& region_;
  LeapfrogLayout layout_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Memory> work_;
  std::unique_ptr<Memory> points_;  // these two stand in for the gradient's pinned buffers
  std::unique_ptr<Memory> results_;
  std::unique_ptr<Memory> trajectories_;
  std::unique_ptr<Memory> input_;
  std::unique_ptr<Memory> output_;
  std::vector<ir::Runtime> runtimes_;
  std::vector<LeapfrogSlot> slots_;
  std::vector<CopyRange> ranges_;
  int prepared_count_ = 0;
  std::unique_ptr<Graph> graph_;
};

}  // namespace

std::unique_ptr<Batch> open_leapfrog_batch(const Installation& installation, const LeapfrogLayout& layout) {
  return std::make_unique<LeapfrogBatch>(installation, layout);
}

}  // namespace stanpede::targets::gpu
