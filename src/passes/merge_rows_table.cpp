#include "passes/merge_rows_table.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace stanpede::passes {
namespace {

constexpr double kLargest = 1e100;
constexpr double kNegligibleSquare = 1e-280;
constexpr size_t kRowsInBlock = 64;

using Row = std::vector<double>;

bool is_zero(const Row& row) {
  return std::ranges::all_of(row, [](double x) { return x == 0; });
}

// Rows with the same sums of products as all that it is given, by Householder's QR, a block at a time.
class Factor {
 public:
  explicit Factor(size_t width) : width_(width) {}

  void add(const Row& row) {
    if (!is_zero(row)) block_.push_back(row);
    if (block_.size() >= std::max(kRowsInBlock, width_)) reduce();
  }

  std::vector<Row> take() {
    if (!triangle_.empty() || block_.size() > columns_in_use()) {
      reduce();
      std::erase_if(triangle_, is_zero);
      std::swap(triangle_, block_);
    }
    return std::exchange(block_, {});
  }

 private:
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
};

// By Welford's method, about the first row, so that a column which is constant gives exact zeros. Each later
// row adds one to the factor.
Row mean_of(const Table& values, const std::vector<int>& group, Factor* factor) {
  const std::span<const double> origin = values.row(group.front());
  Row mean(values.width), deviation(values.width);
  for (size_t seen = 1; seen < group.size(); ++seen) {
    const double share = 1 / static_cast<double>(seen + 1);
    const double scale = std::sqrt(1 - share);
    const std::span<const double> row = values.row(group[seen]);
    for (int k = 0; k < values.width; ++k) {
      const double step = (row[k] - origin[k]) - mean[k];
      mean[k] += share * step;
      deviation[k] = scale * step;
    }
    if (factor != nullptr) factor->add(deviation);
  }
  for (int k = 0; k < values.width; ++k) mean[k] += origin[k];
  return mean;
}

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
  if (!std::ranges::all_of(values.cells, is_modest)) return std::nullopt;
  std::vector<StandIn> rows;
  Factor factor(values.width);
  for (const std::vector<int>& group : groups) {
    rows.push_back({group.front(), static_cast<double>(group.size()), true,
                    mean_of(values, group, factors == Factors::None ? nullptr : &factor)});
    if (factors == Factors::One && &group != &groups.back()) continue;
    for (Row& row : factor.take()) rows.push_back({group.front(), 1, false, std::move(row)});
  }
  return rows;
}

}  // namespace stanpede::passes
