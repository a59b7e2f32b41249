// The reals among a call's arguments that may depend on the parameters. A solver differentiates by these
// alone.
#pragma once

#include "lower/value.hpp"

namespace stanpede::lower {

// A tuple: the vector of those reals, and where each belongs. Small containers are judged element by element.
Value inputs_among(Emitter& emitter, const std::vector<Value>& args);

// The same arguments, with the elements of such a tuple's vector in those places.
std::vector<Value> with_inputs(Emitter& emitter, const Value& inputs, std::vector<Value> args);

}  // namespace stanpede::lower
