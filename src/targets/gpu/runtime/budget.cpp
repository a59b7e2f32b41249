#include "targets/gpu/runtime/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "support/errors.hpp"

namespace stanpede::targets::gpu {
namespace {

constexpr int64_t kUnlimited = int64_t{1} << 56;
// A watchdog allows 2 s or more. A trip aims at a quarter of that, at a twentieth of the card's peak rate.
constexpr double kPeakSecondsPerTrip = 0.5 / 20;

int64_t words_in(double bytes) { return bytes > 0 ? static_cast<int64_t>(bytes / 8) : kUnlimited; }

std::string megabytes(int64_t words) {
  return fmt::format("{:.1f} MB", 8.0 * static_cast<double>(words) / (1 << 20));
}

}  // namespace

void Footing::cover(const Translation& translation) {
  data = std::max(data, translation.data.words() + 1);
  for (const Route& route : translation.routes) {
    work = std::max(work, route.words_of_work);
    in = std::max(in, route.words_in);
    out = std::max(out, route.words_out);
    tile = std::max(tile, route.tile);
  }
}

Budget::Budget(const DeviceInfo& device, const CompileOptions& options)
    : device_(device.id),
      is_users_limit_(options.memory > 0 &&
                      usable_memory(device, options.memory) == static_cast<double>(options.memory)),
      words_(words_in(usable_memory(device, options.memory))),
      largest_(words_in(static_cast<double>(device.largest_allocation))),
      chains_in_time_(device.has_watchdog && device.float64_rate > 0 && options.operations > 0
                          ? kPeakSecondsPerTrip * device.float64_rate / options.operations
                          : INT_MAX) {}

int Budget::chains_at_once(const Footing& footing, int copies) const {
  const int64_t room = (words_ / copies) - footing.data;
  if (room <= 0 || footing.data > largest_) return 0;
  const int64_t chains =
      std::min({room / (footing.work + footing.in + footing.out),
                largest_ / std::max({footing.work, footing.in, footing.out}),
                static_cast<int64_t>(std::clamp<double>(chains_in_time_, footing.tile, INT_MAX))});
  return static_cast<int>(chains / footing.tile * footing.tile);
}

void Budget::refuse(const Footing& footing, int copies, std::string_view cause) const {
  const int64_t needed = copies * footing.words_for(footing.tile);
  const std::string lack =
      needed > words_
          ? fmt::format("{} on {}, and {} {}", megabytes(needed), device_,
                        is_users_limit_ ? "--device-memory allows" : "it can spare", megabytes(words_))
          : fmt::format("{} in one allocation on {}, whose largest is {}",
                        megabytes(std::max(footing.data, footing.work * footing.tile)), device_,
                        megabytes(largest_));
  throw DeviceError(
      fmt::format("the model needs {}: {}. {}, or use --device cpu.", lack, cause,
                  is_users_limit_ && needed > words_ ? "Raise that limit" : "Use a larger card"));
}

}  // namespace stanpede::targets::gpu
