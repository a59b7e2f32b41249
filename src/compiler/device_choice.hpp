// `--device auto`: the device on which a typical fit is expected to end first.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/forecast.hpp"

namespace stanpede::compiler {

// What the choice may ask of the machine. It asks nothing for a job that no GPU could speed up.
struct Survey {
  // The devices of "cuda" or of "opencl". It opens that driver.
  std::function<std::vector<targets::DeviceInfo>(std::string_view family)> list;
  // Seconds for one gradient of the job, if they can be had. Throws DeviceError if the device cannot run it.
  std::function<std::optional<double>(const targets::DeviceInfo&)> time;
  // Puts the job on a card that has won. Throws DeviceError if the card cannot take it.
  std::function<void(const targets::DeviceInfo&)> take;
};

struct Choice {
  std::string device;
  std::string reason;               // a sentence
  std::vector<Forecast> forecasts;  // of the devices that were weighed last
  std::string refusal;              // why the card that was expected to win was passed over, if it was
};

Choice choose_device(Job job, const Survey& survey);

}  // namespace stanpede::compiler
