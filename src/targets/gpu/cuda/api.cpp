#include "targets/gpu/cuda/api.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "support/errors.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::cuda {
namespace {

constexpr int kOldestDriver = 11040;  // that has every function below

enum Error {
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kDeviceUnavailable = 46,
  kNoDevice = 100,
  kLaunchTimeout = 702,
  kSystemNotReady = 802,
  kDriverMismatch = 803,
  kForwardCompatibility = 804,
};

SharedLibrary find_library() {
  const LibrarySearch search = search_for_library(kCudaDriver, Places::Drivers);
  if (search.library) return *search.library;
  if (!search.fault.empty()) {
    throw DeviceError(fmt::format("NVIDIA's driver cannot be loaded ({}). Reinstall it.", search.fault));
  }
  const char* mend =
      kIsWindows ? "If this computer has an NVIDIA card, install the driver with NVIDIA's app or Windows "
                   "Update, and restart."
      : is_wsl() ? "Under WSL it comes from Windows: install NVIDIA's driver there, not in Linux, use "
                   "WSL 2, and run `wsl --shutdown` once."
      : has_nvidia_card()
          ? "This machine has an NVIDIA card, so an administrator should install the driver. A "
            "container needs to be started with `--gpus all` or `--nv`."
          : "No NVIDIA card was found either.";
  throw DeviceError(fmt::format("NVIDIA's driver, {}, was not found. {}", kCudaDriver, mend));
}

std::string mend_for(int error) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  switch (error) {
    case kOutOfMemory: return "Other programs may hold the card's memory; `nvidia-smi` lists them.";
    case kStubLibrary:
      return "The libcuda.so.1 that was found is a toolkit's stub. Take its `stubs` folder off "
             "LD_LIBRARY_PATH.";
    case kDeviceUnavailable:
      return "The card takes one program at a time, or none; `nvidia-smi` shows its mode.";
    case kNoDevice:
      if (visible != nullptr) return fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" hides the cards.", visible);
      return fmt::format("The driver sees no card. {}", kWhereCardsHide);
    case kLaunchTimeout:
      if (kIsWindows)
        return "Windows ends a kernel that runs for 2 seconds. Run fewer chains, or use `--device cpu`.";
      return "A display's watchdog ended a kernel. Run fewer chains, or use a card with no display.";
    case kSystemNotReady: return "An administrator should start nvidia-fabricmanager.";
    case kDriverMismatch:
    case kForwardCompatibility:
      return "The driver's library and its kernel module differ in version, as after an update. Restart the "
             "machine.";
    default: return "If `nvidia-smi` fails too, restart the machine or reinstall NVIDIA's driver.";
  }
}

Api load() {
  const SharedLibrary library = find_library();
  Api api{};
  library.bind(api.init, "cuInit");
  library.bind(api.error_text, "cuGetErrorString");
  library.bind(api.driver_version, "cuDriverGetVersion");
  api.check(api.driver_version(&api.version), "tell its version");
  if (api.version < kOldestDriver) {
    throw DeviceError(
        fmt::format("NVIDIA's driver runs CUDA {}.{}, but 11.4 or later is needed. Update the driver, or use "
                    "`--device opencl`.",
                    api.version / 1000, api.version % 1000 / 10));
  }
  library.bind(api.device_count, "cuDeviceGetCount");
  library.bind(api.device_at, "cuDeviceGet");
  library.bind(api.device_name, "cuDeviceGetName");
  library.bind(api.device_uuid, "cuDeviceGetUuid_v2");  // which tells the parts of a card under MIG apart
  library.bind(api.device_attribute, "cuDeviceGetAttribute");
  library.bind(api.device_memory, "cuDeviceTotalMem_v2");
  library.bind(api.retain_context, "cuDevicePrimaryCtxRetain");
  library.bind(api.set_context, "cuCtxSetCurrent");
  library.bind(api.load_module, "cuModuleLoadData");
  library.bind(api.unload_module, "cuModuleUnload");
  library.bind(api.find_function, "cuModuleGetFunction");
  library.bind(api.allocate, "cuMemAlloc_v2");
  library.bind(api.free, "cuMemFree_v2");
  library.bind(api.allocate_host, "cuMemHostAlloc");
  library.bind(api.free_host, "cuMemFreeHost");
  library.bind(api.device_address, "cuMemHostGetDevicePointer_v2");
  library.bind(api.copy_to_device, "cuMemcpyHtoD_v2");
  library.bind(api.start_copy, "cuMemcpyHtoDAsync_v2");
  library.bind(api.create_stream, "cuStreamCreate");
  library.bind(api.destroy_stream, "cuStreamDestroy_v2");
  library.bind(api.wait, "cuStreamSynchronize");
  library.bind(api.create_event, "cuEventCreate");
  library.bind(api.destroy_event, "cuEventDestroy_v2");
  library.bind(api.record_event, "cuEventRecord");
  library.bind(api.await_event, "cuStreamWaitEvent");
  library.bind(api.launch, "cuLaunchKernel");
  library.bind(api.begin_capture, "cuStreamBeginCapture_v2");
  library.bind(api.end_capture, "cuStreamEndCapture");
  library.bind(api.instantiate_graph, "cuGraphInstantiateWithFlags");
  library.bind(api.destroy_graph, "cuGraphDestroy");
  library.bind(api.launch_replay, "cuGraphLaunch");
  library.bind(api.destroy_replay, "cuGraphExecDestroy");
  api.check(api.init(0), "start");
  return api;
}

}  // namespace

const Api& Api::get() {
  static const Api api = load();
  return api;
}

void Api::check(int error, const char* action, const char* mend) const {
  if (error == 0) return;
  const char* text = nullptr;
  error_text(error, &text);
  throw DeviceError(fmt::format("CUDA could not {}: {} (error {}). {}", action,
                                text != nullptr ? text : "no reason given", error,
                                mend != nullptr ? mend : mend_for(error)));
}

}  // namespace stanpede::targets::cuda
