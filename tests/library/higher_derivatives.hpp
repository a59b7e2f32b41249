// Checks a row's second and third derivatives, as README.md describes.
#pragma once

#include <string>
#include <vector>

#include "library/tables.hpp"
#include "support/harness.hpp"

namespace stanpede::library_tables {

// The subject's parameters are the weights of the row's values, and then the row's own. The order is 2 or 3.
// Empty if all is well.
std::string fault_in_derivative(const testing::Subject& subject, const std::vector<double>& weights,
                                const Row& row, int order);

// Whether one `?` stands for all the row's derivatives of this order.
bool is_left_open(const Row& row, int order);

// The direction along which the row's gradient is differentiated.
std::vector<double> direction_of(const Row& row);

// Whether two derivatives of this order agree, where the row compares them at all. `lower` gives the size
// of the lower derivatives.
bool agree_along(const Row& row, int order, const std::vector<double>& first,
                 const std::vector<double>& second, const std::vector<double>& lower);

}  // namespace stanpede::library_tables
