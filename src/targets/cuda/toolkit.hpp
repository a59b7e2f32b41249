// The libraries of CUDA's toolkit, wherever they were installed.
#pragma once

#include "support/shared_library.hpp"

namespace stanpede::targets::cuda {

inline constexpr int kOldestMajor = 11;

// The newest toolkit that serves the card under that driver.
int newest_major_for(int architecture, int driver_major);

// The files that come with a major version of CUDA.
std::string cublas_file(int major);
std::string cusolver_file(int major);

// Takes a file's name, such as "libnvrtc.so.13".
std::optional<SharedLibrary> open_toolkit_library(const std::string& name);

}  // namespace stanpede::targets::cuda
