// What the end of a function's name means in Stan, and suggestions for misspelt names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::syntax {

// foo_lpdf or foo_lpmf
bool is_density(std::string_view name);
// foo_lupdf or foo_lupmf
bool is_unnormalized(std::string_view name);
// Whether a call puts `|` after its first argument: a density or a cdf.
bool is_conditional(std::string_view name);
// Whether it draws random numbers or adds to the log density: foo_rng, foo_lp or foo_jacobian.
bool has_effects(std::string_view name);

// foo_lupdf to foo_lpdf, and foo_lupmf to foo_lpmf. Other names stay.
std::string normalized(std::string_view name);
// The reverse, for a density.
std::string unnormalized(std::string_view density);

// "Did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near. The first wins a tie.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

// The parts of the text between any of the separators. None is empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// "a, b or c", if `before_last` is " or ".
std::string listed(const std::vector<std::string>& items, std::string_view before_last);

}  // namespace stanpede::syntax
