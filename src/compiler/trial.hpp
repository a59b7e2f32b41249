// Calibrates the cost model where it is in doubt: times the model's own gradient on a device, once, and keeps
// the time in the cache.
#pragma once

#include <functional>
#include <optional>

#include "compiler/forecast.hpp"

namespace stanpede::compiler {

// Seconds for one gradient of the job's chains. `build` is called only if the cache has no time yet. None if
// the program rejects the trial's points, or if there is no cache, without which the next run could differ.
std::optional<double> time_once(const Job& job, const targets::DeviceInfo& device,
                                const std::function<const targets::Executable&()>& build);

}  // namespace stanpede::compiler
