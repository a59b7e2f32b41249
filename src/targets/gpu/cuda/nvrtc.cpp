#include "targets/gpu/cuda/nvrtc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "platform/cache.hpp"
#include "support/errors.hpp"
#include "targets/gpu/cuda/toolkit.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets::cuda {
namespace {

std::string file_name(int major) {
  if (kIsWindows) return fmt::format("nvrtc64_{}_0.dll", major == 11 ? 112 : 10 * major);
  return major == 11 ? "libnvrtc.so.11.2" : fmt::format("libnvrtc.so.{}", major);
}

std::string how_to_install(int major) {
  const std::string package = major < 13 ? fmt::format("nvidia-cuda-nvrtc-cu{}", major)
                                         : fmt::format("nvidia-cuda-nvrtc=={}.*", major);
  return fmt::format(
      "Install NVRTC {0}, which needs no admin rights: `{1}`, or `conda install -c conda-forge "
      "cuda-nvrtc={0}`.",
      major, pip_command(fmt::format("nvrtc-{}", major), {package}));
}

// NVRTC asks for its helper by bare name, which the system finds only if it is already loaded.
void load_helper(const std::string& path, int major) {
  const std::string folder = folder_part(path);
  if (folder.empty()) return;
  const std::string pattern = kIsWindows ? fmt::format("nvrtc-builtins64_{}*.dll", major)
                                         : fmt::format("libnvrtc-builtins.so.{}.*", major);
  for (const std::string& helper : paths_matching(folder + pattern)) SharedLibrary::open(helper);
}

}  // namespace

struct Nvrtc::Api {
  explicit Api(const SharedLibrary& library) {
    library.bind(version, "nvrtcVersion");
    library.bind(architecture_count, "nvrtcGetNumSupportedArchs");
    library.bind(architectures, "nvrtcGetSupportedArchs");
    library.bind(create, "nvrtcCreateProgram");
    library.bind(destroy, "nvrtcDestroyProgram");
    library.bind(compile, "nvrtcCompileProgram");
    library.bind(log_size, "nvrtcGetProgramLogSize");
    library.bind(log, "nvrtcGetProgramLog");
    library.bind(cubin_size, "nvrtcGetCUBINSize");
    library.bind(cubin, "nvrtcGetCUBIN");
  }

  std::string name() const {
    int major = 0;
    int minor = 0;
    version(&major, &minor);
    return fmt::format("NVRTC {}.{}", major, minor);
  }

  // The newest one, or 0. A card also runs code for an earlier minor version.
  int target_for(int architecture) const {
    int count = 0;
    architecture_count(&count);
    std::vector<int> supported(count);
    architectures(supported.data());
    int best = 0;
    for (const int each : supported) {
      if (each / 10 == architecture / 10 && each <= architecture) best = std::max(best, each);
    }
    return best;
  }

  int (*version)(int* major, int* minor);
  int (*architecture_count)(int* count);
  int (*architectures)(int* list);
  int (*create)(void** program, const char* source, const char* name, int header_count,
                const char* const* headers, const char* const* header_names);
  int (*destroy)(void** program);
  int (*compile)(void* program, int option_count, const char* const* options);
  int (*log_size)(void* program, size_t* size);
  int (*log)(void* program, char* text);
  int (*cubin_size)(void* program, size_t* size);
  int (*cubin)(void* program, char* bytes);
};

Nvrtc::Nvrtc(int driver_major, int architecture) {
  const int wanted = newest_major_for(architecture, driver_major);
  std::string cause = "CUDA's compiler, NVRTC, was not found";
  // A newer one is sought last, only to say why it does not serve.
  std::vector<int> majors;
  for (int major = driver_major; major >= kOldestMajor; --major) majors.push_back(major);
  majors.insert(majors.end(), {driver_major + 1, driver_major + 2});
  for (const int major : majors) {
    for (const std::string& path : possible_paths(file_name(major), Places::Toolkits)) {
      const std::optional<SharedLibrary> library = SharedLibrary::open(path);
      if (!library) continue;
      api_ = std::make_unique<Api>(*library);
      if (major > driver_major) {
        cause = fmt::format("{} is newer than the driver, which runs CUDA {}", api_->name(), driver_major);
      } else if (target_ = api_->target_for(architecture); target_ == 0) {
        cause = fmt::format("{} is too {} for this card, of compute capability {}.{}", api_->name(),
                            major > wanted ? "new" : "old", architecture / 10, architecture % 10);
      } else {
        load_helper(path, major);
        return;
      }
    }
  }
  throw DeviceError(fmt::format("{}. {}{}", cause, how_to_install(wanted),
                                is_wsl() ? "" : " Until then the card can run through `--device opencl`."));
}

Nvrtc::~Nvrtc() = default;

std::string Nvrtc::name() const { return api_->name(); }

std::string Nvrtc::compile(const std::string& source) const {
  const std::string target = fmt::format("--gpu-architecture=sm_{}", target_);
  return Cache().get(fmt::format("{} {}", name(), target), source, [&] {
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
    if (status != 0) throw DeviceError(fmt::format("NVRTC refused the kernels:\n{}", result.c_str()));
    return result;
  });
}

}  // namespace stanpede::targets::cuda
