// The types in which a privatised reduction is summed.
//
// A float32 gradient keeps its long sums in float64, at which most cards are slow. But a thread's share of
// such a sum is short, and often so is a work group's. Those are summed in float32, and converted only then.
#pragma once

#include <string>

#include "ir/ir.hpp"

namespace stanpede::targets::gpu {

struct PrivateSums {
  std::string name;  // of the thread's array
  ir::Scalar in_thread;
  ir::Scalar in_group;
};

// Whether each addition to `acc` within `scope` is of a float32 number that is converted there.
bool has_only_float32_terms(const ir::Value* acc, const ir::Stmt& scope);

// For `count` elements of `acc`. All of `threads` share `scope`, in groups of `group_size`.
PrivateSums types_of_sums(const ir::Value* acc, int64_t count, const ir::Stmt& scope, int64_t threads,
                          int group_size);

}  // namespace stanpede::targets::gpu
