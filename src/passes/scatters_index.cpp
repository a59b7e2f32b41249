#include "passes/scatters_index.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/scalar_ops.hpp"
#include "passes/analysis.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

constexpr double kMostExecutions = 1 << 29;

// From the map inwards.
std::vector<const Stmt*> loops_between(const Stmt& map, const Stmt& add) {
  std::vector<const Stmt*> loops = {enclosing_loop(add.parent)};
  while (loops.back() != &map) loops.push_back(enclosing_loop(loops.back()->parent));
  std::ranges::reverse(loops);
  return loops;
}

bool reads_data(const Value* value) { return value->is(Op::Index) && value->def->operands[0]->is(Op::Data); }

bool follows_from(const Value* value, std::unordered_set<const Value*>& known) {
  if (value->is_constant() || value->is(Op::Data) || known.contains(value)) return true;
  if (value->def == nullptr || value->type.scalar == Scalar::F64) return false;
  if (!is_scalar_op(value->def->op) && !reads_data(value)) return false;
  const auto follows = [&](const Value* operand) {
    return operand->type.scalar != Scalar::F64 && follows_from(operand, known);
  };
  return std::ranges::all_of(value->def->operands, follows) && known.insert(value).second;
}

using Column = std::vector<int>;

// Computes values for all executions at once.
class Table {
 public:
  const Column& operator[](const Value* value) {
    if (!columns_.contains(value)) columns_[value] = computed(value);
    return columns_[value];
  }

  // Row-major offsets, with -1 for a row that has an index out of range.
  Column offsets(std::span<Value* const> indexes, std::span<Value* const> dims) {
    Column flat(rows_, 0);
    for (size_t k = 0; k < indexes.size(); ++k) {
      const Column& index = (*this)[indexes[k]];
      const int size = *dims[k]->as_int();
      for (size_t row = 0; row < rows_; ++row) {
        const bool is_inside = flat[row] >= 0 && index[row] >= 0 && index[row] < size;
        flat[row] = is_inside ? flat[row] * size + index[row] : -1;
      }
    }
    return flat;
  }

  // Gives each row one for each iteration of the loop.
  Executions::Level enter(const Stmt& loop) {
    Executions::Level level{&loop, static_cast<int>(rows_)};
    Column parents;
    Column counters;
    const auto add_row = [&](int parent, int counter) {
      parents.push_back(parent);
      counters.push_back(counter);
    };
    if (const std::optional<int> count = loop.operands[0]->as_int()) {
      for (int j = 0; j < *count; ++j) {
        for (size_t row = 0; row < rows_; ++row) add_row(row, j);
      }
    } else {
      const Column& counts = (*this)[loop.operands[0]];
      for (size_t row = 0; row < rows_; ++row) {
        level.starts.push_back(parents.size());
        for (int j = 0; j < counts[row]; ++j) add_row(row, j);
      }
    }
    std::erase_if(columns_, [](const auto& entry) {
      return entry.first->def != nullptr || entry.first->is_constant();
    });
    for (auto& [counter, column] : columns_) column = gathered(column, parents);
    rows_ = parents.size();
    columns_[loop.body().args[0]] = std::move(counters);
    return level;
  }

 private:
  static Column gathered(const Column& from, Column offsets) {
    for (int& offset : offsets) offset = offset < 0 ? 0 : from[offset];
    return offsets;
  }

  Column computed(const Value* value) {
    if (value->is_constant()) return Column(rows_, *value->as_int());
    const Values& operands = value->def->operands;
    if (reads_data(value)) {
      return gathered(operands[0]->def->data->ints,
                      offsets(std::span(operands).subspan(1), operands[0]->shape));
    }
    std::vector<const Column*> inputs;
    for (const Value* operand : operands) inputs.push_back(&(*this)[operand]);
    Column column(rows_);
    std::array<double, 3> numbers{};
    for (size_t row = 0; row < rows_; ++row) {
      for (size_t k = 0; k < inputs.size(); ++k) numbers[k] = (*inputs[k])[row];
      column[row] = static_cast<int>(compute(value->def->op, operands[0]->type.scalar, numbers));
    }
    return column;
  }

  size_t rows_ = 1;
  std::unordered_map<const Value*, Column> columns_;
};

}  // namespace

std::optional<int64_t> constant_size(const Value* acc) {
  int64_t size = 1;
  for (const Value* dim : acc->shape) {
    if (dim == nullptr || !dim->is_constant()) return std::nullopt;
    size *= *dim->as_int();
  }
  return size;
}

bool is_traceable(const Stmt& map, const Stmt& add) {
  if (!constant_size(add.operands[0]) || frequency(add.parent, map.parent) > kMostExecutions) return false;
  std::unordered_set<const Value*> known;
  for (const Stmt* loop : loops_between(map, add)) {
    if (loop->op == Op::While || !follows_from(loop->operands[0], known)) return false;
    known.insert(loop->body().args[0]);
  }
  return std::all_of(add.operands.begin() + 1, add.operands.end() - 1,
                     [&](const Value* index) { return follows_from(index, known); });
}

Executions trace(const Stmt& map, const Stmt& add) {
  Executions executions;
  Table table;
  for (const Stmt* loop : loops_between(map, add)) executions.levels.push_back(table.enter(*loop));
  executions.iterations = table[map.body().args[0]];
  const Value* acc = add.operands[0];
  executions.elements = table.offsets(std::span(add.operands).subspan(1, acc->type.rank), acc->shape);
  return executions;
}

}  // namespace stanpede::passes
