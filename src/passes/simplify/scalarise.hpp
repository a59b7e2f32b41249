// Scalar replacement of small arrays in a `while`, such as an integrator's steps. Where the loops within it
// have few iterations, they are unrolled, and each element of its small arrays becomes a value of its own.
//
//   while ^(z)                              while ^(z0, z1)
//     next = map 2 ^(i) mul z[i], h    =>     next0 = mul z0, h
//     yield go, next                          next1 = mul z1, h
//                                             yield go, next0, next1
//
// The elements then stay in registers, and constants among them fold.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// For a program with nothing left to differentiate.
std::optional<ir::Program> scalarise_small_arrays(const ir::Program& program);

}  // namespace stanpede::passes
