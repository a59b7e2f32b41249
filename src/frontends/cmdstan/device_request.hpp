// Which device CmdStan's OpenCL settings ask for.
#pragma once

#include <span>
#include <string>

namespace stanpede::targets {
struct DeviceInfo;
}

namespace stanpede::cmdstan {

struct DeviceRequest {
  std::string id = "auto";
  std::string notice;  // for the user, if it is not what was named
};

// `ids` are "PLATFORM:DEVICE", or empty for the best. Where OpenCL reaches no GPU and CUDA does, as under
// WSL, CUDA stands in. Throws DeviceError if there is nothing to use.
DeviceRequest opencl_request(const std::string& ids, std::span<const targets::DeviceInfo> devices);

}  // namespace stanpede::cmdstan
