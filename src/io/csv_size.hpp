// Estimates what rows would take as CSV, from a sample of their values.
#pragma once

#include <cstdint>
#include <span>

namespace stanpede::io {

class CsvSize {
 public:
  // It looks at many values of the first rows, and at few of each later one.
  void take_row(std::span<const double> row);

  // With its comma. Only once it has had a row.
  double bytes_per_value() const { return static_cast<double>(bytes_) / static_cast<double>(values_); }

 private:
  int64_t rows_ = 0;
  int64_t values_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace stanpede::io
