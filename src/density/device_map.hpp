// What a device needs for a metric that is more than diagonal: a triangular map, and a low-rank correction.
//
// Note [Level scheduling]. A map is applied by forward substitution, and a gradient passes back through it by
// back substitution. Each is a set of rows, which sum a few cells and write one. Rows that do not depend on
// one another form a level. A work group takes some rows through all their levels, with a barrier after each.
// A stage is one kernel, whose groups do not depend on one another.
//
// The first cells are the coordinates of the point, or of the gradient, which change in place. The others
// hold parts of long sums, and what forward substitution leaves for the way back.
#pragma once

#include <cstdint>
#include <vector>

namespace stanpede {

// All of this has a twin in targets/gpu/codegen/metric_kernels.cpp.
struct Substitution {
  static constexpr int kMostStages = 8;
  static constexpr int kMostTerms = 16;  // of a row
  static constexpr int kFormBits = 3;

  // As a term's cell, it holds 1. As a row's, it is the log density.
  static constexpr int32_t kOuterCell = -1;

  // A conditional has these cells, so far apart that neighbouring threads use neighbouring cells. The five
  // from kFirstForm on come to hold what each of its forms passes back to a parent.
  enum Local : uint8_t { kValue, kLogScale, kFirstForm, kLocals = kFirstForm + 5 };
  static constexpr int kLocalStride = 32;

  struct Row {
    enum class Kind : int32_t { Sum, Linear, Power, Saturating };  // all but the first are conditionals
    int32_t cell;
    Kind kind = Kind::Sum;
    int32_t locals = 0;  // the first such cell
  };

  // Row r has its terms at first_term + r, and then at every `rows`.
  struct Level {
    int32_t first_row;
    int32_t rows;
    int32_t first_term;
    int32_t terms;  // of each row
  };

  std::vector<int32_t> stages = {0};  // the first group of each, and then the end
  std::vector<int32_t> groups = {0};  // likewise, the first level
  std::vector<Level> levels;
  std::vector<Row> rows;
  std::vector<int32_t> terms;  // a cell, with the form that it adds to in the lowest bits
  std::vector<double> coefficients;
};

struct DeviceMap {
  Substitution forward;
  Substitution back;
  int32_t cells = 0;
};

// See Metric::low_rank.
struct LowRankPart {
  std::vector<double> directions;  // one after another
  std::vector<double> stretches;
};

}  // namespace stanpede
