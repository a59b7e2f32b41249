// The functions of the library, found by name and parsed when first asked for. Any thread may ask.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::library {

// Empty if the library has no function of that name.
std::span<const syntax::Function> overloads(std::string_view name);

// In alphabetical order.
std::vector<std::string_view> names();

}  // namespace stanpede::library
