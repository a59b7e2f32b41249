#include "targets/gpu/streaming.hpp"

#include <algorithm>
#include <cstring>

#include "support/threads.hpp"
#include "targets/gpu/rounds.hpp"
#include "targets/gpu/workspace.hpp"

namespace stanpede::targets::gpu {
namespace {

constexpr int kLanes = 2;
constexpr int kMostSlices = 4096;

struct Slice {
  Route route;
  std::vector<ir::SitePtr> sites;
  std::shared_ptr<const Module> module;
  std::unique_ptr<Memory> feed;
};

// The device's memory for one slice at a time.
struct Lane {
  Lane(Driver& driver, const Footing& footing, int slots)
      : data(driver.allocate(footing.data)),
        work(driver.allocate(footing.work * ((slots + footing.tile - 1) / footing.tile * footing.tile))),
        inbox(driver.allocate_mailbox(footing.in * slots)),
        outbox(driver.allocate_mailbox(footing.out * slots)) {}

  std::unique_ptr<Memory> data, work, inbox, outbox;
};

class StreamedBatch final : public Batch {
 public:
  StreamedBatch(Driver& driver, const std::vector<Slice>& slices, const Footing& footing, int slots)
      : driver_(driver), slices_(slices), footing_(footing), sums_(slots * footing.out), runtimes_(slots) {
    for (int k = 0; k < kLanes; ++k) lanes_.emplace_back(driver, footing, slots);
  }

  std::span<double> input(int slot) override {
    return lanes_[0].inbox->host().subspan(slot * footing_.in, footing_.in);
  }
  std::span<const double> output(int slot) override {
    return std::span(sums_).subspan(slot * footing_.out, footing_.out - 1);
  }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }

  void run(int count) override {
    if (count == 0) return;
    const std::vector<std::unique_ptr<Trip>>& trips = trips_for(count);
    std::ranges::copy(lanes_[0].inbox->host().first(count * footing_.in), lanes_[1].inbox->host().begin());
    std::fill_n(sums_.begin(), count * footing_.out, 0.0);
    for (int slot = 0; slot < count; ++slot) runtimes_[slot].reset();
    for (size_t k = 0; k < trips.size() + kLanes; ++k) {
      if (k >= kLanes) {
        trips[k - kLanes]->finish();
        collect(k - kLanes, count);
      }
      if (k < trips.size()) trips[k]->start();
    }
  }

 private:
  const std::vector<std::unique_ptr<Trip>>& trips_for(int count) {
    std::vector<std::unique_ptr<Trip>>& trips = trips_[count];
    for (size_t k = trips.size(); k < slices_.size(); ++k) {
      const Lane& lane = lanes_[k % kLanes];
      trips.push_back(driver_.prepare(along(slices_[k].route, {.module = slices_[k].module.get(),
                                                               .data = lane.data.get(),
                                                               .work = lane.work.get(),
                                                               .inbox = lane.inbox.get(),
                                                               .outbox = lane.outbox.get(),
                                                               .chains = count,
                                                               .feed = slices_[k].feed.get()})));
    }
    return trips;
  }

  void collect(size_t k, int count) {
    for (int slot = 0; slot < count; ++slot) {
      const auto box = lanes_[k % kLanes].outbox->host().subspan(slot * footing_.out, footing_.out);
      double* sum = &sums_[slot * footing_.out];
      for (size_t i = 0; i + 1 < box.size(); ++i) sum[i] += box[i];
      // A fault in the program outranks a rejection.
      std::optional<ir::Failure>& failure = runtimes_[slot].failure;
      ir::SitePtr site = failure_in(box, slices_[k].sites);
      if (site && (!failure || failure->site->kind == ir::Site::Kind::Reject)) failure = {std::move(site)};
    }
  }

  Driver& driver_;
  const std::vector<Slice>& slices_;
  Footing footing_;
  std::vector<Lane> lanes_;
  std::map<int, std::vector<std::unique_ptr<Trip>>> trips_;  // by the number of chains
  std::vector<double> sums_;
  std::vector<ir::Runtime> runtimes_;
};

// By their sources. Slices of one length have the same kernels, unless they scatter.
std::map<std::string, std::shared_ptr<const Module>> compile_each(Driver& driver,
                                                                  const std::vector<Translation>& slices) {
  std::map<std::string, std::shared_ptr<const Module>> modules;
  for (const Translation& slice : slices) modules[slice.source];
  const int threads = std::min<int>(available_cores(), std::ssize(modules));
  run_on_threads(threads, [&](int thread) {
    int k = 0;
    for (auto& [source, module] : modules) {
      if (k++ % threads == thread) module = driver.compile(source);
    }
  });
  return modules;
}

class Streamed final : public Executable {
 public:
  Streamed(std::shared_ptr<Driver> driver, std::vector<Translation> translations, const Footing& footing)
      : driver_(std::move(driver)), footing_(footing) {
    const auto modules = compile_each(*driver_, translations);
    for (Translation& translation : translations) {
      std::unique_ptr<Memory> feed = driver_->allocate_feed(translation.data.words() + 1);
      for (const auto& [tensor, offset, bytes] : translation.data.entries()) {
        if (bytes > 0) std::memcpy(&feed->host()[offset], tensor->bytes(), bytes);
      }
      slices_.push_back({translation.routes[0], std::move(translation.sites), modules.at(translation.source),
                         std::move(feed)});
      translation = {};
    }
  }

  std::unique_ptr<Batch> open(int slots) const override {
    return std::make_unique<StreamedBatch>(*driver_, slices_, footing_, slots);
  }

 private:
  std::shared_ptr<Driver> driver_;
  Footing footing_;
  std::vector<Slice> slices_;
};

}  // namespace

std::unique_ptr<Executable> stream_in_slices(std::shared_ptr<Driver> driver, const Budget& budget,
                                             const Footing& whole, const Slicer& slice) {
  const auto load = [&](const Footing& footing) {
    return static_cast<double>(kLanes * footing.words_for(footing.tile)) /
           static_cast<double>(budget.words());
  };
  Footing before = whole;
  for (int count = 1;;) {
    const double growth = count == 1 ? 1.02 * load(before) : std::max(1.2 * load(before), 1.25);
    count = static_cast<int>(std::clamp<double>(count * growth + 1, count + 1, kMostSlices));
    std::vector<Translation> slices;
    Footing footing;
    do {
      footing.cover(slices.emplace_back(slice(static_cast<int>(slices.size()), count)));
      if (slices.back().host)
        budget.refuse(whole, 1, "part of it runs on the host, so its data cannot be streamed");
    } while (budget.chains_at_once(footing, kLanes) > 0 && std::ssize(slices) < count);

    if (const int chains = budget.chains_at_once(footing, kLanes); chains > 0) {
      return in_rounds(std::make_unique<Streamed>(std::move(driver), std::move(slices), footing), chains, 0);
    }
    if (load(footing) > 0.97 * load(before) || count == kMostSlices) {
      const char* cause = "too little of it lies in independent rows, which could be streamed";
      if (load(whole) < kLanes * load(footing)) budget.refuse(whole, 1, cause);
      budget.refuse(footing, kLanes, cause);
    }
    before = footing;
  }
}

}  // namespace stanpede::targets::gpu
