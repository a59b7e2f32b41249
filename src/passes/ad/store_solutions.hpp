// The adjoint of a map runs its body again. Where that holds a `while` with no derivative of its own, such as
// a solver, the map is split: a first map stores the results of the `while`, and the second only reads them.
//
//   ys = map n ^(i)                  table = map n ^(i) while ...
//     x = while ...           =>     ys = map n ^(i)
//     yield f x                        yield f table[i]
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Just before reverse mode: fusion would join the two maps again.
std::optional<ir::Program> store_solutions(const ir::Program& program);

}  // namespace stanpede::passes
