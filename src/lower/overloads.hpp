// The choice among a library function's overloads, with broadcasting.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lower/value.hpp"

namespace stanpede::lower {

struct Overload {
  const syntax::Function* function;
  // For each argument, how many leading dims the function is applied across.
  std::vector<int> depths;
};

std::optional<Overload> choose_overload(std::span<const syntax::Function> candidates,
                                        const std::vector<Value>& args);

}  // namespace stanpede::lower
