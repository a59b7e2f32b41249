// OpenCL's devices. Listing them throws DeviceError, with the cause and the mend, if there are none.
#pragma once

#include <string>
#include <vector>

#include "targets/device.hpp"
#include "targets/gpu/opencl/api.hpp"

namespace stanpede::targets::opencl {

struct Found {
  cl_device_id device;
  DeviceInfo info;
};

std::vector<Found> find_devices();
std::vector<DeviceInfo> list_all();

// Zero if the device does not know it.
template <typename T>
T property(cl_device_id device, cl_device_info which) {
  T value{};
  api().clGetDeviceInfo(device, which, sizeof value, &value, nullptr);
  return value;
}

}  // namespace stanpede::targets::opencl
