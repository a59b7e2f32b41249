#include "frontends/cli/device_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/wording.hpp"

namespace stanpede::cli {
namespace {

constexpr size_t kIndent = 14;
constexpr size_t kTextWidth = 100 - kIndent;

// The length of the first line. A `command` stays whole, so that it can be copied.
size_t first_line(std::string_view text) {
  size_t last_gap = 0;
  bool in_command = false;
  for (size_t k = 0; k < text.size(); ++k) {
    if (k > kTextWidth && last_gap > 0) return last_gap;
    if (text[k] == '\n') return k;
    if (text[k] == '`') in_command = !in_command;
    if (text[k] == ' ' && !in_command) last_gap = k;
  }
  return text.size();
}

}  // namespace

std::string report_line(std::string_view label, std::string_view text) {
  std::string lines;
  for (size_t start = 0; start < text.size(); label = "") {
    const size_t length = first_line(text.substr(start));
    lines += fmt::format("  {:{}}{}\n", label, kIndent - 2, text.substr(start, length));
    start += length + 1;
  }
  return lines;
}

std::string report_device(const targets::DeviceInfo& device) {
  std::string text = fmt::format("{}  {}\n", device.id, device.name) + report_line("driver", device.driver);
  if (device.memory > 0) {
    text += report_line(
        "memory",
        fmt::format("{}, of which {} in one allocation{}", describe_bytes(static_cast<double>(device.memory)),
                    describe_bytes(static_cast<double>(device.largest_allocation)),
                    device.bandwidth > 0 ? fmt::format("; {:.0f} GB/s", device.bandwidth / 1e9) : ""));
  }
  if (device.float64_rate > 0) {
    // The rate is a guess except on NVIDIA's cards.
    text += report_line("float64", device.pci_address.empty()
                                       ? "yes"
                                       : fmt::format("yes, up to {:.0f} GFLOP/s", device.float64_rate / 1e9));
  }
  if (!device.has_float64)
    text +=
        report_line("float64", "no, but it is usable for sampling in mixed precision, with the CPU's help");
  if (device.has_watchdog)
    text += report_line("watchdog", "it drives a display, which limits a kernel to seconds");
  return text + report_line("not usable", device.reason);
}

}  // namespace stanpede::cli
