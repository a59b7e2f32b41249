// The reference meaning of the IR, in either form: slow, plain, and checking every access.
#pragma once

#include <span>
#include <vector>

#include "ir/runtime.hpp"

namespace stanpede::ir {

// Runs the program on its packed parameters. Gives its packed results, or nothing if `runtime.failure` is
// set. An access out of range is a bug of the compiler, and throws InternalError.
std::vector<double> interpret(const Program& program, std::span<const double> input, Runtime& runtime);

// The same for a value-form program, with each result in its own shape.
std::vector<TensorPtr> interpret_results(const Program& program, std::span<const double> input,
                                         Runtime& runtime);

}  // namespace stanpede::ir
