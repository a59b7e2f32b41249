// Chooses each map's parallel mapping on a GPU, and how each AddTo within reaches its accumulator without
// atomics.
//
//   map n (i) {                    map.grid n (i) {
//     add_to total, f(i)             add_to.privatised total, f(i)
//     add_to gradient, i, g(i)       add_to.conflict_free gradient, i, g(i)
//   }                              }
#pragma once

#include "analysis/remarks.hpp"
#include "ir/ir.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

// Takes and gives value form. A Grid map has a thread for each iteration or, if it holds Group maps, a group.
ir::Program schedule_for_gpu(const ir::Program& program, const Machine& machine,
                             analysis::Remarks* remarks = nullptr);

// Its first step alone, for a forecast. It is quick, since it does not trace scatters through the data.
ir::Program choose_mappings(const ir::Program& program, const Machine& machine);

}  // namespace stanpede::targets::gpu
