// The guess at a loop's length on which cost models rest.
#pragma once

#include <algorithm>

#include "ir/ir.hpp"

namespace stanpede::analysis {

inline constexpr int kUnknownTrips = 16;

// How often a statement is likely to run each of its blocks.
inline int likely_trips(const ir::Stmt& stmt) {
  if (!stmt.is_loop()) return 1;
  if (stmt.op == ir::Op::While) return kUnknownTrips;
  const ir::Range& n = stmt.operands[0]->range;
  return static_cast<int>(std::max({int64_t{0}, n.low, std::min<int64_t>(n.high, kUnknownTrips)}));
}

}  // namespace stanpede::analysis
