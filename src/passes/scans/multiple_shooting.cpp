#include "passes/scans/multiple_shooting.hpp"

#include <algorithm>
#include <cmath>

#include "passes/ad/forward_mode.hpp"
#include "passes/rewriter.hpp"
#include "passes/scans/affine_scan.hpp"
#include "passes/scans/shooter.hpp"
#include "support/arithmetic.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

// Three levels of the affine scan, and enough threads for a large card.
constexpr int kMostChunks = 4096;
constexpr int kFewestChunks = 128;
constexpr int kShortestChunk = 8;
// So many steps of plain arithmetic take less time than a round, and most filters forget their start in them.
constexpr int kRunUp = 96;

bool is_mostly_special_functions(const Block& step, int size) {
  return 2 * std::ranges::count_if(step.stmts, is_transcendental, &Stmt::op) >= size;
}

// Each column of a Jacobian has a thread of its own, which repeats the step itself. That is wasteful if the
// step is mostly special functions, whose derivatives are cheap. Those outside its branches can be shared.
bool shares_columns(const Block& step, int size) {
  constexpr int kMostColumns = 6;
  return size <= kMostColumns && is_mostly_special_functions(step, size);
}

Value* jacobian_at(Builder& b, Value* jacobians, Value* chunk, Value* row, Value* column) {
  if (jacobians->type.rank == 3) return b.index(jacobians, {chunk, column, row});
  return b.index(jacobians, {flat_index(b, chunk, column, *b.dim(jacobians, 1)->as_int()), row});
}

class RecurrenceSolver {
 public:
  RecurrenceSolver(Builder& b, const Recurrence& recurrence, Chunks chunks)
      : b_(b),
        recurrence_(recurrence),
        chunks_(chunks),
        size_(static_cast<int>(recurrence.start.size())),
        extras_(static_cast<int>(recurrence.step.yields.size()) - size_),
        shooter_(b, chunks, recurrence.start, [this](Value* t, const Values& state) {
          const Values next = part(step(t, state, Values(size_)).first, 0);
          return concat(next, next);
        }) {}

  Solution solve() {
    const auto jacobian_of = [&](const Shots& shots) -> Shooter::Jacobian {
      return [this, array = shots.jacobians](Value* chunk, Value* row, Value* column) {
        return jacobian_at(b_, array, chunk, row, column);
      };
    };
    if (!recurrence_.is_affine || size_ > 1) {
      const Shots last = shooter_.iterate(
          first_ends(), [&](const Shooter::Starts& start_of) { return shoot(start_of); }, jacobian_of,
          recurrence_.is_affine ? Linearity::Affine : Linearity::Nonlinear);
      const auto first_extra = last.records.end() - extras_;
      Solution solution{{chunks_, size_, {last.records.begin(), first_extra}}, last.jacobians};
      for (Value* record : std::span(first_extra, last.records.end()))
        solution.extras.emplace_back(chunks_, is_shot_whole() ? 1 : size_, Values{record});
      return solution;
    }
    const Shots shots = shoot([&](Value* chunk) {
      return Values{b_.select(b_.eq(chunk, b_.integer(0)), recurrence_.start[0], b_.real(0))};
    });
    return {shooter_.scan_once(shots.ends, jacobian_of(shots)), shots.jacobians};
  }

 private:
  struct Shot {
    Values end;
    Values magnitudes;
    Values columns;  // each a vector
    Values records;  // for each column, that component of the state after each step; then the extras
  };

  bool is_shot_whole() const { return size_ > 1 && shares_columns(recurrence_.step, size_); }

  // Most recurrences forget their start. So a chunk's end is first guessed by a plain run up to it, from the
  // loop's own start.
  Value* first_ends() {
    const int length =
        std::max(chunks_.length, is_mostly_special_functions(recurrence_.step, size_) ? 0 : kRunUp);
    return b_.map(b_.integer(chunks_.count - 1), [&](Value* chunk) {
      const Values end = b_.loop(b_.integer(length), recurrence_.start, [&](Value* i, const Values& state) {
        Value* t = b_.add(shooter_.step_number(chunk, i), b_.integer(chunks_.length - length));
        Values next = part(step(b_.apply(Op::Max, {t, b_.integer(0)}), state, Values(size_)).first, 0);
        for (int k = 0; k < size_; ++k) next[k] = b_.select(b_.lt(t, b_.integer(0)), state[k], next[k]);
        return next;
      });
      return Values{b_.pack(end)};
    })[0];
  }

  // Past the end, the last step is repeated.
  Values args_of(Value* t, const Values& state) {
    return concat({b_.apply(Op::Min, {t, b_.integer(recurrence_.steps - 1)})}, state);
  }

  std::pair<Values, Values> step(Value* t, const Values& state, const Values& tangents) {
    return ForwardMode::values_and_tangents(recurrence_.step, b_, args_of(t, state),
                                            concat({nullptr}, tangents));
  }

  Values part(const Values& values, size_t k) const {
    return {values.begin() + (k * size_), values.begin() + ((k + 1) * size_)};
  }

  // The loop carries the state before the last step, the state, its tangent along each column, and the
  // records.
  Shot shoot_chunk(Value* chunk, const Values& start, const Values& columns) {
    Values carries = concat(start, start);
    for (Value* column : columns) {
      for (int k = 0; k < size_; ++k)
        carries.push_back(b_.select(b_.eq(column, b_.integer(k)), b_.real(1), b_.real(0)));
    }
    const size_t first_record = carries.size();
    carries.resize(first_record + columns.size() + extras_,
                   b_.fill(b_.real(0), {b_.integer(chunks_.length)}));
    carries = b_.loop(b_.integer(chunks_.length), carries, [&](Value* i, const Values& old) {
      Values yields = part(old, 1);
      Values extras;
      for (size_t k = 0; k < columns.size(); ++k) {
        const auto [next, tangents] = step(shooter_.step_number(chunk, i), part(old, 1), part(old, k + 2));
        yields = concat(k == 0 ? concat(yields, part(next, 0)) : yields, part(tangents, 0));
        if (k == 0) extras = slice(next, size_);
      }
      for (size_t k = 0; k < columns.size(); ++k)
        yields.push_back(
            b_.update(old[first_record + k], {i}, shooter_.component(part(yields, 1), columns[k])));
      for (Value* extra : extras) yields.push_back(b_.update(old[yields.size()], {i}, extra));
      return yields;
    });
    Value* last_step = shooter_.step_number(chunk, b_.integer(chunks_.length - 1));
    Shot shot{
        part(carries, 1),
        part(ForwardMode::rounded_magnitudes(recurrence_.step, b_, args_of(last_step, part(carries, 0))), 0)};
    for (size_t k = 0; k < columns.size(); ++k) shot.columns.push_back(b_.pack(part(carries, k + 2)));
    shot.records = slice(carries, static_cast<int>(first_record));
    return shot;
  }

  Shots shoot(const Shooter::Starts& start_of) {
    const Values stacks = is_shot_whole() ? shoot_whole(start_of) : shoot_columns(start_of);
    return {stacks[0], stacks[1], stacks[2], stacks[3], slice(stacks, 4)};
  }

  // A column's thread also gives one row of the rest.
  Values shoot_columns(const Shooter::Starts& start_of) {
    return map_pairs(b_, chunks_.count, size_, [&](Value* chunk, Value* column) {
      const Values start = start_of(chunk);
      const Shot shot = shoot_chunk(chunk, start, {column});
      return concat({shooter_.component(start, column), shooter_.component(shot.end, column),
                     shooter_.component(shot.magnitudes, column), shot.columns[0]},
                    shot.records);
    });
  }

  Values shoot_whole(const Shooter::Starts& start_of) {
    Value* size = b_.integer(size_);
    Values columns;
    for (int k = 0; k < size_; ++k) columns.push_back(b_.integer(k));
    return b_.map(b_.integer(chunks_.count), [&](Value* chunk) {
      const Values start = start_of(chunk);
      const Shot shot = shoot_chunk(chunk, start, columns);
      Value* jacobian = b_.fill(b_.real(0), {size, size});
      for (int k = 0; k < size_; ++k) {
        for (Value* row : columns)
          jacobian = b_.update(jacobian, {columns[k], row}, b_.index(shot.columns[k], {row}));
      }
      return concat({b_.pack(start), b_.pack(shot.end), b_.pack(shot.magnitudes), jacobian}, shot.records);
    });
  }

  Builder& b_;
  const Recurrence& recurrence_;
  Chunks chunks_;
  int size_;
  int extras_;
  Shooter shooter_;
};

}  // namespace

// An odd length keeps neighbouring threads apart in the caches.
Chunks Chunks::of(int steps, double copies) {
  const int64_t most = std::max<int64_t>(kFewestChunks, std::llround(kMostChunks / std::max(copies, 1.0)));
  const int length = std::max(kShortestChunk, static_cast<int>(divide_up(steps, most))) | 1;
  return {static_cast<int>(divide_up(steps, length)), length};
}

Chunks Chunks::for_cpu(int steps) { return of(steps, kMostChunks); }

Value* Trajectory::at(Builder& b, Value* step, size_t component) const {
  Value* length = b.integer(chunks_.length);
  Value* chunk = b.div(step, length);
  Value* place = b.apply(Op::Rem, {step, length});
  if (records_.size() > 1) return b.index(records_[component], {chunk, place});
  return b.index(records_[0], {flat_index(b, chunk, b.integer(static_cast<int>(component)), size_), place});
}

Solution solve_recurrence(Builder& b, const Recurrence& recurrence, Chunks chunks) {
  return RecurrenceSolver(b, recurrence, chunks).solve();
}

Value* adjoint_position(Builder& b, Value* t, Chunks chunks) {
  return b.sub(b.integer((chunks.count * chunks.length) - 1), t);
}

Trajectory solve_adjoint(Builder& b, const AdjointStep& step, int steps, const Solution& solution,
                         Chunks chunks) {
  const int size = *b.dims(solution.jacobians).back()->as_int();
  const Values zeros(size, b.real(0));
  Shooter shooter(b, chunks, zeros, [&](Value* position, const Values& cotangents) {
    Value* t = adjoint_position(b, position, chunks);
    Values results = step(b.apply(Op::Min, {t, b.integer(steps - 1)}), cotangents);
    for (int k = 0; k < size; ++k) results[k] = b.select(b.lt(t, b.integer(steps)), results[k], zeros[k]);
    return results;
  });
  const Shooter::Jacobian jacobian = [&](Value* chunk, Value* row, Value* column) {
    Value* mirrored = b.sub(b.integer(chunks.count - 1), chunk);
    return jacobian_at(b, solution.jacobians, mirrored, /*row=*/column,
                       /*column=*/row);  // NOLINT(readability-suspicious-call-argument)
  };
  Value* from_zero = b.map(b.integer(chunks.count - 1), [&](Value* chunk) {
    const Values end = shooter.run(chunk, zeros);
    return size == 1 ? end : Values{b.pack(end)};
  })[0];
  if (size == 1) return shooter.scan_once(from_zero, jacobian);

  // Products of matrices may cancel, so the scan is refined. A chunk is affine, and need not run again.
  const auto shoot = [&](const Shooter::Starts& start_of) {
    const Values stacks = map_pairs(b, chunks.count, size, [&](Value* chunk, Value* row) {
      const Values start = start_of(chunk);
      Value* end = shooter.element(from_zero, b.apply(Op::Min, {chunk, b.integer(chunks.count - 2)}), row);
      Value* magnitude = b.apply(Op::Abs, {end});
      for (int k = 0; k < size; ++k) {
        Value* term = b.mul(jacobian(chunk, row, b.integer(k)), start[k]);
        term = b.select(b.eq(start[k], b.real(0)), b.real(0), term);
        end = b.add(end, term);
        magnitude = b.add(magnitude, b.apply(Op::Abs, {term}));
      }
      return Values{shooter.component(start, row), end, magnitude};
    });
    return Shots{stacks[0], stacks[1], stacks[2], solution.jacobians};
  };
  const Shots last =
      shooter.iterate(from_zero, shoot, [&](const Shots&) { return jacobian; }, Linearity::Affine);
  return shooter.replay([&](Value* chunk) { return shooter.row_of(last.starts, chunk); });
}

}  // namespace stanpede::passes
