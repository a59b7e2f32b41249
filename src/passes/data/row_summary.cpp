#include "passes/data/row_summary.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace stanpede::passes {
namespace {

constexpr double kLargest = 1e100;
constexpr double kNegligibleSquare = 1e-280;
constexpr size_t kRowsInBlock = 64;
constexpr int kBlocksInTriangle = 8;
// Merging rounds a column in proportion to its largest parts. What is this much smaller would lose half of
// its digits.
constexpr double kWidestRatio = 0x1p24;
// What is left of a column that is a combination of the others, in proportion to its norm.
constexpr double kRounding = 0x1p-46;

using Row = std::vector<double>;

bool is_zero(const Row& row) {
  return std::ranges::all_of(row, [](double x) { return x == 0; });
}

// Rows with the same sums of products as all that it is given, by Householder's QR, a block at a time. The
// triangles are combined in a tree, so that rounding errors grow with its depth and not with the rows.
class Factor {
 public:
  explicit Factor(size_t width) : width_(width) {}

  void add(const Row& row) {
    if (!is_zero(row)) block_.push_back(row);
    if (block_.size() < std::max(kRowsInBlock, width_)) return;
    reduce();
    if (++blocks_ % kBlocksInTriangle == 0) pass_up();
  }

  // Nothing if the others explain nearly all of some column, but not all: the rest is then the residual that
  // a model may be about, and it has few digits.
  std::optional<std::vector<Row>> take() {
    blocks_ = 0;
    if (parent_) {
      reduce();
      pass_up();
      return std::exchange(parent_, nullptr)->take();
    }
    if (triangle_.empty() && block_.size() <= columns_in_use()) return std::exchange(block_, {});
    reduce();
    if (is_nearly_singular()) return std::nullopt;
    std::erase_if(triangle_, is_zero);
    return std::exchange(triangle_, {});
  }

 private:
  void pass_up() {
    if (!parent_) parent_ = std::make_unique<Factor>(width_);
    for (const Row& row : std::exchange(triangle_, {})) parent_->add(row);
  }

  bool is_nearly_singular() const {
    for (size_t j = 0; j < width_; ++j) {
      double squares = 0;
      for (size_t i = 0; i <= j; ++i) squares += triangle_[i][j] * triangle_[i][j];
      const double norm = std::sqrt(squares), rest = std::abs(triangle_[j][j]);
      if (rest > kRounding * norm && rest * kWidestRatio < norm) return true;
    }
    return false;
  }

  size_t columns_in_use() const {
    size_t count = 0;
    for (size_t j = 0; j < width_; ++j)
      count += std::ranges::any_of(block_, [&](const Row& row) { return row[j] != 0; }) ? 1 : 0;
    return count;
  }

  void reduce() {
    triangle_.resize(width_, Row(width_));
    for (size_t j = 0; j < width_; ++j) clear_column(j);
    block_.clear();
  }

  void clear_column(size_t j) {
    double squares = 0;
    for (const Row& row : block_) squares += row[j] * row[j];
    if (squares < kNegligibleSquare) return;
    Row& top = triangle_[j];
    const double diagonal = -std::copysign(std::sqrt((top[j] * top[j]) + squares), top[j]);
    top[j] -= diagonal;  // column j now holds the reflector
    const double scale = 2 / ((top[j] * top[j]) + squares);
    Row products(width_);
    add_after(j, top[j], top, products);
    for (const Row& row : block_) add_after(j, row[j], row, products);
    add_after(j, -scale * top[j], products, top);
    for (Row& row : block_) add_after(j, -scale * row[j], products, row);
    top[j] = diagonal;
  }

  void add_after(size_t j, double factor, const Row& from, Row& to) const {
    for (size_t k = j + 1; k < width_; ++k) to[k] += factor * from[k];
  }

  size_t width_;
  std::vector<Row> triangle_;
  std::vector<Row> block_;
  int blocks_ = 0;
  std::unique_ptr<Factor> parent_;
};

// Whether no column has a value that dwarfs most of its others.
bool is_evenly_scaled(const Table& values) {
  Row largest(values.width);
  for (int row = 0; row < values.rows; ++row) {
    for (int k = 0; k < values.width; ++k) largest[k] = std::max(largest[k], std::abs(values.row(row)[k]));
  }
  std::vector<int> surplus_of_large(values.width);
  for (int row = 0; row < values.rows; ++row) {
    for (int k = 0; k < values.width; ++k) {
      const double size = std::abs(values.row(row)[k]);
      if (size > 0) surplus_of_large[k] += size * kWidestRatio < largest[k] ? -1 : 1;
    }
  }
  return std::ranges::all_of(surplus_of_large, [](int surplus) { return surplus >= 0; });
}

// The means of groups, and how far each column's values lie from them.
class Averager {
 public:
  explicit Averager(const Table& values) : values_(values), offsets_(values.width), spreads_(values.width) {}

  // The first pass starts from a row, so that a column which is constant gives exact zeros.
  Row mean_of(const std::vector<int>& group, Factor* factor) {
    const std::span<const double> first = values_.row(group.front());
    Row squares(values_.width);
    const Row rough = refined({first.begin(), first.end()}, group, [](const Row&) {});
    Row mean = refined(rough, group, [&](const Row& deviation) {
      for (int k = 0; k < values_.width; ++k) squares[k] += deviation[k] * deviation[k];
      if (factor != nullptr) factor->add(deviation);
    });
    for (int k = 0; k < values_.width; ++k) {
      if (squares[k] > 0) offsets_[k] += static_cast<double>(group.size()) * mean[k] * mean[k];
      spreads_[k] += squares[k];
    }
    return mean;
  }

  // Whether the rounding of the means is small beside the deviations from them.
  bool keeps_deviations() const {
    return std::ranges::equal(offsets_, spreads_, [](double offset, double spread) {
      return offset <= kWidestRatio * kWidestRatio * spread;
    });
  }

 private:
  // Welford's method about `mean`. Each row but the first gives a deviation, and their sums of products are
  // those of the centred rows.
  template <typename Take>
  Row refined(Row mean, const std::vector<int>& group, const Take& take) const {
    std::vector<long double> shift(values_.width);
    Row deviation(values_.width);
    for (size_t seen = 0; seen < group.size(); ++seen) {
      const long double share = 1.0L / (seen + 1);
      const long double scale = std::sqrt(1 - share);
      const std::span<const double> row = values_.row(group[seen]);
      for (int k = 0; k < values_.width; ++k) {
        const long double step = (row[k] - static_cast<long double>(mean[k])) - shift[k];
        shift[k] += share * step;
        deviation[k] = static_cast<double>(scale * step);
      }
      if (seen > 0) take(deviation);
    }
    for (int k = 0; k < values_.width; ++k) mean[k] = static_cast<double>(mean[k] + shift[k]);
    return mean;
  }

  const Table& values_;
  Row offsets_;  // sums of squares, as the spreads are
  Row spreads_;
};

}  // namespace

std::optional<Groups> equal_rows(const Table& keys, int most) {
  std::unordered_map<std::string_view, int> numbers;
  std::vector<int> group_of(keys.rows);
  for (int k = 0; k < keys.rows; ++k) {
    const std::string_view bytes(reinterpret_cast<const char*>(keys.row(k).data()), keys.row(k).size_bytes());
    group_of[k] = numbers.try_emplace(bytes, numbers.size()).first->second;
    if (numbers.size() > most) return std::nullopt;
  }
  Groups groups(numbers.size());
  for (int k = 0; k < keys.rows; ++k) groups[group_of[k]].push_back(k);
  return groups;
}

std::optional<std::vector<StandIn>> stand_ins(const Table& values, const Groups& groups, Factors factors) {
  const auto is_modest = [](double x) {
    return x == 0 || (std::abs(x) < kLargest && std::abs(x) > 1 / kLargest);
  };
  if (!std::ranges::all_of(values.cells, is_modest) || !is_evenly_scaled(values)) return std::nullopt;
  std::vector<StandIn> rows;
  Factor factor(values.width);
  Averager averager(values);
  for (const std::vector<int>& group : groups) {
    rows.push_back({group.front(), static_cast<double>(group.size()), true,
                    averager.mean_of(group, factors == Factors::None ? nullptr : &factor)});
    if (factors == Factors::One && &group != &groups.back()) continue;
    std::optional<std::vector<Row>> triangle = factor.take();
    if (!triangle) return std::nullopt;
    for (Row& row : *triangle) rows.push_back({group.front(), 1, false, std::move(row)});
  }
  return averager.keeps_deviations() ? std::optional(std::move(rows)) : std::nullopt;
}

}  // namespace stanpede::passes
