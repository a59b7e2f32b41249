// What `devices` and `doctor` say about a device.
#pragma once

#include <string>
#include <string_view>

#include "targets/device.hpp"

namespace stanpede::cli {

// Its id and name, a line for each figure that is known, and why it cannot be used, if so.
std::string report_device(const targets::DeviceInfo& device);

// One more line for such a report. Long text is wrapped.
std::string report_line(std::string_view label, std::string_view text);

}  // namespace stanpede::cli
