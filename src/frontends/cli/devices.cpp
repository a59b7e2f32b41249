#include <memory>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/device_report.hpp"
#include "io/json_writer.hpp"
#include "platform/terminal.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

std::string to_json(const std::vector<targets::DeviceInfo>& devices) {
  io::JsonWriter json;
  json.array(devices, [&](const targets::DeviceInfo& device) {
    json.object([&] {
      json.member("id", device.id);
      json.member("name", device.name);
      json.member("usable", device.usable);
      json.member("float64", device.has_float64);
      json.member("reason", device.reason);
    });
  });
  return json.take_text();
}

void devices(bool json) {
  const std::vector<targets::DeviceInfo> found = targets::list_devices();
  if (json) return write_output(to_json(found));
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
