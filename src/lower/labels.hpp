// How a failed check names its element, "Random variable[5]", and the data behind it, "weight[5]".
#pragma once

#include <span>

#include "lower/value.hpp"

namespace stanpede::lower {

// Null if it has none, or if the value has changed since it was given one.
const Label* label_of(const Value& value);
void attach(Value& value, Label label);

// Notes that the value is the element at `indexes`, which count from 0, of `container`.
Value as_element(Value value, const Value& container, const ir::Values& indexes);

// Appends "[2, 3]" for the indexes 1 and 2, and nothing for none.
void append_position(Emitter& emitter, Message& message, std::span<ir::Value* const> indexes);

}  // namespace stanpede::lower
