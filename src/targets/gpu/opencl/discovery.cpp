#include "targets/gpu/opencl/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/files.hpp"
#include "platform/programs.hpp"
#include "support/errors.hpp"
#include "targets/gpu/cuda/cards.hpp"
#include "targets/gpu/opencl/icd.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::opencl {
namespace {

// Of the extension cl_nv_device_attribute_query.
enum NvidiaProperty : cl_device_info {
  kCapabilityMajor = 0x4000,
  kCapabilityMinor = 0x4001,
  kHasWatchdog = 0x4005,
  kPciBus = 0x4008,
  kPciSlot = 0x4009,
  kPciDomain = 0x400A,
};

constexpr cl_device_info kUuid = 0x106A;         // of cl_khr_device_uuid
constexpr cl_device_info kAmdTopology = 0x4037;  // of cl_amd_device_attribute_query

// OpenCL does not tell the float64 rate. This is that of a gaming card, so that an unknown one is not
// overrated.
constexpr int kAssumedFloat64Lanes = 4;
// Of a compute unit. Intel counts as one what has 8 or 16, and AMD what has 64 or more.
constexpr int kAssumedFloat32Lanes = 16;

constexpr const char* kNvidiaDriver = "libnvidia-opencl.so.1";

std::string text_property(cl_device_id device, cl_device_info which) {
  return property<std::array<char, 1024>>(device, which).data();
}

// AMD's drivers give a place on the PCI bus, in the last three bytes, which serves as well.
std::string uuid_of(cl_device_id device) {
  const std::string uuid = cuda::uuid_text(property<std::array<uint8_t, 16>>(device, kUuid));
  const auto topology = property<std::array<uint8_t, 24>>(device, kAmdTopology);
  return uuid.empty() ? cuda::uuid_text(std::span(topology).last(3)) : uuid;
}

DeviceInfo describe(cl_device_id device, std::string id) {
  const auto number = [&](cl_device_info which) { return property<cl_uint>(device, which); };
  DeviceInfo info{.id = std::move(id),
                  .name = text_property(device, CL_DEVICE_NAME),
                  .is_gpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
                  .driver = fmt::format("{}, version {}", text_property(device, CL_DEVICE_VERSION),
                                        text_property(device, CL_DRIVER_VERSION)),
                  .memory = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                  .largest_allocation = property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                  .units = static_cast<int>(number(CL_DEVICE_MAX_COMPUTE_UNITS)),
                  .uuid = uuid_of(device)};
  info.has_watchdog = kIsWindows && info.is_gpu;
  int lanes = kAssumedFloat64Lanes;
  int float32_lanes = kAssumedFloat32Lanes;
  if (const auto major = number(kCapabilityMajor); major > 0) {
    const auto architecture = static_cast<int>((10 * major) + number(kCapabilityMinor));
    lanes = cuda::float64_lanes(architecture);
    float32_lanes = cuda::float32_lanes(architecture);
    info.pci_address = cuda::pci_address(number(kPciDomain), number(kPciBus), number(kPciSlot));
    info.has_watchdog |= number(kHasWatchdog) != 0;
  }
  // Some drivers emulate float64, far more slowly than the host computes it.
  info.has_float64 = property<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0 &&
                     environment("STANPEDE_OPENCL_NO_FLOAT64").empty();
  if (number(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    info.reason = "Its driver has no compiler. Install the vendor's full OpenCL driver.";
  } else {
    const double rate_of_lane = 2e6 * number(CL_DEVICE_MAX_CLOCK_FREQUENCY) * info.units;
    info.float64_rate = info.has_float64 ? rate_of_lane * lanes : 0;
    info.float32_rate = rate_of_lane * float32_lanes;
  }
  info.usable = info.reason.empty();
  return info;
}

// Empty unless NVIDIA's driver is there.
std::string why_nvidia_lists_no_card() {
  if (kIsWindows) return {};
  const LibrarySearch nvidia = search_for_library(kNvidiaDriver, Places::Drivers);
  if (!nvidia.library) return {};
  if (std::getenv("OCL_ICD_VENDORS") != nullptr)
    return "NVIDIA's OpenCL driver is installed, but OCL_ICD_VENDORS leaves it out. Unset that to use it.";
  return fmt::format(
      "NVIDIA's OpenCL driver ({}) is installed, but finds no card. If `nvidia-smi` fails too, an "
      "administrator should reinstall the driver; on a cluster, ask for a GPU.",
      nvidia.library->path());
}

std::string why_no_devices() {
  if (kIsWindows) return "Install the latest driver from the maker of the graphics card.";
  const char* chosen = std::getenv("OCL_ICD_VENDORS");
  const std::string folder = chosen != nullptr ? chosen : "/etc/OpenCL/vendors";
  const std::vector<std::string> files = paths_matching(join_path(folder, "*.icd"));
  for (const std::string& file : files) {
    const std::string library = library_named_in(file);
    if (library.empty()) return file + " is empty, or this account may not read it. It should name a driver.";
    if (SharedLibrary::open(library)) continue;
    return fmt::format(
        "{} names a driver that cannot be loaded ({}). Reinstall the package that it came with.", file,
        SharedLibrary::last_failure());
  }
  if (is_wsl()) return "Under WSL, NVIDIA offers CUDA but no OpenCL. Use `--device cuda`.";
  if (!files.empty()) {
    return fmt::format(
        "The drivers in {} find no device. The account may need to be in the groups `render` and "
        "`video`; on a cluster, ask for a GPU.",
        folder);
  }
  if (chosen != nullptr)
    return fmt::format("OCL_ICD_VENDORS is \"{}\", which holds no ICD file. Unset it.", folder);
  if (std::string advice = why_nvidia_lists_no_card(); !advice.empty()) return advice;
  return fmt::format(
      "There is no ICD file in {}. Install your card's OpenCL driver: nvidia-opencl-icd, "
      "intel-opencl-icd or AMD's ROCm.",
      folder);
}

}  // namespace

std::vector<Found> find_devices() {
  std::vector<Found> found;
  for (size_t p = 0; p < platforms().size(); ++p) {
    cl_uint count = 0;
    if (api().clGetDeviceIDs(platforms()[p], CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    check(api().clGetDeviceIDs(platforms()[p], CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
          "list its devices");
    for (size_t d = 0; d < devices.size(); ++d) {
      found.push_back({devices[d], describe(devices[d], fmt::format("opencl:{}:{}", p, d))});
    }
  }
  if (found.empty()) throw DeviceError("OpenCL has no devices. " + why_no_devices());
  return found;
}

std::vector<DeviceInfo> list_all() {
  std::vector<DeviceInfo> infos;
  for (Found& found : find_devices()) infos.push_back(std::move(found.info));
  if (std::ranges::all_of(infos, &std::string::empty, &DeviceInfo::pci_address)) {
    const std::string advice = why_nvidia_lists_no_card();
    if (!advice.empty())
      infos.push_back({.id = "opencl", .name = "NVIDIA", .usable = false, .reason = advice});
  }
  return infos;
}

}  // namespace stanpede::targets::opencl
