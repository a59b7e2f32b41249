#pragma once

#include <string>

#include "ir/ir.hpp"

namespace stanpede::ir {

// Values are numbered in order of appearance, so equal programs print alike. Data shows only its shape.
std::string to_text(const Program& program);

}  // namespace stanpede::ir
