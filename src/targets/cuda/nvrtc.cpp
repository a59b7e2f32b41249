#include "targets/cuda/nvrtc.hpp"

#include <fmt/core.h>

#include <array>

#include "support/cache.hpp"
#include "support/errors.hpp"
#include "targets/cuda/toolkit.hpp"

namespace stanpede::targets::cuda {
namespace {

constexpr int kInvalidOption = 5;

SharedLibrary find_library(int driver_major) {
  for (int major = driver_major; major >= kOldestMajor; --major) {
    const std::string name = major == 11 ? "libnvrtc.so.11.2" : fmt::format("libnvrtc.so.{}", major);
    const std::optional<SharedLibrary> library = open_toolkit_library(name);
    if (!library) continue;
    // NVRTC asks for its helper by bare name, which the system finds only if it is already loaded.
    const std::string folder = library->path().substr(0, library->path().size() - name.size());
    if (folder.empty()) return *library;
    for (const std::string& helper :
         paths_matching(fmt::format("{}libnvrtc-builtins.so.{}.*", folder, major))) {
      SharedLibrary::open(helper);
    }
    return *library;
  }
  throw DeviceError(fmt::format(
      "CUDA's compiler, libnvrtc.so.{0}, was not found. Install it with `conda install -c conda-forge "
      "\"cuda-nvrtc={0}\"`, or with the CUDA {0} toolkit.",
      driver_major));
}

}  // namespace

struct Nvrtc::Api {
  explicit Api(const SharedLibrary& library) {
    library.bind(version, "nvrtcVersion");
    library.bind(create, "nvrtcCreateProgram");
    library.bind(destroy, "nvrtcDestroyProgram");
    library.bind(compile, "nvrtcCompileProgram");
    library.bind(log_size, "nvrtcGetProgramLogSize");
    library.bind(log, "nvrtcGetProgramLog");
    library.bind(cubin_size, "nvrtcGetCUBINSize");
    library.bind(cubin, "nvrtcGetCUBIN");
  }

  int (*version)(int* major, int* minor);
  int (*create)(void** program, const char* source, const char* name, int header_count,
                const char* const* headers, const char* const* header_names);
  int (*destroy)(void** program);
  int (*compile)(void* program, int option_count, const char* const* options);
  int (*log_size)(void* program, size_t* size);
  int (*log)(void* program, char* text);
  int (*cubin_size)(void* program, size_t* size);
  int (*cubin)(void* program, char* bytes);
};

Nvrtc::Nvrtc(int driver_major) : api_(std::make_unique<Api>(find_library(driver_major))) {}
Nvrtc::~Nvrtc() = default;

std::string Nvrtc::compile(const std::string& source, int architecture) const {
  int major = 0;
  int minor = 0;
  api_->version(&major, &minor);
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  return Cache().get(fmt::format("nvrtc {}.{} {}", major, minor, target), source, [&] {
    void* program = nullptr;
    if (api_->create(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr) != 0) {
      throw DeviceError("NVRTC could not start");
    }
    const std::array options = {target.c_str(), "--disable-warnings"};
    const int status = api_->compile(program, options.size(), options.data());
    size_t size = 0;
    (status == 0 ? api_->cubin_size : api_->log_size)(program, &size);
    std::string result(size, '\0');
    (status == 0 ? api_->cubin : api_->log)(program, result.data());
    api_->destroy(&program);
    if (status == kInvalidOption) {
      throw DeviceError(
          fmt::format("NVRTC {}.{} cannot compile for this card (sm_{}). Install a version that can.", major,
                      minor, architecture));
    }
    if (status != 0) throw DeviceError(fmt::format("NVRTC refused the kernels:\n{}", result.c_str()));
    return result;
  });
}

}  // namespace stanpede::targets::cuda
