// Cuts a failing program down to the few lines that matter.
#pragma once

#include <functional>

#include "random/generator.hpp"

namespace stanpede::random_programs {

// `still_fails` is asked only about programs that type-check.
Case shrink(Case failing, const std::function<bool(const Case&)>& still_fails);

}  // namespace stanpede::random_programs
