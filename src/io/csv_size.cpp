#include "io/csv_size.hpp"

#include <algorithm>
#include <numbers>
#include <string>

#include "io/text.hpp"

namespace stanpede::io {

void CsvSize::take_row(std::span<const double> row) {
  constexpr int64_t kValuesOfFirstRow = 256;
  constexpr int64_t kRowsOfEnoughValues = 1024;
  if (rows_ == kRowsOfEnoughValues) return;
  for (int64_t left = std::max<int64_t>(kValuesOfFirstRow / ++rows_, 1); left > 0; --left) {
    // Multiples of the golden ratio spread evenly over the row, and fall in step with no pattern in it.
    const auto column = static_cast<size_t>(static_cast<double>(values_++ * row.size()) * std::numbers::phi);
    bytes_ += std::ssize(format_number(row[column % row.size()])) + 1;
  }
}

}  // namespace stanpede::io
