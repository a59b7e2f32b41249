#include "targets/cuda/toolkit.hpp"

#include <algorithm>

#include "targets/installation.hpp"

namespace stanpede::targets::cuda {

// CUDA 13 dropped compute capabilities 5 and 6 along with 7.0, and CUDA 12 dropped 3.
int newest_major_for(int architecture, int driver_major) {
  return std::min(driver_major, architecture < 50 ? 11 : architecture < 75 ? 12 : driver_major);
}

std::string cublas_file(int major) { return "libcublas.so." + std::to_string(major); }

std::string cusolver_file(int major) {
  return "libcusolver.so." + std::to_string(std::max(major - 1, kOldestMajor));
}

std::optional<SharedLibrary> open_toolkit_library(const std::string& name) {
  return search_for_library(name, Places::Toolkits).library;
}

}  // namespace stanpede::targets::cuda
