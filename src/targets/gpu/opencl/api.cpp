#include "targets/gpu/opencl/api.hpp"

#include <fmt/core.h>

#include "platform/child_process.hpp"
#include "support/errors.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::opencl {
namespace {

SharedLibrary find_loader() {
  const LibrarySearch search = search_for_library(kOpenClLoader, Places::Toolkits);
  if (search.library) return *search.library;
  throw DeviceError(fmt::format(
      "OpenCL's loader, {}, {}. {}", kOpenClLoader,
      search.fault.empty() ? "was not found" : fmt::format("cannot be loaded ({})", search.fault),
      kIsWindows
          ? "It comes with a graphics card's driver: install the latest from the card's maker."
          : "Install it with `sudo apt install ocl-icd-libopencl1`, or without admin rights with `conda "
            "install -c conda-forge ocl-icd ocl-icd-system`."));
}

const char* meaning_of(cl_int error) {
  switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
      return "the device is out of memory. Run fewer chains, or close other programs.";
    case CL_OUT_OF_HOST_MEMORY:
      return "the machine is out of memory. Run fewer chains, or close other programs.";
    case CL_OUT_OF_RESOURCES: return "the device ran out of memory, or a display's watchdog ended a kernel.";
    case CL_DEVICE_NOT_AVAILABLE: return "the device is in use, or this account may not open it.";
    default: return "the driver refused. Update it, or choose another --device.";
  }
}

Api load() {
  // PoCL runs the linker on each kernel, and aborts if it finds none.
  ensure_program_path();
  const SharedLibrary library = find_loader();
  Api functions{};
#define STANPEDE_BIND(name) library.bind(functions.name, #name);
  STANPEDE_OPENCL_FUNCTIONS(STANPEDE_BIND)
#undef STANPEDE_BIND
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

void check(cl_int error, const char* action) {
  if (error == CL_SUCCESS) return;
  throw DeviceError(fmt::format("OpenCL could not {} (error {}): {}", action, error, meaning_of(error)));
}

}  // namespace stanpede::targets::opencl
