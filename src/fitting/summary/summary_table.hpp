// A fit's summary as text.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "fitting/summary/fit_summary.hpp"

namespace stanpede::fitting {

// A name and its figures, each with the digits that its spread calls for. One that is not defined is "-".
using TableRow = std::array<std::string, 10>;
TableRow table_row(const Quantity& quantity, bool nested);

struct SummaryTable {
  std::string text;
  int64_t hidden_rows = 0;
};

// Past `most_rows`, it shows only the first elements of each variable.
SummaryTable summary_table(const FitSummary& fit, size_t most_rows = SIZE_MAX);

}  // namespace stanpede::fitting
