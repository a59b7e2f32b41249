#include "model/device_choice.hpp"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "targets/cpu/processor.hpp"

namespace stanpede::model {
namespace {

using targets::DeviceInfo;

// An H200. What it cannot speed up, no card can.
DeviceInfo fastest_card() {
  return {.id = "cuda", .is_gpu = true, .units = 132, .float64_rate = 33.5e12, .bandwidth = 4.8e12};
}

std::string seconds(const Forecast& forecast) {
  const double total = forecast.fit_seconds();
  return fmt::format("{:.{}f} s", total, total < 10 ? 1 : 0);
}

std::string compare(const Forecast& winner, const Forecast& loser) {
  if (std::isinf(loser.gradient_seconds))
    return fmt::format("The model's matrices do not fit on {}.", loser.device);
  return fmt::format("A typical fit should take {} on {}, and {} on {}.", seconds(winner), winner.device,
                     seconds(loser), loser.device);
}

}  // namespace

Job job_on_this_machine(const ir::Program& gradient, const ModelOptions& options) {
  return {demand_of(gradient), options.chains, options.cores, targets::cpu::this_processor().lanes,
          options.device_memory};
}

Choice choose_device(const Job& job, const std::function<std::vector<DeviceInfo>(std::string_view)>& list) {
  const Forecast cpu = forecast(job, {.id = "cpu"});
  if (const Forecast ideal = forecast(job, fastest_card()); cpu.fit_seconds() <= ideal.fit_seconds()) {
    return {"cpu", fmt::format("A typical fit should take {} on cpu. Even the fastest GPU would need {}.",
                               seconds(cpu), seconds(ideal))};
  }

  // A card that CUDA can use is no faster through OpenCL, whose drivers are slow to list.
  std::optional<Forecast> gpu;
  for (const std::string_view family : {"cuda", "opencl"}) {
    if (gpu) break;
    for (const DeviceInfo& device : list(family)) {
      if (!device.usable || !device.is_gpu) continue;
      Forecast next = forecast(job, device);
      if (!gpu || next.fit_seconds() < gpu->fit_seconds()) gpu = std::move(next);
    }
  }
  if (!gpu) return {"cpu", "A GPU could be faster, but none is usable: see 'stanpede devices'."};
  if (gpu->fit_seconds() < cpu.fit_seconds()) return {gpu->device, compare(*gpu, cpu)};
  return {"cpu", compare(cpu, *gpu)};
}

Choice choose_device(const Job& job) {
  return choose_device(job, [](std::string_view family) { return targets::list_devices(family); });
}

}  // namespace stanpede::model
