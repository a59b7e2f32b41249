#include "passes/simplify/scalarise.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "analysis/arrays.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uses.hpp"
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

bool is_small(const Value* value) {
  return value->type.rank > 0 && value->type.kind != Kind::Tape && has_constant_shape(value) &&
         likely_size(value) > 0 && likely_size(value) <= kMostElements;
}

bool is_in_parallel_map(const Stmt& stmt) {
  const Stmt* loop = enclosing_loop(stmt.parent);
  return loop != nullptr &&
         ((loop->op == Op::Map && MapOp(*loop).trip_count()->range.high > 1) || is_in_parallel_map(*loop));
}

// What unrolling makes of a block.
struct Unrolled {
  double size = 0;
  bool is_whole = true;  // no loop that fills a small array stays
};

// Chooses from the inside out.
Unrolled choose_loops(const Block& block, double most_iterations, std::unordered_set<const Stmt*>& chosen) {
  Unrolled all;
  for (const Stmt* stmt : block.stmts) {
    if (!can_run(*stmt, Executor::Gpu) || stmt->op == Op::Push || stmt->op == Op::Pop)
      return {HUGE_VAL, false};
    Unrolled inner;
    for (const Block* nested : stmt->blocks) {
      const Unrolled part = choose_loops(*nested, most_iterations, chosen);
      inner = {inner.size + part.size, inner.is_whole && part.is_whole};
    }
    if (const auto loop = as<CountedOp>(stmt)) {
      const auto count = static_cast<double>(loop->trip_count()->range.high);
      if (inner.is_whole && count <= most_iterations && count * inner.size <= kLongestUnrolled) {
        chosen.insert(stmt);
        inner.size *= count;
      } else if (std::ranges::any_of(stmt->results, is_small)) {
        inner.is_whole = false;
      }
    }
    all = {all.size + 1 + inner.size, all.is_whole && inner.is_whole};
  }
  return all;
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
  void rewrite(const Stmt& stmt) override {
    if (is_inside_) return inside(stmt);
    if (stmt.op != Op::While || std::ranges::none_of(stmt.results, is_small)) return copy(stmt);
    // A `while` that runs alone has only its own longer maps to fill the lanes with.
    const bool is_alone = !is_in_parallel_map(stmt);
    const Unrolled unrolled = choose_loops(stmt.body(), is_alone ? kMostAlone : kMostIterations, unrolled_);
    if (unrolled.size > kLongestWhile || (is_alone && !unrolled.is_whole)) return copy(stmt);
    most_unpacked_ = unrolled.is_whole ? kMostElements : kMostBesideLoop;
    changed = is_inside_ = true;
    builder().speculates = true;
    inside(stmt);
    is_inside_ = false;
    elements_.clear();
  }

  void analyse(const Function& function) override { uses_ = Uses(function); }

  void inside(const Stmt& stmt) {
    const Values operands = get(stmt.operands);
    if (const Value* count = unrolled_.contains(&stmt) ? CountedOp(stmt, operands).trip_count() : nullptr;
        count != nullptr && count->is_constant()) {
      if (stmt.op == Op::Loop) return unroll_loop(LoopOp(stmt, operands));
      if (std::ranges::all_of(stmt.results, is_small)) return unroll_map(stmt, *count->as_int());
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
      // A plain sum's acc is bound to the total so far.
      case Op::NewAcc:
        return is_plain_sum(stmt.result()) ? bind(stmt.result(), NewAccOp(stmt, operands).start())
                                           : copy(stmt);
      case Op::AddTo: {
        const AddToOp addition(stmt, operands);
        if (!addition.acc()->type.is_scalar()) return copy(stmt);
        return bind(AddToOp(stmt).acc(), builder().add(addition.acc(), addition.value()));
      }
      case Op::Freeze: {
        Value* total = FreezeOp(stmt, operands).acc();
        return total->type.is_scalar() ? bind(stmt.result(), total) : copy(stmt);
      }
      default: return copy(stmt);
    }
  }

  // Whether only loops that will be unrolled lie between a scalar acc and its additions.
  bool is_plain_sum(const Value* acc) const {
    return acc->type.rank == 0 && std::ranges::all_of(uses_[acc], [&](const Use& use) {
             const Stmt* loop = use.block->owner;
             if (use.block == acc->block) return true;
             if (loop->op != Op::Map || loop->parent != acc->block || !loop->results.empty()) return false;
             const Value* count = MapOp(*loop).trip_count();
             const bool is_known = count->def == nullptr || count->def->id < acc->def->id;
             return is_known && get(count)->is_constant() && unrolled_.contains(loop);
           });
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

  Value* element(Value* array, const Values& at) {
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

  Uses uses_;
  bool is_inside_ = false;
  std::unordered_set<const Stmt*> unrolled_;
  double most_unpacked_ = 0;
  std::unordered_map<const Value*, Values> elements_;  // of the new program's arrays
};

}  // namespace

std::optional<Program> scalarise_small_arrays(const Program& program) {
  return Scalariser().try_run(program);
}

}  // namespace stanpede::passes
