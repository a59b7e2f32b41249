// The few words in which CUDA and OpenCL C differ, and the helpers that every kernel may call.
#pragma once

#include <string>

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

// A chain's failure is the number of the first site that failed, or else this.
inline constexpr int kNoFailure = INT32_MAX;

std::string prelude(const Machine& machine);
// What follows it for a program that has float32.
std::string float32_prelude(const Machine& machine);

}  // namespace stanpede::targets::gpu
