#include "passes/simplify/scalarise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "analysis/arrays.hpp"
#include "analysis/cost.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "analysis/scans.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr double kMostElements = 512;
constexpr double kMostIterations = 16;
constexpr double kMostAlone = 8;
// In statements, before constants fold. Longer code than this falls out of the instruction cache.
constexpr double kLongestUnrolled = 8000;
constexpr double kLongestWhile = 40'000;
// Where a loop stays, arrays with more elements than this are better off in memory.
constexpr double kMostBesideLoop = 48;

// For algebra in the rows of a map. Fewer rows would not repay compiling such long code.
constexpr double kFewestRows = 64;
constexpr double kMostInRow = 32;
constexpr double kLongestRow = 14'000;
constexpr double kLongestRowOfSquares = 5000;  // loops over whole matrices are fast as they are
constexpr int kMostAlgebraSteps = 64;

bool is_small(const Value* value) {
  return value->type.rank > 0 && value->type.kind != Kind::Tape && has_constant_shape(value) &&
         likely_size(value) > 0 && likely_size(value) <= kMostElements;
}

bool is_in_parallel_map(const Stmt& stmt) {
  const Stmt* loop = enclosing_loop(stmt.parent);
  return loop != nullptr &&
         ((loop->op == Op::Map && MapOp(*loop).trip_count()->range.high > 1) || is_in_parallel_map(*loop));
}

bool is_short_loop_over(const Stmt& stmt, int rank) {
  return stmt.op == Op::Loop && LoopOp(stmt).trip_count()->range.high <= kMostAlgebraSteps &&
         std::ranges::any_of(stmt.results, [&](const Value* result) {
           return result->is_real() && result->type.rank == rank && is_small(result);
         });
}

// Whether each step sums over more of a small vector than the last, as in a triangular solve.
bool is_substitution(const Stmt& stmt) {
  return is_short_loop_over(stmt, 1) && std::ranges::any_of(stmt.body().stmts, [&](const Stmt* inner) {
           return inner->op == Op::Map && MapOp(*inner).trip_count() == LoopOp(stmt).index();
         });
}

// A loop that updates a small matrix counts at any depth, since the matrix is the row's own. A solve may be
// with one of several shared matrices, and then the map over those had better stay.
bool holds_small_algebra(const Stmt& map) {
  bool found = false;
  walk(map.body(), [&](const Stmt& stmt) {
    found |= is_short_loop_over(stmt, 2) || (enclosing_loop(stmt.parent) == &map && is_substitution(stmt));
  });
  return found;
}

// What unrolling makes of a block.
struct Unrolled {
  double size = 0;
  bool is_whole = true;  // no loop that fills a small array stays
};

struct Limits {
  double iterations;
  double size;  // of one loop
  // A loop whose count varies is taken at its mean, as in a triangle. If it is long it stays, and is whole.
  bool is_algebra = false;
};

// Chooses from the inside out.
Unrolled choose_loops(const Block& block, const Limits& limits, std::unordered_set<const Stmt*>& chosen) {
  Unrolled all;
  for (const Stmt* stmt : block.stmts) {
    if (!can_run(*stmt, Executor::Gpu) || stmt->op == Op::Push || stmt->op == Op::Pop)
      return {HUGE_VAL, false};
    Unrolled inner;
    for (const Block* nested : stmt->blocks) {
      const Unrolled part = choose_loops(*nested, limits, chosen);
      inner = {inner.size + part.size, inner.is_whole && part.is_whole};
    }
    if (const auto loop = as<CountedOp>(stmt)) {
      const auto most = static_cast<double>(loop->trip_count()->range.high);
      const bool varies = limits.is_algebra && !loop->trip_count()->is_constant();
      const double count = varies ? (most + 1) / 2 : most;
      if (inner.is_whole && most <= limits.iterations && count * inner.size <= limits.size) {
        chosen.insert(stmt);
        inner.size *= count;
      } else if (!(varies && most > limits.iterations) && std::ranges::any_of(stmt->results, is_small)) {
        inner.is_whole = false;
      }
    }
    all = {all.size + 1 + inner.size, all.is_whole && inner.is_whole};
  }
  return all;
}

// Whether each of its matrices is, along the last two axes.
bool is_symmetric(const Tensor& tensor) {
  if (tensor.dims.size() < 2 || tensor.dims.back() != tensor.dims.end()[-2]) return false;
  const size_t n = tensor.dims.back();
  const auto bits = [&](size_t at) { return std::bit_cast<uint64_t>(tensor.at(at)); };
  for (size_t start = 0; start < tensor.size(); start += n * n) {
    for (size_t i = 0; i < n; ++i) {
      for (size_t j = 0; j < i; ++j) {
        if (bits(start + (i * n) + j) != bits(start + (j * n) + i)) return false;
      }
    }
  }
  return true;
}

// The indexes of each element, in row-major order.
std::vector<Values> all_indexes(Builder& b, const Values& shape) {
  std::vector<Values> all(1);
  for (const Value* size : shape) {
    std::vector<Values> longer;
    for (const Values& front : all) {
      for (int k = 0; k < *size->as_int(); ++k) longer.push_back(concat(front, {b.integer(k)}));
    }
    all = std::move(longer);
  }
  return all;
}

// Each small array is also built as an array, for what cannot take its elements. Mostly that is dead code.
class Scalariser : public Rewriter {
 public:
  enum class Where : uint8_t { Whiles, Rows, LongLoops };
  explicit Scalariser(Where where) : where_(where) {}

 private:
  void rewrite(const Stmt& stmt) override {
    if (is_inside_) return inside(stmt);
    unrolled_.clear();
    if (!plan(stmt)) return copy(stmt);
    changed = is_inside_ = true;
    inside(stmt);
    is_inside_ = false;
    elements_.clear();
  }

  bool plan(const Stmt& stmt) {
    if (where_ == Where::Whiles) return plan_while(stmt);
    if (where_ == Where::LongLoops) return is_long_and_alone(stmt) && plan_whole_body(stmt);
    return stmt.op == Op::Map && frequency(&stmt.body(), nullptr) >= kFewestRows &&
           holds_small_algebra(stmt) && plan_whole_body(stmt);
  }

  bool plan_while(const Stmt& stmt) {
    if (stmt.op != Op::While || std::ranges::none_of(stmt.results, is_small)) return false;
    // A `while` that runs alone has only its own longer maps to fill the lanes with.
    const bool is_alone = !is_in_parallel_map(stmt);
    const Unrolled unrolled =
        choose_loops(stmt.body(), {is_alone ? kMostAlone : kMostIterations, kLongestUnrolled}, unrolled_);
    if (unrolled.size > kLongestWhile || (is_alone && !unrolled.is_whole)) return false;
    most_unpacked_ = unrolled.is_whole ? kMostElements : kMostBesideLoop;
    builder().speculates = true;
    return true;
  }

  bool plan_whole_body(const Stmt& stmt) {
    if (holds_solver(stmt) || is_in_while(*stmt.parent)) return false;
    const Unrolled unrolled = choose_loops(stmt.body(), {kMostInRow, kLongestRow, true}, unrolled_);
    most_unpacked_ = kMostBesideLoop;
    const bool has_triangle = std::ranges::any_of(
        unrolled_, [](const Stmt* loop) { return !CountedOp(*loop).trip_count()->is_constant(); });
    return unrolled.is_whole && unrolled.size <= (has_triangle ? kLongestRow : kLongestRowOfSquares);
  }

  void inside(const Stmt& stmt) {
    const Values operands = get(stmt.operands);
    if (const Value* count = unrolled_.contains(&stmt) ? CountedOp(stmt, operands).trip_count() : nullptr;
        count != nullptr && count->is_constant()) {
      if (stmt.op == Op::Loop) return unroll_loop(LoopOp(stmt, operands));
      if (std::ranges::all_of(stmt.results, [&](const Value* old) { return is_small_now(old); }))
        return unroll_map(stmt, *count->as_int());
    }
    switch (stmt.op) {
      case Op::If: return pass_through_if(stmt);
      case Op::Loop:
      case Op::While: return pass_through_loop(stmt, operands);
      case Op::Index: {
        const IndexOp read(stmt, operands);
        return bind(stmt.result(), element(read.array(), read.indexes()));
      }
      case Op::Update: return update(UpdateOp(stmt, operands));
      case Op::Abs:
      case Op::Mul: return magnitude(stmt, operands);
      case Op::CustomDerivative: return pass_through_detach(stmt);
      case Op::NewAcc: return open(stmt);
      case Op::AddTo: return add(AddToOp(stmt, operands));
      case Op::Freeze: return freeze(FreezeOp(stmt, operands));
      default: return copy(stmt);
    }
  }

  // Unrolling may have settled a size, such as that of what is left of a column.
  bool is_small_now(const Value* old) const {
    if (where_ != Where::Rows || old->type.rank != 1) return is_small(old);
    const int length = get(old->shape[0])->as_int().value_or(0);
    return length > 0 && length <= kMostElements;
  }

  // A distance is the same both ways, and so is what follows from it.
  void magnitude(const Stmt& stmt, const Values& operands) {
    const Value* difference = operands.front();
    if (where_ != Where::Rows || difference != operands.back() || !difference->is(Op::Sub)) return copy(stmt);
    Values ends = difference->def->operands;
    std::ranges::sort(ends, {}, &Value::id);
    bind(stmt.result(), builder().apply(stmt.op, Values(operands.size(), builder().sub(ends[0], ends[1]))));
  }

  // What has been added to a small acc, in its own block and at constant indexes.
  struct Sums {
    Values elements;
    bool has_others = false;  // then the acc itself is needed
  };

  void open(const Stmt& stmt) {
    copy(stmt);
    Value* acc = get(stmt.result());
    if (acc->type.rank > 0 && !is_small(acc)) return;
    sums_[acc] = {Values(static_cast<size_t>(likely_size(acc)), builder().zero(acc->type.scalar))};
  }

  void add(const AddToOp& addition) {
    Value* acc = addition.acc();
    const auto found = sums_.find(acc);
    if (found == sums_.end()) return copy(addition.stmt());
    const std::optional<size_t> offset = offset_in(acc, addition.indexes());
    if (!offset || builder().current() != acc->block) {
      found->second.has_others = true;
      return copy(addition.stmt());
    }
    Value*& sum = found->second.elements[*offset];
    sum = builder().add(sum, addition.value());
  }

  void freeze(const FreezeOp& end) {
    Builder& b = builder();
    Value* acc = end.acc();
    const auto found = sums_.extract(acc);
    if (!found) return copy(end.stmt());
    auto [elements, has_others] = found.mapped();
    const std::vector<Values> places = all_indexes(b, acc->shape);
    for (size_t k = 0; k < places.size(); ++k) {
      if (has_others) {
        b.add_to(acc, places[k], elements[k]);
      } else {
        elements[k] = b.add(element(NewAccOp(*acc->def).start(), places[k]), elements[k]);
      }
    }
    if (has_others) return copy(end.stmt());
    bind(end.stmt().result(), acc->type.rank == 0 ? elements[0] : array_from(elements, acc->shape));
  }

  void pass_through_detach(const Stmt& stmt) {
    Value* array = get(CustomDerivativeOp(stmt).value());
    if (!is_small(array)) return copy(stmt);
    Values all = elements_of(array, array->shape);
    for (Value*& value : all) value = builder().detach(value);
    bind(stmt.result(), array_from(all, array->shape));
  }

  static std::optional<size_t> offset_in(const Value* array, const Values& at) {
    size_t offset = 0;
    for (size_t k = 0; k < at.size(); ++k) {
      const int size = *array->shape[k]->as_int(), index = at[k]->as_int().value_or(-1);
      if (index < 0 || index >= size) return std::nullopt;
      offset = (offset * size) + index;
    }
    return offset;
  }

  // Reading one triangle of a table of distances lets the two halves of a covariance share their work.
  bool is_mirrored(const Value* array, const Values& at) {
    if (where_ != Where::Rows || !array->is(Op::Data) || at.size() < 2) return false;
    const std::optional<int> row = at.end()[-2]->as_int(), column = at.back()->as_int();
    if (!row || !column || *column <= *row) return false;
    const auto [known, is_new] = symmetric_.try_emplace(array->def->data.get());
    if (is_new) known->second = is_symmetric(*known->first);
    return known->second;
  }

  Value* element(Value* array, Values at) {
    if (is_mirrored(array, at)) std::swap(at.end()[-2], at.back());
    const auto found = elements_.find(array);
    const std::optional<size_t> offset = found != elements_.end() ? offset_in(array, at) : std::nullopt;
    return offset ? found->second[*offset] : builder().index(array, at);
  }

  Values elements_of(Value* value, const Values& shape) {
    Values all;
    for (const Values& at : all_indexes(builder(), shape)) all.push_back(element(value, at));
    return all;
  }

  Value* array_from(const Values& elements, const Values& shape) {
    Builder& b = builder();
    Value* array = shape.size() == 1 ? b.pack(elements) : b.fill(b.zero(elements[0]->type.scalar), shape);
    if (shape.size() == 1) return array;
    auto next = elements.begin();
    for (const Values& at : all_indexes(b, shape)) array = b.update(array, at, *next++);
    elements_[array] = elements;
    return array;
  }

  void update(const UpdateOp& write) {
    copy(write.stmt());
    Value* array = write.array();
    const std::optional<size_t> offset = is_small(array) ? offset_in(array, write.indexes()) : std::nullopt;
    if (!offset) return;
    Values all = elements_of(array, array->shape);
    all[*offset] = write.value();
    elements_[get(write.stmt().result())] = std::move(all);
  }

  void unroll_map(const Stmt& map, int count) {
    std::vector<Values> elements(map.results.size());
    for (int i = 0; i < count; ++i) {
      const Values row = rewrite_block(map.body(), {builder().integer(i)});
      for (size_t k = 0; k < row.size(); ++k)
        elements[k] =
            concat(std::move(elements[k]), elements_of(row[k], get(slice(map.results[k]->shape, 1))));
    }
    for (const Value* result : map.results)
      bind(result, array_from(elements[result->position], get(result->shape)));
  }

  void unroll_loop(const LoopOp& loop) {
    Values carries = loop.starts();
    for (int i = 0; i < *loop.trip_count()->as_int(); ++i)
      carries = rewrite_block(loop.body(), concat({builder().integer(i)}, carries));
    bind(loop.stmt().results, carries);
  }

  void pass_through_if(const Stmt& stmt) {
    const IfOp old(stmt);
    if (const auto truth = builder().truth(get(old.condition())))
      return bind(stmt.results, rewrite_block(*truth ? old.then_block() : old.else_block()));
    const auto side = [&](const Block& block) { return unpacked(stmt, rewrite_block(block)); };
    bind(stmt.results, packed(stmt, rewrite_if(stmt, side)));
  }

  // For a loop or while that stays.
  void pass_through_loop(const Stmt& stmt, const Values& operands) {
    Builder& b = builder();
    const auto run = [&](const Values& args) { return unpacked(stmt, rewrite_block(stmt.body(), args)); };
    Value* control = ControlOp(stmt, operands).control();
    const Values starts = unpacked(stmt, CarryingOp(stmt, operands).starts());
    Values results;
    if (stmt.op == Op::Loop) {
      results = b.loop(control, starts, [&](Value* i, const Values& carries) {
        return run(concat({i}, packed(stmt, carries)));
      });
    } else {
      results = b.repeat(control, starts, [&](const Values& carries) { return run(packed(stmt, carries)); });
    }
    bind(stmt.results, packed(stmt, results));
  }

  bool is_unpacked(const Value* value) const {
    return is_small(value) && likely_size(value) <= most_unpacked_;
  }

  // The values end with one for each of the statement's results.
  Values unpacked(const Stmt& stmt, const Values& values) {
    Values flat = slice(values, 0, static_cast<int>(stmt.results.size()));
    const size_t skipped = flat.size();
    for (const Value* like : stmt.results) {
      Value* value = values[skipped + like->position];
      flat =
          concat(std::move(flat), is_unpacked(like) ? elements_of(value, get(like->shape)) : Values{value});
    }
    return flat;
  }

  Values packed(const Stmt& stmt, const Values& flat) {
    Values values;
    auto next = flat.begin();
    for (const Value* like : stmt.results) {
      const int count = is_unpacked(like) ? static_cast<int>(likely_size(like)) : 1;
      values.push_back(is_unpacked(like) ? array_from({next, next + count}, get(like->shape)) : *next);
      next += count;
    }
    return values;
  }

  Where where_;
  bool is_inside_ = false;
  std::unordered_set<const Stmt*> unrolled_;
  double most_unpacked_ = 0;
  std::unordered_map<const Value*, Values> elements_;  // of the new program's arrays
  std::unordered_map<const Value*, Sums> sums_;        // and of its open accs
  std::unordered_map<const Tensor*, bool> symmetric_;
};

}  // namespace

std::optional<Program> scalarise_small_arrays(const Program& program) {
  return Scalariser(Scalariser::Where::Whiles).try_run(program);
}

std::optional<Program> scalarise_algebra_of_rows(const Program& program) {
  return Scalariser(Scalariser::Where::Rows).try_run(program);
}

std::optional<Program> scalarise_long_loops(const Program& program) {
  return Scalariser(Scalariser::Where::LongLoops).try_run(program);
}

}  // namespace stanpede::passes
