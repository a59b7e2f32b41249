#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Shortens the maps that only sum over rows of the data. Equal rows become one, with a weight. Where a term
// is a polynomial of degree 1 or 2 in some columns, as in a Gaussian linear model, the rows need be equal
// only in the others: see row_summary.hpp.
std::optional<ir::Program> use_sufficient_statistics(const ir::Program& program);

}  // namespace stanpede::passes
