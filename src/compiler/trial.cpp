#include "compiler/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "density/leapfrog.hpp"
#include "platform/cache.hpp"
#include "platform/thread_pool.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::compiler {
namespace {

constexpr double kTrialSeconds = 0.03;
constexpr size_t kLeastRuns = 3;
constexpr int kDepth = 10;  // as in most fits, which then find their kernels in the cache

// None if the program rejects each one that is tried. Near the origin a solver's work is like that in the
// posterior, so those come first.
std::optional<std::vector<double>> accepted_point(targets::Batch& batch) {
  constexpr int kTries = 12;
  const std::span<double> point = batch.input(0);
  for (int attempt = 1; attempt <= kTries; ++attempt) {
    const double radius = attempt <= 2 ? 0.3 : 2;
    for (size_t k = 0; k < point.size(); ++k) point[k] = radius * std::sin(attempt * (k + 1));
    batch.run(1);
    if (!batch.runtime(0).failure) return std::vector(point.begin(), point.end());
  }
  return std::nullopt;
}

double typical_time(const std::function<void()>& run) {
  std::vector<double> runs;
  for (const Stopwatch all; runs.size() < kLeastRuns || all.seconds() < kTrialSeconds;) {
    const Stopwatch stopwatch;
    run();
    runs.push_back(stopwatch.seconds());
  }
  // Below the median, since other programs can only add time.
  const auto typical = runs.begin() + (std::ssize(runs) / 3);
  std::ranges::nth_element(runs, typical);
  return std::max(*typical, 1e-9);  // Windows's clock may not tick in a small gradient
}

// Leapfrog steps from the point, which the first slot has just evaluated. They are too short to turn.
double time_steps(targets::Batch& batch, int slots, const std::vector<double>& point) {
  const double highest_energy = std::abs(batch.output(0)[0]) + (2 * static_cast<double>(point.size())) + 1000;
  for (int slot = 0; slot < slots; ++slot) {
    const LeapfrogSlot& shared = *batch.leapfrog(slot);
    std::ranges::copy(point, shared.point.begin());
    std::ranges::copy(batch.output(0).subspan(1), shared.gradient.begin());
    std::ranges::fill(shared.momentum, 1);
    std::ranges::fill(shared.scale, 1);
  }
  uint32_t states = 1;
  const auto step = [&] {
    const Leapfrog leapfrog{.step = 1e-12,
                            .highest_energy = highest_energy,
                            .propose_below = -HUGE_VAL,
                            .accept_below = -HUGE_VAL,
                            .joins = std::countr_one(states),
                            .is_last = states + 1 == 1U << kDepth ? 1 : 0};
    const auto task = states == 1 ? LeapfrogOrder::Task::Begin : LeapfrogOrder::Task::Continue;
    for (int slot = 0; slot < slots; ++slot) *batch.leapfrog(slot)->order = {leapfrog, task, slot};
    batch.run(slots);
    states = leapfrog.ends(*batch.leapfrog(0)->outcome) ? 1 : states + 1;
  };
  step();
  return typical_time(step);
}

// With the copies that a sampler pays for. Infinite without a point, since a rejection may cut the work
// short.
double time_batch(const targets::Executable& gradient, int slots, bool keeps_trajectories = false) {
  const auto batch =
      keeps_trajectories ? gradient.open_for_trajectories(slots, kDepth) : gradient.open(slots);
  const std::optional<std::vector<double>> point = accepted_point(*batch);
  if (!point) return INFINITY;
  if (batch->leapfrog(0) != nullptr) return time_steps(*batch, slots, *point);
  std::vector<double> result(batch->output(0).size());
  return typical_time([&] {
    for (int slot = 0; slot < slots; ++slot) std::ranges::copy(*point, batch->input(slot).begin());
    batch->run(slots);
    for (int slot = 0; slot < slots; ++slot) std::ranges::copy(batch->output(slot), result.begin());
  });
}

double time_job(const Job& job, const targets::DeviceInfo& device, const targets::Executable& gradient) {
  const auto dimension = static_cast<int64_t>(job.demand.parameter_bytes / sizeof(double));
  if (device.id != "cpu")
    return job.processes *
           time_batch(gradient, job.chains, is_worth_keeping_on_device(job.chains, dimension));
  std::vector<double> seconds(std::min(job.all_chains(), job.cores));
  const int threads = static_cast<int>(seconds.size());
  ThreadPool(threads).run(threads, [&](int thread) { seconds[thread] = time_batch(gradient, 1); });
  return job.turns() * std::ranges::max(seconds);
}

// Jobs with one description take one time, near enough, whatever the values in their data.
std::string describe(const Job& job) {
  const Demand& demand = job.demand;
  const Load load = demand.cpu.total();
  return fmt::format("{} {} {} {} {} {:.2g} {:.2g} {:.2g} {} {} {}", job.chains, job.processes, job.cores,
                     job.device_memory, demand.statements, load.parallel.operations, load.serial.operations,
                     load.algebra.flops, demand.data_bytes, demand.temporary_bytes, demand.parameter_bytes);
}

}  // namespace

std::optional<double> time_once(const Job& job, const targets::DeviceInfo& device,
                                const std::function<const targets::Executable&()>& build) {
  const Cache cache;
  if (!cache.can_keep()) return std::nullopt;
  const std::string text = cache.get(fmt::format("time on {} {}", device.name, device.driver), describe(job),
                                     [&] { return fmt::format("{:.3g}", time_job(job, device, build())); });
  double seconds = INFINITY;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return std::isinf(seconds) ? std::nullopt : std::optional(seconds);
}

}  // namespace stanpede::compiler
