// The libraries of CUDA's toolkit, wherever they were installed.
#pragma once

#include "support/shared_library.hpp"

namespace stanpede::targets::cuda {

inline constexpr int kOldestMajor = 11;

// Takes a file's name, such as "libnvrtc.so.13".
std::optional<SharedLibrary> open_toolkit_library(const std::string& name);

}  // namespace stanpede::targets::cuda
