#pragma once

#include <string>
#include <vector>

#include "cli/fit_summary.hpp"

namespace stanpede::cli {

// Prints the summary table, and under it the warnings: the fit's own and then `more_warnings`. Past
// `most_rows`, the table shows only the first elements of each variable.
void print_fit_report(const FitSummary& fit, size_t most_rows,
                      const std::vector<std::string>& more_warnings = {});

}  // namespace stanpede::cli
