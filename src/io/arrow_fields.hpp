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
  bool is_list() const { return !dims.empty(); }
  // "b.2.1", for the second element of a matrix.
  std::string column_name(int64_t element) const;
};

enum class ArrowLayout : bool { Columns, Lists };

// Arrow spends 136 bytes or more on describing a field, which a few rows of a column cannot make up for.
ArrowLayout arrow_layout_for(size_t columns, int64_t rows);

std::vector<ArrowField> arrow_fields(std::span<const std::string> columns, ArrowLayout layout);

// Of "3.4". Empty unless each is a whole number from 1.
std::vector<int64_t> parse_dims(std::string_view text);

}  // namespace stanpede::io
