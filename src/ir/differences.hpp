// Exact bounds on differences such as last[i] - first[i] and start[i + 1] - start[i]. Intervals alone allow
// them to be as large as all the data, yet the memory, the form and the cost of ragged work rest on them.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::ir {

// None unless the operation subtracts two elements of the data whose places move together.
std::optional<Range> range_of_difference(Op op, const Values& operands);

}  // namespace stanpede::ir
