#include "targets/cuda/api.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"
#include "support/shared_library.hpp"

namespace stanpede::targets::cuda {
namespace {

SharedLibrary find_library() {
  for (const char* path :
       {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"}) {
    if (auto library = SharedLibrary::open(path)) return *library;
  }
  throw DeviceError(
      "NVIDIA's driver, libcuda.so.1, was not found. If this machine has an NVIDIA card, install it.");
}

Api load() {
  const SharedLibrary library = find_library();
  Api api{};
  library.bind(api.init, "cuInit");
  library.bind(api.error_text, "cuGetErrorString");
  library.bind(api.driver_version, "cuDriverGetVersion");
  library.bind(api.device_count, "cuDeviceGetCount");
  library.bind(api.device_at, "cuDeviceGet");
  library.bind(api.device_name, "cuDeviceGetName");
  library.bind(api.device_attribute, "cuDeviceGetAttribute");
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

void Api::check(int error, const char* action) const {
  if (error == 0) return;
  const char* text = nullptr;
  error_text(error, &text);
  throw DeviceError(
      fmt::format("CUDA could not {}: {} (error {})", action, text != nullptr ? text : "unknown", error));
}

}  // namespace stanpede::targets::cuda
