#include "targets/gpu/cuda/toolkit.hpp"

#include <algorithm>

namespace stanpede::targets::cuda {
namespace {

LibrarySearch search_for(const std::string& name, int version) {
  const std::string number = std::to_string(version);
  return search_for_library(kIsWindows ? name + "64_" + number + ".dll" : "lib" + name + ".so." + number,
                            Places::Toolkits);
}

}  // namespace

// CUDA 13 dropped compute capabilities 5 and 6 along with 7.0, and CUDA 12 dropped 3.
int newest_major_for(int architecture, int driver_major) {
  return std::min(driver_major, architecture < 50 ? 11 : architecture < 75 ? 12 : driver_major);
}

LibrarySearch search_for_cublas(int major) { return search_for("cublas", major); }

LibrarySearch search_for_cusolver(int major) {
  const int version = std::max(major - 1, kOldestMajor);
  LibrarySearch search = search_for("cusolver", version);
  if (search.library || search.fault.empty()) return search;
  // cuSOLVER looks for these beside itself. The HPC SDK, and pip on Windows, keep them in other folders.
  const std::string number = std::to_string(major);
  search_for_library(kIsWindows ? "nvJitLink_" + number + "0_0.dll" : "libnvJitLink.so." + number,
                     Places::Toolkits);
  search_for("cusparse", std::min(major, 12));
  return search_for("cusolver", version);
}

}  // namespace stanpede::targets::cuda
