#include "targets/opencl/api.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"
#include "support/shared_library.hpp"

namespace stanpede::targets::opencl {
namespace {

SharedLibrary find_loader() {
  if (auto library = SharedLibrary::open("libOpenCL.so.1")) return *library;
  for (const char* pattern : {"/usr/local/cuda*/lib*/libOpenCL.so.1", "/opt/rocm*/lib/libOpenCL.so.1"}) {
    for (const std::string& path : paths_matching(pattern)) {
      if (auto library = SharedLibrary::open(path)) return *library;
    }
  }
  throw DeviceError(
      "OpenCL's loader, libOpenCL.so.1, was not found. Install it (ocl-icd-libopencl1 on Debian and Ubuntu) "
      "and "
      "your card's OpenCL driver.");
}

Api load() {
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
  const bool is_full = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_INVALID_BUFFER_SIZE ||
                       error == CL_OUT_OF_HOST_MEMORY;
  throw DeviceError(
      fmt::format("OpenCL could not {}{} (error {})", action, is_full ? ": out of memory" : "", error));
}

}  // namespace stanpede::targets::opencl
