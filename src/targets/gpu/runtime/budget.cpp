#include "targets/gpu/runtime/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "support/errors.hpp"

namespace stanpede::targets::gpu {
namespace {

constexpr int64_t kUnlimited = int64_t{1} << 56;
// A watchdog allows 2 s or more. A round trip aims at a quarter of that, at a twentieth of the card's peak
// rate.
constexpr double kPeakSecondsPerRoundTrip = 0.5 / 20;

int64_t limit_of(double bytes) { return bytes > 0 ? static_cast<int64_t>(bytes) : kUnlimited; }

std::string megabytes(int64_t bytes) {
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace

void Footprint::cover(const Translation& translation) {
  data = std::max(data, translation.data.bytes_to_allocate());
  for (const RegionCode& region : translation.regions) {
    work = std::max(work, region.work_bytes);
    in = std::max(in, region.input_bytes);
    out = std::max(out, region.output_bytes);
    tile = std::max(tile, region.tile);
  }
}

Budget::Budget(const DeviceInfo& device, const CompileOptions& options)
    : device_(device.id),
      is_users_limit_(options.memory > 0 &&
                      usable_memory(device, options.memory) == static_cast<double>(options.memory)),
      bytes_(limit_of(usable_memory(device, options.memory))),
      largest_(limit_of(static_cast<double>(device.largest_allocation))),
      chains_in_time_(device.has_watchdog && device.float64_rate > 0 && options.operations > 0
                          ? kPeakSecondsPerRoundTrip * device.float64_rate / options.operations
                          : INT_MAX) {}

int Budget::chains_at_once(const Footprint& footprint, int copies) const {
  const int64_t room = (bytes_ / copies) - footprint.data;
  if (room <= 0 || footprint.data > largest_) return 0;
  const int64_t chains =
      std::min({room / (footprint.work + footprint.in + footprint.out),
                largest_ / std::max({footprint.work, footprint.in, footprint.out}),
                static_cast<int64_t>(std::clamp<double>(chains_in_time_, footprint.tile, INT_MAX))});
  return static_cast<int>(chains / footprint.tile * footprint.tile);
}

void Budget::refuse(const Footprint& footprint, int copies, std::string_view cause) const {
  const int64_t needed = copies * footprint.bytes_for(footprint.tile);
  const std::string lack =
      needed > bytes_
          ? fmt::format("{} on {}, and {} {}", megabytes(needed), device_,
                        is_users_limit_ ? "--device-memory allows" : "it can spare", megabytes(bytes_))
          : fmt::format("{} in one allocation on {}, whose largest is {}",
                        megabytes(std::max(footprint.data, footprint.work * footprint.tile)), device_,
                        megabytes(largest_));
  throw DeviceError(
      fmt::format("the model needs {}: {}. {}, or use --device cpu.", lack, cause,
                  is_users_limit_ && needed > bytes_ ? "Raise that limit" : "Use a larger card"));
}

}  // namespace stanpede::targets::gpu
