// The reference meaning of the IR, in either form: slow, plain, and checking every access.
#pragma once

#include <span>
#include <vector>

#include "ir/runtime.hpp"

namespace stanpede::runtime {

// Runs the program on its packed parameters. Gives its packed results, or nothing if `runtime.failure` is
// set. An access out of range is a bug of the compiler, and throws InternalError.
std::vector<double> interpret(const ir::Program& program, std::span<const double> input,
                              ir::Runtime& runtime);

// The same for a value-form program, with each result in its own shape.
std::vector<ir::TensorPtr> interpret_results(const ir::Program& program, std::span<const double> input,
                                             ir::Runtime& runtime);

}  // namespace stanpede::runtime
