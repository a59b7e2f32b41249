// The wording that the commands share.
#pragma once

#include <string>
#include <string_view>

#include "support/wording.hpp"

namespace stanpede::cli {

enum class Severity { Note, Warning, Error };

// "warning: text", and a new line.
std::string labelled(Severity severity, std::string_view text, bool in_color = false);

// To standard error.
void note(std::string_view text);

}  // namespace stanpede::cli
