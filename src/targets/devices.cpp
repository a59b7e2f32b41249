#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "platform/child_process.hpp"
#include "support/errors.hpp"
#include "targets/cpu/cpu_device.hpp"
#include "targets/device.hpp"
#include "targets/gpu/cuda/cards.hpp"
#include "targets/gpu/cuda/cuda_driver.hpp"
#include "targets/gpu/gpu_device.hpp"
#include "targets/gpu/opencl/discovery.hpp"
#include "targets/gpu/opencl/opencl_driver.hpp"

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

// A driver's threads and contexts do not come through a fork. CUDA then fails, and OpenCL may hang.
void check_driver_is_ours(bool is_cuda) {
  const auto cuda_home = [] {
    static const HomeProcess home;
    return home;
  };
  const auto opencl_home = [] {
    static const HomeProcess home;
    return home;
  };
  if ((is_cuda ? cuda_home() : opencl_home()).is_this_one()) return;
  throw DeviceError(
      fmt::format("{} cannot be used in a process that was forked after its parent started it. Use the CPU, "
                  "or start processes afresh, as multiprocessing's \"spawn\" does.",
                  is_cuda ? "CUDA" : "OpenCL"));
}

// A line for each device.
std::string usable_devices() {
  std::string lines;
  for (const DeviceInfo& device : list_devices()) {
    if (device.usable) lines += fmt::format("\n  {}  {}", device.id, device.name);
  }
  return "The devices here are:" + lines;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const char* family : {"cpu", "cuda", "opencl"}) {
    for (DeviceInfo& device : list_devices(family)) devices.push_back(std::move(device));
  }
  return devices;
}

std::vector<DeviceInfo> list_devices(std::string_view family) {
  if (family == "cpu") return {open_cpu()->info()};
  const bool is_cuda = family == "cuda";
  try {
    check_driver_is_ours(is_cuda);
    return is_cuda ? cuda::list_cards() : opencl::list_all();
  } catch (const DeviceError& missing) {
    return {{.id = std::string(family),
             .name = is_cuda ? "CUDA" : "OpenCL",
             .usable = false,
             .reason = missing.what()}};
  }
}

std::shared_ptr<Device> open_device(std::string_view id) {
  if (id == "cpu") return open_cpu();
  if (const auto at = numbers_after("cuda", id); at && at->size() <= 1) {
    check_driver_is_ours(true);
    return gpu::make_device(cuda::open_card(at->empty() ? 0 : at->front()));
  }
  if (id.starts_with("opencl")) check_driver_is_ours(false);
  if (id == "opencl") return gpu::make_device(opencl::open_best());
  if (const auto at = numbers_after("opencl", id); at && at->size() == 2) {
    return gpu::make_device(opencl::open_at(at->front(), at->back()));
  }
  throw UsageError(
      fmt::format("\"{}\" is not a device. Give cpu, cuda, cuda:N, opencl or opencl:PLATFORM:DEVICE, with "
                  "plain numbers, as in "
                  "opencl:0:0.\n{}",
                  id, usable_devices()));
}

}  // namespace stanpede::targets
