#include "targets/algebra_libraries.hpp"

#include <fmt/core.h>

#include "targets/gpu/cuda/cards.hpp"
#include "targets/gpu/cuda/toolkit.hpp"
#include "targets/installation.hpp"

namespace stanpede::targets {
namespace {

std::string missing(const char* name, const LibrarySearch& search, const std::string& how_to_install) {
  return fmt::format("{} {}, so large matrices are handled without it, and slowly. Install it with {}.", name,
                     search.fault.empty() ? "was not found" : "cannot be loaded (" + search.fault + ")",
                     how_to_install);
}

std::string how_to_install_for_cuda(int major) {
  const auto package = [&](const char* name, int version) {
    return major < 13 ? fmt::format("nvidia-{}-cu{}", name, major)
                      : fmt::format("nvidia-{}=={}.*", name, version);
  };
  return fmt::format(
      "`{}`, or `conda install -c conda-forge libcublas libcusolver cuda-version={}`; neither needs admin "
      "rights",
      pip_command(fmt::format("algebra-{}", major),
                  {package("cublas", major), package("cusolver", major - 1)}),
      major);
}

std::string for_cuda(const cuda::Card& card) {
  const int newest = cuda::newest_major_for(card.architecture, card.driver_major);
  std::string fault = missing("cuBLAS", {}, how_to_install_for_cuda(newest));
  for (int major = newest; major >= cuda::kOldestMajor; --major) {
    const LibrarySearch blas = cuda::search_for_cublas(major);
    if (!blas.library) {
      if (!blas.fault.empty()) fault = missing("cuBLAS", blas, how_to_install_for_cuda(major));
      continue;
    }
    const LibrarySearch solver = cuda::search_for_cusolver(major);
    if (solver.library)
      return fmt::format("cuBLAS ({}) and cuSOLVER ({})", blas.library->path(), solver.library->path());
    fault = missing("cuSOLVER", solver, how_to_install_for_cuda(major));
  }
  return fault;
}

std::string for_opencl() {
  const LibrarySearch search = search_for_library(kClblast, Places::Toolkits);
  if (search.library) return fmt::format("CLBlast ({})", search.library->path());
  if (kIsWindows) return missing("CLBlast", search, "a copy of clblast.dll in a folder on PATH");
  return missing("CLBlast", search,
                 "`sudo apt install libclblast1`, or without admin rights with `conda install -c conda-forge "
                 "clblast`");
}

}  // namespace

std::string describe_algebra_libraries(const DeviceInfo& device) {
  if (!device.id.starts_with("cuda")) return for_opencl();
  return for_cuda(cuda::card_at(std::stoi(device.id.substr(device.id.find(':') + 1))));
}

}  // namespace stanpede::targets
