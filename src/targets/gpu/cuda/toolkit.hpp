// The libraries of CUDA's toolkit, wherever they were installed.
#pragma once

#include "targets/installation.hpp"

namespace stanpede::targets::cuda {

inline constexpr int kOldestMajor = 11;

// The newest toolkit that serves the card under that driver.
int newest_major_for(int architecture, int driver_major);

// Those that come with a major version of CUDA.
LibrarySearch search_for_cublas(int major);
LibrarySearch search_for_cusolver(int major);

}  // namespace stanpede::targets::cuda
