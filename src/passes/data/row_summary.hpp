// A few rows that stand for many, in any sum of a polynomial T of degree up to 2.
//
// With m the mean of n rows f, T2 the part of T that has degree 2, and R the triangular factor of the centred
// rows,
//   the sum of T(f) = n T(m) + the sum of T2(r) over the rows r of R.
// No square of the data is ever formed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace stanpede::passes {

struct Table {
  int rows = 0;
  int width = 0;
  std::vector<double> cells;  // row by row

  std::span<const double> row(int k) const { return std::span(cells).subspan(size_t{1} * k * width, width); }
};

// The members of each set of rows that are equal bit for bit, in order of appearance.
using Groups = std::vector<std::vector<int>>;
// Nothing if there are more than `most`.
std::optional<Groups> equal_rows(const Table& keys, int most);

// Which factors are wanted. One serves all groups if T2 is the same for each.
enum class Factors : uint8_t { None, One, ForEachGroup };

struct StandIn {
  int like;  // a row of its group
  double weight;
  bool is_mean;
  std::vector<double> values;
};

// Nothing if they would lose digits that the plain sum keeps: if squares could overflow or vanish, or if an
// outlier, an offset or the part that other columns explain dwarfs the rest of a column.
std::optional<std::vector<StandIn>> stand_ins(const Table& values, const Groups& groups, Factors factors);

}  // namespace stanpede::passes
