// Messages in the forms that CmdStan's clients look for.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "fitting/summary/warnings.hpp"

namespace stanpede::cmdstan {

// Each "m.stan:3:5: text" in a message becomes a line "Exception: text (in 'm.stan', line 3, column 4 to
// ...)".
std::string with_exception_lines(std::string_view message);

// The same, with such a line in any case: cmdstanpy shows no other.
std::string as_exception(std::string_view message);

// On standard output, since brms hides standard error.
void print_line(std::string_view text);
void print_warnings(std::span<const fitting::Warning> warnings);

}  // namespace stanpede::cmdstan
