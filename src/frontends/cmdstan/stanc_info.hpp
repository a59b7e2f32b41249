// The JSON of `stanc --info`.
#pragma once

#include <string>

#include "syntax/parsed_program.hpp"

namespace stanpede::cmdstan {

// `program` must be checked.
std::string program_info(const syntax::ParsedProgram& program);

}  // namespace stanpede::cmdstan
