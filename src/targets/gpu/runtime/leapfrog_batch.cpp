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
        route_(installation.routes.front()),
        layout_(layout),
        module_(driver_.compile(leapfrog_source(layout, driver_.machine()))),
        work_(driver_.allocate(route_.work_for(layout.slots))),
        points_(driver_.allocate(route_.words_in * layout.slots)),
        results_(driver_.allocate(route_.words_out * layout.slots)),
        trajectories_(driver_.allocate(layout.words * layout.slots)),
        inbox_(driver_.allocate_mailbox(layout.tail_in(layout.slots))),
        outbox_(driver_.allocate_mailbox(layout.tail_out(layout.slots))),
        runtimes_(layout.slots) {
    for (int slot = 0; slot < layout.slots; ++slot) {
      slots_.push_back(
          {.order = new (&inbox_->host()[size_t{LeapfrogLayout::kOrderWords} * slot]) LeapfrogOrder,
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
    return outbox_->host().subspan(layout_.tail_out(slot), 1 + layout_.dimension);
  }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }
  const LeapfrogSlot* leapfrog(int slot) override { return &slots_[slot]; }

  void run(int count) override {
    if (count == 0) return;
    if (count != prepared_count_) trip_ = driver_.prepare(itinerary(count));
    prepared_count_ = count;
    const CardTurn turn(driver_.turns);
    send_starts(count);
    trip_->start();
    trip_->finish();
    fetch_answers(count);
  }

 private:
  std::span<double> sent(int slot, int vector) const {
    return inbox_->host().subspan(layout_.tail_in(slot) + (vector * layout_.dimension), layout_.dimension);
  }
  std::span<double> answered(int slot, int vector) const {
    return outbox_->host().subspan(layout_.tail_out(slot) + 1 + (vector * layout_.dimension),
                                   layout_.dimension);
  }
  std::span<double> report(int slot) const {
    return outbox_->host().subspan(size_t{LeapfrogLayout::kReportWords} * slot, LeapfrogLayout::kReportWords);
  }

  Itinerary itinerary(int count) const {
    Itinerary whole = along(route_, {.module = installation_.module.get(),
                                     .data = installation_.data.get(),
                                     .work = work_.get(),
                                     .inbox = points_.get(),
                                     .outbox = results_.get(),
                                     .chains = count});
    const auto launch = [&](const char* kernel, Memory* written) {
      return Launch{.module = module_.get(),
                    .kernel = kernel,
                    .arguments = {results_.get(), trajectories_.get(), inbox_.get(), written},
                    .groups = {count, layout_.groups},
                    .threads = {1, layout_.lanes}};
    };
    whole.launches.insert(whole.launches.begin(), launch("drift", points_.get()));
    whole.launches.push_back(launch("kick", outbox_.get()));
    whole.launches.push_back(launch("settle", outbox_.get()));
    whole.inbox = inbox_.get();
    whole.outbox = outbox_.get();
    whole.words_in = size_t{LeapfrogLayout::kOrderWords} * count;
    whole.words_out = size_t{LeapfrogLayout::kReportWords} * count;
    return whole;
  }

  void send_starts(int count) {
    parcels_.clear();
    for (int slot = 0; slot < count; ++slot) {
      const Task task = slots_[slot].order->task;
      if (task == Task::Continue) continue;
      parcels_.push_back({layout_.tail_in(slot), (task == Task::Begin ? 4 : 1) * layout_.dimension});
    }
    trip_->send(parcels_);
  }

  // How many vectors `settle` has written.
  int vectors_answered(int slot) {
    const LeapfrogOrder& order = *slots_[slot].order;
    if (order.task == Task::Evaluate) return 1;
    if (runtimes_[slot].failure) return 3;
    return order.leapfrog.ends(*slots_[slot].outcome) ? 2 : 0;
  }

  void fetch_answers(int count) {
    parcels_.clear();
    for (int slot = 0; slot < count; ++slot) {
      runtimes_[slot].reset();
      if (ir::SitePtr site = failure_in(report(slot), installation_.sites))
        runtimes_[slot].failure = {std::move(site)};
      if (const int vectors = vectors_answered(slot); vectors > 0)
        parcels_.push_back({layout_.tail_out(slot) + 1, vectors * layout_.dimension});
    }
    trip_->fetch(parcels_);
    for (int slot = 0; slot < count; ++slot) {
      outbox_->host()[layout_.tail_out(slot)] = slots_[slot].outcome->log_density;
      if (vectors_answered(slot) == 3) std::ranges::copy(answered(slot, 2), input(slot).begin());
    }
  }

  const Installation& installation_;
  Driver& driver_;
  const Route& route_;
  LeapfrogLayout layout_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Memory> work_;
  std::unique_ptr<Memory> points_;  // these two stand in for the gradient's mailboxes
  std::unique_ptr<Memory> results_;
  std::unique_ptr<Memory> trajectories_;
  std::unique_ptr<Memory> inbox_;
  std::unique_ptr<Memory> outbox_;
  std::vector<ir::Runtime> runtimes_;
  std::vector<LeapfrogSlot> slots_;
  std::vector<Parcel> parcels_;
  int prepared_count_ = 0;
  std::unique_ptr<Trip> trip_;
};

}  // namespace

std::unique_ptr<Batch> open_leapfrog_batch(const Installation& installation, const LeapfrogLayout& layout) {
  return std::make_unique<LeapfrogBatch>(installation, layout);
}

}  // namespace stanpede::targets::gpu
