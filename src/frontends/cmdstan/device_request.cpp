#include "frontends/cmdstan/device_request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "targets/device.hpp"

namespace stanpede::cmdstan {
namespace {

using targets::DeviceInfo;

const DeviceInfo* first_usable(std::span<const DeviceInfo> devices, const auto& fits) {
  const auto found =
      std::ranges::find_if(devices, [&](const DeviceInfo& device) { return device.usable && fits(device); });
  return found == devices.end() ? nullptr : &*found;
}

bool is_opencl(const DeviceInfo& device) { return device.id.starts_with("opencl"); }
bool is_opencl_gpu(const DeviceInfo& device) { return is_opencl(device) && device.is_gpu; }
bool is_cuda(const DeviceInfo& device) { return device.id.starts_with("cuda"); }

// The card of the same number, if there is one.
DeviceRequest cuda_in_place_of(const std::string& ids, std::span<const DeviceInfo> devices) {
  const std::string id = "cuda:" + ids.substr(ids.find(':') + 1);
  const DeviceInfo* card = first_usable(devices, [&](const DeviceInfo& device) { return device.id == id; });
  if (!card) card = first_usable(devices, is_cuda);
  return {card->id,
          fmt::format("OpenCL was asked for, but only CUDA reaches the card, so {} is used.", card->id)};
}

[[noreturn]] void refuse(const std::string& ids, std::span<const DeviceInfo> devices) {
  std::string message = ids.empty()
                            ? "the model was built with STAN_OPENCL, but no OpenCL device can be used."
                            : fmt::format("the OpenCL ids name opencl:{}, which cannot be used.", ids);
  for (const DeviceInfo& device : devices) {
    message += fmt::format("\n  {}  {}{}", device.id, device.name, device.usable ? "" : ": " + device.reason);
  }
  throw DeviceError(message +
                    "\nName one of these, or drop the OpenCL settings and stanpede picks the device.");
}

}  // namespace

DeviceRequest opencl_request(const std::string& ids, std::span<const DeviceInfo> devices) {
  const auto is_named = [&](const DeviceInfo& device) { return device.id == "opencl:" + ids; };
  if (const DeviceInfo* named = first_usable(devices, is_named)) return {named->id};
  const DeviceInfo* gpu = first_usable(devices, is_opencl_gpu);
  if (!gpu && first_usable(devices, is_cuda)) return cuda_in_place_of(ids, devices);
  const DeviceInfo* best = gpu ? gpu : first_usable(devices, is_opencl);
  if (!ids.empty() || !best) refuse(ids, devices);
  return {best->id};
}

}  // namespace stanpede::cmdstan
