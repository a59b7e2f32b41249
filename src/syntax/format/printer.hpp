// Lays out a program as stanc does, but keeps each comment between the tokens where it was.
#pragma once

#include <string>

#include "syntax/format/phrase.hpp"

namespace stanpede::syntax {

std::string print_program(const Phrase& program, int line_length);

}  // namespace stanpede::syntax
