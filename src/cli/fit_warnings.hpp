#pragma once

#include <string>
#include <vector>

#include "cli/fit_summary.hpp"

namespace stanpede::cli {

// The reasons to doubt a fit, the gravest first. Each says what was seen, what it means, and what to try.
std::vector<std::string> fit_warnings(const FitSummary& fit);

}  // namespace stanpede::cli
