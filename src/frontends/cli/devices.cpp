#include <fmt/core.h>

#include <memory>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/device_report.hpp"
#include "io/json_writer.hpp"
#include "platform/terminal.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

std::string device_json(const targets::DeviceInfo& device) {
  return fmt::format(R"({{"id": {}, "name": {}, "usable": {}, "reason": {}}})", io::json_string(device.id),
                     io::json_string(device.name), device.usable, io::json_string(device.reason));
}

void devices(bool json) {
  const std::vector<targets::DeviceInfo> found = targets::list_devices();
  if (json) return write_output(io::json_list(found, device_json, ",\n ") + "\n");
  for (const targets::DeviceInfo& device : found) write_output(report_device(device));
}

}  // namespace

Command devices_command() {
  const auto json = std::make_shared<bool>();
  return {.name = "devices",
          .help = "List the devices that a model can run on",
          .example = "--json",
          .options = {json_option(*json)},
          .run = [json] { devices(*json); }};
}

}  // namespace stanpede::cli
