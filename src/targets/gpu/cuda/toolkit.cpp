#include "targets/gpu/cuda/toolkit.hpp"

#include <algorithm>

namespace stanpede::targets::cuda {

// CUDA 13 dropped compute capabilities 5 and 6 along with 7.0, and CUDA 12 dropped 3.
int newest_major_for(int architecture, int driver_major) {
  return std::min(driver_major, architecture < 50 ? 11 : architecture < 75 ? 12 : driver_major);
}

LibrarySearch search_for_cublas(int major) {
  return search_for_library("libcublas.so." + std::to_string(major), Places::Toolkits);
}

LibrarySearch search_for_cusolver(int major) {
  const std::string file = "libcusolver.so." + std::to_string(std::max(major - 1, kOldestMajor));
  LibrarySearch search = search_for_library(file, Places::Toolkits);
  if (search.library || search.fault.empty()) return search;
  // cuSOLVER looks for nvJitLink beside itself, and the HPC SDK keeps that in another folder.
  search_for_library("libnvJitLink.so." + std::to_string(major), Places::Toolkits);
  return search_for_library(file, Places::Toolkits);
}

}  // namespace stanpede::targets::cuda
