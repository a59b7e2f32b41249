#include "targets/cuda/toolkit.hpp"

#include <array>

namespace stanpede::targets::cuda {
namespace {

// Where toolkits, conda and pip put them, for when the system's own search does not find them.
constexpr std::array kFolders = {
    "/usr/local/cuda*/lib*",
    "/usr/local/cuda*/targets/*/lib",
    "/opt/cuda/lib*",
    "/usr/lib/wsl/lib",
    "$CUDA_HOME/lib*",
    "$CUDA_PATH/lib*",
    "$CONDA_PREFIX/lib",
    "$CONDA_PREFIX/lib/python3*/site-packages/nvidia/cu*/lib",
    "$VIRTUAL_ENV/lib/python3*/site-packages/nvidia/cu*/lib",
    "~/.local/lib/python3*/site-packages/nvidia/cu*/lib",
    "/usr/local/lib/python3*/*-packages/nvidia/cu*/lib",
    "~/*conda*/lib",
    "~/miniforge*/lib",
    "/opt/conda/lib",
};

}  // namespace

std::optional<SharedLibrary> open_toolkit_library(const std::string& name) {
  if (auto library = SharedLibrary::open(name)) return library;
  for (const char* pattern : kFolders) {
    for (const std::string& folder : paths_matching(pattern)) {
      if (auto library = SharedLibrary::open(folder + "/" + name)) return library;
    }
  }
  return std::nullopt;
}

}  // namespace stanpede::targets::cuda
