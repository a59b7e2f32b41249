// Containers made from their elements, and taken apart again.
#pragma once

#include <vector>

#include "lower/value.hpp"

namespace stanpede::lower {

// The array of these elements, promoted to one type. There is at least one, and all must have one shape.
Value stack(Emitter& emitter, std::vector<Value> elements);
// Turns an array of scalars into a row vector, and an array of row vectors into a matrix.
Value as_rows(Emitter& emitter, Value array);
// An array of scalars, as the kind of container that `model` is. Any other array stays as it is.
Value contained_like(Emitter& emitter, Value array, const Type& model);
Value transpose(Emitter& emitter, Value value);

// Of all the elements of an int or real container.
ir::Value* sum_of(Emitter& emitter, const Value& container);
ir::Value* product_of(Emitter& emitter, const Value& reals);
ir::Value* count_of(Emitter& emitter, const ir::Values& dims);

}  // namespace stanpede::lower
