// How Stan CSV's columns map to the fields of an Arrow file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace stanpede::io {

// One column of doubles, or a variable's columns as a list of fixed size in each row.
struct ArrowField {
  std::string name;
  std::vector<int64_t> dims;  // of the variable, whose first index runs fastest; none for one column
  int64_t first_column = 0;
  int64_t width = 1;

  bool operator==(const ArrowField&) const = default;
  int64_t end_column() const { return first_column + width; }
  bool is_list() const { return !dims.empty(); }
  // "b.2.1", for the second element of a matrix.
  std::string column_name(int64_t element) const;
};

enum class ArrowLayout : bool { Columns, Lists };

// Only a wide table may have lists.
constexpr size_t kMostNarrowColumns = 100;

// What Arrow spends on describing a field.
constexpr int64_t kLeastFieldBytes = 136;

// Lists, if the rows are too few to make up for that.
ArrowLayout arrow_layout_for(size_t columns, int64_t rows);

std::vector<ArrowField> arrow_fields(std::span<const std::string> columns, ArrowLayout layout);

// Of "3.4". Empty unless each is a whole number from 1.
std::vector<int64_t> parse_dims(std::string_view text);

}  // namespace stanpede::io
