#include "targets/gpu/runtime/streaming.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "platform/threads.hpp"
#include "support/errors.hpp"
#include "targets/cpu/cpu_device.hpp"
#include "targets/gpu/runtime/rounds.hpp"
#include "targets/gpu/runtime/shared_work.hpp"
#include "targets/gpu/runtime/workspace.hpp"

namespace stanpede::targets::gpu {
namespace {

constexpr int kLanes = 2;
constexpr int kMostSlices = 4096;
constexpr int kUsualMostChains = 64;

struct Slice {
  std::vector<Route> routes;
  std::vector<ir::SitePtr> sites;
  std::shared_ptr<const Module> module;
  std::unique_ptr<Memory> feed;
  std::unique_ptr<Executable> host;  // if there is none, the one route is the whole of the slice's program
};

// Slower to copy than a pinned one, but there is no limit on it.
struct PageableFeed : Memory {
  explicit PageableFeed(size_t count) : words(count) {}
  std::span<double> host() override { return words; }

  std::vector<double> words;
};

// Null past the host's limit on pinned memory, which is low under WSL.
std::unique_ptr<Memory> try_to_pin(Driver& driver, size_t words) try {
  return driver.allocate_feed(words);
} catch (const DeviceError&) {
  return nullptr;
}

void unpin(std::vector<Slice>& slices) {
  for (Slice& slice : slices) {
    auto feed = std::make_unique<PageableFeed>(slice.feed->host().size());
    std::ranges::copy(slice.feed->host(), feed->words.begin());
    slice.feed = std::move(feed);
  }
}

// The device's memory for one slice at a time.
struct Lane {
  Lane(Driver& driver, const Footing& footing, int slots)
      : data(driver.allocate(footing.data)),
        work(driver.allocate(footing.work * ((slots + footing.tile - 1) / footing.tile * footing.tile))),
        inbox(driver.allocate_mailbox(footing.in * slots)),
        outbox(driver.allocate_mailbox(footing.out * slots)) {}

  std::unique_ptr<Memory> data, work, inbox, outbox;
};

// One slice's way through its lane, for each run of a batch.
class Passage {
 public:
  struct Result {
    std::span<const double> output;
    std::optional<ir::Failure> failure;
  };

  Passage(Driver& driver, const Slice& slice, const Lane& lane)
      : slice_(slice), lane_(lane), driver_(driver) {}
  virtual ~Passage() = default;

  // Starts the copy of the data, and whatever can follow it unattended. `points` holds `count` of them.
  virtual void start(std::span<const double> points, int count) = 0;
  void finish() { trip_->finish(); }
  // For each slot in turn, after `finish`.
  virtual Result result(int slot, std::span<const double> point, const ir::Runtime& runtime) = 0;

 protected:
  std::unique_ptr<Trip> prepare(const Route& route, int chains, Memory* feed) const {
    return driver_.prepare(along(route, {.module = slice_.module.get(),
                                         .data = lane_.data.get(),
                                         .work = lane_.work.get(),
                                         .inbox = lane_.inbox.get(),
                                         .outbox = lane_.outbox.get(),
                                         .chains = chains,
                                         .feed = feed}));
  }
  std::span<const double> outbox(const Route& route, int slot) const {
    return lane_.outbox->host().subspan(slot * route.words_out, route.words_out);
  }

  const Slice& slice_;
  const Lane& lane_;
  std::unique_ptr<Trip> trip_;

 private:
  Driver& driver_;
};

// One trip copies the data and serves all chains.
class DirectPassage final : public Passage {
 public:
  using Passage::Passage;

  void start(std::span<const double> points, int count) override {
    if (count != chains_) trip_ = prepare(slice_.routes[0], count, slice_.feed.get());
    chains_ = count;
    std::ranges::copy(points, lane_.inbox->host().begin());
    trip_->start();
  }

  Result result(int slot, std::span<const double> /*point*/, const ir::Runtime& /*runtime*/) override {
    Result result{outbox(slice_.routes[0], slot)};
    if (ir::SitePtr site = failure_in(result.output, slice_.sites)) result.failure = {std::move(site)};
    return result;
  }

 private:
  int chains_ = 0;
};

// One trip copies the data. Then each chain runs on the host, and makes its own trips.
class HostedPassage final : public Passage, private Carrier {
 public:
  HostedPassage(Driver& driver, const Slice& slice, const Lane& lane)
      : Passage(driver, slice, lane), chain_(slice.host->open(1)) {
    trip_ = prepare({.words_out = 1}, 1, slice.feed.get());
    for (const Route& route : slice.routes) trips_.push_back(prepare(route, 1, nullptr));
  }

  void start(std::span<const double> /*points*/, int /*count*/) override { trip_->start(); }

  Result result(int /*slot*/, std::span<const double> point, const ir::Runtime& runtime) override {
    std::ranges::copy(point, chain_->input(0).begin());
    chain_->runtime(0).output = runtime.output;
    run(*chain_);
    return {chain_->output(0), chain_->runtime(0).failure};
  }

 private:
  std::span<double> inbox(int /*route*/) override { return lane_.inbox->host(); }

  Arrival take(int route) override {
    trips_[route]->start();
    trips_[route]->finish();
    const std::span<const double> box = outbox(slice_.routes[route], 0);
    return {box, failure_in(box, slice_.sites)};
  }

  std::unique_ptr<Batch> chain_;
  std::vector<std::unique_ptr<Trip>> trips_;  // by route
};

// Of one chain, in reals.
struct Sizes {
  size_t input;
  size_t output;
};

class StreamedBatch final : public Batch {
 public:
  StreamedBatch(Driver& driver, const std::vector<Slice>& slices, const Footing& footing, Sizes sizes,
                int slots)
      : sizes_(sizes), points_(slots * sizes.input), sums_(slots * sizes.output), runtimes_(slots) {
    for (int k = 0; k < kLanes; ++k) lanes_.emplace_back(driver, footing, slots);
    for (const Slice& slice : slices) {
      const Lane& lane = lanes_[passages_.size() % kLanes];
      if (slice.host) {
        passages_.push_back(std::make_unique<HostedPassage>(driver, slice, lane));
      } else {
        passages_.push_back(std::make_unique<DirectPassage>(driver, slice, lane));
      }
    }
  }

  std::span<double> input(int slot) override {
    return std::span(points_).subspan(slot * sizes_.input, sizes_.input);
  }
  std::span<const double> output(int slot) override {
    return std::span(sums_).subspan(slot * sizes_.output, sizes_.output);
  }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }

  void run(int count) override {
    if (count == 0) return;
    std::fill_n(sums_.begin(), count * sizes_.output, 0.0);
    for (int slot = 0; slot < count; ++slot) runtimes_[slot].reset();
    for (size_t k = 0; k < passages_.size() + kLanes; ++k) {
      if (k >= kLanes) collect(*passages_[k - kLanes], count);
      if (k < passages_.size()) passages_[k]->start(std::span(points_).first(count * sizes_.input), count);
    }
  }

 private:
  void collect(Passage& passage, int count) {
    passage.finish();
    for (int slot = 0; slot < count; ++slot) {
      Passage::Result part = passage.result(slot, input(slot), runtimes_[slot]);
      double* sum = &sums_[slot * sizes_.output];
      for (size_t i = 0; i < sizes_.output; ++i) sum[i] += part.output[i];
      // A fault in the program outranks a rejection.
      std::optional<ir::Failure>& failure = runtimes_[slot].failure;
      if (part.failure && (!failure || failure->site->kind == ir::Site::Kind::Reject))
        failure = std::move(part.failure);
    }
  }

  Sizes sizes_;
  std::vector<Lane> lanes_;
  std::vector<std::unique_ptr<Passage>> passages_;
  std::vector<double> points_;
  std::vector<double> sums_;
  std::vector<ir::Runtime> runtimes_;
};

Sizes sizes_of(const Translation& slice) {
  if (slice.host) return {size_t(slice.host->input_size), size_t(slice.host->output_size)};
  return {size_t(slice.routes[0].words_in), size_t(slice.routes[0].words_out - 1)};
}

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
  Streamed(std::shared_ptr<Driver> driver, std::vector<Translation> translations, const Footing& footing,
           int chains)
      : driver_(std::move(driver)), footing_(footing), sizes_(sizes_of(translations.front())) {
    const auto modules = compile_each(*driver_, translations);
    // The mailboxes come later and must be pinned, so the feeds are only if all fit beside them.
    std::unique_ptr<Memory> room_for_mailboxes =
        try_to_pin(*driver_, kLanes * (footing.in + footing.out) * std::min(chains, kUsualMostChains));
    for (Translation& translation : translations) {
      const size_t words = translation.data.words() + 1;
      std::unique_ptr<Memory> feed = room_for_mailboxes ? try_to_pin(*driver_, words) : nullptr;
      if (!feed && std::exchange(room_for_mailboxes, nullptr)) unpin(slices_);
      if (!feed) feed = std::make_unique<PageableFeed>(words);
      for (const auto& [tensor, offset, bytes] : translation.data.entries()) {
        if (bytes > 0) std::memcpy(&feed->host()[offset], tensor->bytes(), bytes);
      }
      slices_.push_back({std::move(translation.routes), std::move(translation.sites),
                         modules.at(translation.source), std::move(feed),
                         translation.host ? open_cpu()->compile(std::move(*translation.host), {}) : nullptr});
      translation = {};
    }
  }

  std::unique_ptr<Batch> open(int slots) const override {
    return std::make_unique<StreamedBatch>(*driver_, slices_, footing_, sizes_, slots);
  }

 private:
  std::shared_ptr<Driver> driver_;
  Footing footing_;
  Sizes sizes_;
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
    } while (budget.chains_at_once(footing, kLanes) > 0 && std::ssize(slices) < count);

    if (const int chains = budget.chains_at_once(footing, kLanes); chains > 0) {
      return in_rounds(std::make_unique<Streamed>(std::move(driver), std::move(slices), footing, chains),
                       chains, 0);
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
