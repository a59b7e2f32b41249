#include "io/arrow_fields.hpp"

#include <charconv>

#include "io/text.hpp"

namespace stanpede::io {
namespace {

constexpr int64_t kFewestRowsForColumns = 32;

// The variable that begins at this column, as far as its names are those of an array's elements.
ArrowField variable_at(std::span<const std::string> columns, int64_t first) {
  const ArrowField alone{.name = columns[first], .first_column = first};
  const size_t dot = alone.name.find('.');
  if (dot == std::string::npos) return alone;
  const std::string_view prefix = std::string_view(alone.name).substr(0, dot + 1);
  ArrowField list{.name = alone.name.substr(0, dot), .first_column = first};
  while (first + list.width < std::ssize(columns) && columns[first + list.width].starts_with(prefix))
    ++list.width;
  list.dims = parse_dims(std::string_view(columns[first + list.width - 1]).substr(dot + 1));
  for (int64_t element = 0; element < list.width; ++element) {
    if (list.column_name(element) != columns[first + element]) list.dims.clear();
  }
  return list;
}

}  // namespace

std::string ArrowField::column_name(int64_t element) const {
  std::string column = name;
  for (const int64_t size : dims) {
    column.append(".").append(std::to_string(element % size + 1));
    element /= size;
  }
  return column;
}

ArrowLayout arrow_layout_for(size_t columns, int64_t rows) {
  return columns > kMostNarrowColumns && rows < kFewestRowsForColumns ? ArrowLayout::Lists
                                                                      : ArrowLayout::Columns;
}

std::vector<ArrowField> arrow_fields(std::span<const std::string> columns, ArrowLayout layout) {
  std::vector<ArrowField> fields;
  for (int64_t next = 0; next < std::ssize(columns);) {
    const ArrowField variable = layout == ArrowLayout::Lists ? variable_at(columns, next) : ArrowField();
    if (variable.is_list()) {
      fields.push_back(variable);
    } else {
      for (int64_t k = next; k < next + variable.width; ++k)
        fields.push_back({.name = columns[k], .first_column = k});
    }
    next += variable.width;
  }
  return fields;
}

std::vector<int64_t> parse_dims(std::string_view text) {
  std::vector<int64_t> dims;
  for (const std::string_view part : split(text, '.')) {
    int32_t size = 0;
    const char* const end = part.data() + part.size();
    if (std::from_chars(part.data(), end, size).ptr != end || size < 1) return {};
    dims.push_back(size);
  }
  return dims;
}

}  // namespace stanpede::io
