// What is known of an array, or of an element, before the program runs.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::analysis {

bool has_constant_shape(const ir::Value* value);
// Whether it is an element of the data.
bool reads_data(const ir::Value* value);

}  // namespace stanpede::analysis
