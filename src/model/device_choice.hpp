// `--device auto`: the device on which a typical fit is expected to end first.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/forecast.hpp"
#include "model/model.hpp"

namespace stanpede::model {

// The gradient is optimised, and in value form.
Job job_on_this_machine(const ir::Program& gradient, const ModelOptions& options);

struct Choice {
  std::string device;
  std::string reason;  // a sentence
};

// `list` gives the devices of "cuda" or of "opencl", which opens that driver. It is not called for a job that
// no GPU could speed up.
Choice choose_device(const Job& job,
                     const std::function<std::vector<targets::DeviceInfo>(std::string_view)>& list);
Choice choose_device(const Job& job);

}  // namespace stanpede::model
