// Users' text, on its way into and out of comments, scripts and make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// Control characters become spaces, so that the text cannot end a comment.
std::string on_one_line(std::string_view text);

// One word for sh, in which nothing is expanded.
std::string shell_quoted(std::string_view text);

// Splits make's flags as sh would, but expands nothing. Clients do not escape an apostrophe in a path, so a
// quote counts only around a whole word, value or element of a list.
std::vector<std::string> split_flags(std::string_view flags);

// Keeps empty parts.
std::vector<std::string> split_at(char separator, std::string_view text);

}  // namespace stanpede::cmdstan
