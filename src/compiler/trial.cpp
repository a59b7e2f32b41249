#include "compiler/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "platform/cache.hpp"
#include "platform/thread_pool.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::compiler {
namespace {

constexpr double kTrialSeconds = 0.03;
constexpr size_t kLeastRuns = 3;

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

// With the copies that a sampler pays for. Infinite without a point, since a rejection may cut the work
// short.
double time_batch(const targets::Executable& gradient, int slots) {
  const auto batch = gradient.open(slots);
  const std::optional<std::vector<double>> point = accepted_point(*batch);
  if (!point) return INFINITY;
  std::vector<double> result(batch->output(0).size());
  const auto time_run = [&] {
    const Stopwatch stopwatch;
    for (int slot = 0; slot < slots; ++slot) std::ranges::copy(*point, batch->input(slot).begin());
    batch->run(slots);
    for (int slot = 0; slot < slots; ++slot) std::ranges::copy(batch->output(slot), result.begin());
    return stopwatch.seconds();
  };
  std::vector<double> runs;
  for (const Stopwatch all; runs.size() < kLeastRuns || all.seconds() < kTrialSeconds;)
    runs.push_back(time_run());
  // Below the median, since other programs can only add time.
  const auto typical = runs.begin() + (std::ssize(runs) / 3);
  std::ranges::nth_element(runs, typical);
  return *typical;
}

double time_job(const Job& job, const targets::DeviceInfo& device, const targets::Executable& gradient) {
  if (device.id != "cpu") return job.processes * time_batch(gradient, job.chains);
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
