#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "support/errors.hpp"
#include "targets/cpu/cpu_device.hpp"
#include "targets/cuda/cuda_driver.hpp"
#include "targets/device.hpp"
#include "targets/gpu/gpu_device.hpp"
#include "targets/opencl/opencl_driver.hpp"

namespace stanpede::targets {
namespace {

// The numbers of an id that has the form "family:1:2".
std::optional<std::vector<int>> numbers_after(std::string_view family, std::string_view id) {
  if (!id.starts_with(family)) return std::nullopt;
  std::vector<int> numbers;
  const char* end = id.data() + id.size();
  for (const char* next = id.data() + family.size(); next != end;) {
    if (*next != ':') return std::nullopt;
    int number = -1;
    next = std::from_chars(next + 1, end, number).ptr;
    if (number < 0) return std::nullopt;
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = {open_cpu()->info()};
  const auto add_family = [&](const char* id, const char* name, std::vector<DeviceInfo> (*list)()) {
    try {
      for (DeviceInfo& device : list()) devices.push_back(std::move(device));
    } catch (const DeviceError& missing) {
      devices.push_back({.id = id, .name = name, .usable = false, .reason = missing.what()});
    }
  };
  add_family("cuda", "CUDA", cuda::list_cards);
  add_family("opencl", "OpenCL", opencl::list_all);
  return devices;
}

std::shared_ptr<Device> open_device(std::string_view id) {
  if (id == "cpu") return open_cpu();
  if (const auto at = numbers_after("cuda", id); at && at->size() <= 1) {
    return gpu::make_device(cuda::open_card(at->empty() ? 0 : at->front()));
  }
  if (id == "opencl") return gpu::make_device(opencl::open_best());
  if (const auto at = numbers_after("opencl", id); at && at->size() == 2) {
    return gpu::make_device(opencl::open_at(at->front(), at->back()));
  }
  throw UsageError(
      fmt::format("\"{}\" is not a device. Give cpu, cuda, cuda:N, opencl or opencl:PLATFORM:DEVICE.", id));
}

}  // namespace stanpede::targets
