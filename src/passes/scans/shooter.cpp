#include "passes/scans/shooter.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "passes/rewriter.hpp"
#include "passes/scans/affine_scan.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

// The last round only gives the Jacobians at the starts that were found in sequence.
constexpr int kMostRounds = 13;
constexpr int kMostAffineRounds = 4;

// A mismatch is rounding if it is within this many times what rounding can do in a chunk.
constexpr double kTolerance = 16;

constexpr int kLargestStateInGroup = 8;

// So many short steps at a time let their loads overlap.
constexpr int kStepsAtOnce = 8;

}  // namespace

Shooter::Shooter(Builder& b, Chunks chunks, Values start, Step step)
    : b_(b),
      chunks_(chunks),
      size_(static_cast<int>(start.size())),
      start_(std::move(start)),
      step_(std::move(step)) {}

Value* Shooter::step_number(Value* chunk, Value* i) { return flat_index(b_, chunk, i, chunks_.length); }

Values Shooter::run(Value* chunk, const Values& from) {
  return b_.loop(b_.integer(chunks_.length), from, [&](Value* i, const Values& state) {
    return slice(step_(step_number(chunk, i), state), 0, size_);
  });
}

Trajectory Shooter::scan_once(Value* ends, const Jacobian& jacobian) {
  const auto end = [&](Value* chunk, Value* row) { return element(ends, chunk, row); };
  const Compositions blocks = compose_blocks(b_, {chunks_.count - 1, size_, jacobian, end});
  Value* starts = block_starts(b_, blocks.ends);
  Value* last = b_.integer(chunks_.count - 2);
  Value* zero = b_.integer(0);
  Value* holds = is_finite(b_.add(end(last, zero), product_at(b_, blocks.products, starts, last, zero)));
  const Guesses guesses{in_sequence(b_.negate(holds), ends), blocks.products, starts, holds};
  return replay([&](Value* chunk) { return start_of(guesses, chunk); });
}

Shots Shooter::iterate(Value* ends, const std::function<Shots(const Starts&)>& shoot,
                       const std::function<Jacobian(const Shots&)>& jacobian_of, Linearity linearity) {
  const int most_rounds = linearity == Linearity::Affine ? kMostAffineRounds : kMostRounds;
  const auto zeros = [&](const Values& dims) { return b_.fill(b_.real(0), dims); };
  const auto results_of = [](const Shots& shots) {
    return concat({shots.starts, shots.jacobians}, shots.records);
  };
  Values firsts = {b_.integer(0), finite_ends(ends), zeros(dims_of_products(b_, chunks_.count - 1, size_)),
                   zeros(dims_of_block_starts(b_, chunks_.count - 1, size_)), b_.boolean(false)};
  // This shot is built only for the shapes of its results, and is then dead.
  for (Value* result : results_of(shoot([&](Value*) { return start_; })))
    firsts.push_back(zeros(b_.dims(result)));
  const Values lasts = b_.repeat(b_.boolean(true), firsts, [&](const Values& carries) {
    Value* round = b_.add(carries[0], b_.integer(1));
    const Guesses guesses{carries[1], carries[2], carries[3], carries[4]};
    const Shots shots = shoot([&](Value* chunk) { return start_of(guesses, chunk); });
    const Jacobian jacobian = jacobian_of(shots);
    Value* goes_on = b_.both(any_mismatch(shots, jacobian), b_.lt(round, b_.integer(most_rounds)));
    const Guesses better = improve(shots, jacobian, goes_on, guesses);
    Value* gives_up = b_.both(goes_on, b_.eq(round, b_.integer(most_rounds - 1)));
    return concat({goes_on, round, in_sequence(gives_up, better.ends), better.products, better.block_starts,
                   b_.negate(gives_up)},
                  results_of(shots));
  });
  return {.starts = lasts[5], .jacobians = lasts[6], .records = slice(lasts, 7)};
}

Value* Shooter::element(Value* rows, Value* chunk, Value* row) {
  return b_.index(rows, indexes_in(rows, chunk, row));
}

Values Shooter::indexes_in(Value* rows, Value* chunk, Value* row) {
  return rows->type.rank == 1 ? Values{flat_index(b_, chunk, row, size_)} : Values{chunk, row};
}

Values Shooter::row_of(Value* rows, Value* chunk) {
  Values row;
  for (int k = 0; k < size_; ++k) row.push_back(element(rows, chunk, b_.integer(k)));
  return row;
}

Value* Shooter::component(const Values& values, Value* k) {
  Value* chosen = values.back();
  for (int other = size_ - 2; other >= 0; --other)
    chosen = b_.select(b_.eq(k, b_.integer(other)), values[other], chosen);
  return chosen;
}

Value* Shooter::abs(Value* x) { return b_.apply(Op::Abs, {x}); }

Value* Shooter::is_finite(Value* x) {
  return b_.lt(abs(x), b_.real(std::numeric_limits<double>::infinity()));
}

Values Shooter::start_of(const Guesses& guesses, Value* chunk) {
  Value* before = b_.apply(Op::Max, {b_.sub(chunk, b_.integer(1)), b_.integer(0)});
  Value* guess = b_.tabulate({b_.integer(size_)}, [&](const Values& row) {
    Value* end = element(guesses.ends, before, row[0]);
    Value* corrected = b_.add(end, product_at(b_, guesses.products, guesses.block_starts, before, row[0]));
    return b_.select(b_.both(guesses.are_corrected, is_finite(corrected)), corrected, end);
  });
  Values start;
  for (int k = 0; k < size_; ++k)
    start.push_back(b_.select(b_.eq(chunk, b_.integer(0)), start_[k], b_.index(guess, {b_.integer(k)})));
  return start;
}

// Equal infinities match.
Value* Shooter::mismatch(const Shots& shots, Value* chunk, Value* row) {
  Value* end = element(shots.ends, chunk, row);
  Value* next = element(shots.starts, b_.add(chunk, b_.integer(1)), row);
  return b_.select(b_.eq(end, next), b_.real(0), b_.sub(end, next));
}

// Rounding comes from a chunk's last step, and from earlier ones as far as the Jacobian hands it on. That
// counts only up to the growth of a double sum, or chaos would excuse any mismatch.
Value* Shooter::any_mismatch(const Shots& shots, const Jacobian& jacobian) {
  const double tolerance = kTolerance * std::sqrt(chunks_.length) * std::numeric_limits<double>::epsilon();
  Value* most_growth = b_.real(4.0 * chunks_.length);
  const auto or_zero = [&](Value* x) { return b_.select(is_finite(x), x, b_.real(0)); };
  Value* count = b_.new_acc(b_.integer(0));
  map_pairs(b_, chunks_.count - 1, size_, [&](Value* chunk, Value* row) {
    Value* inherited = b_.sum(shots.ends->type.scalar, {b_.integer(size_)}, [&](const Values& column) {
      Value* growth = abs(jacobian(chunk, row, column[0]));
      growth = b_.select(b_.lt(most_growth, growth), most_growth, growth);
      return or_zero(b_.mul(growth, abs(element(shots.starts, chunk, column[0]))));
    });
    Value* scale = b_.add(inherited, or_zero(element(shots.magnitudes, chunk, row)));
    Value* matches = b_.le(abs(mismatch(shots, chunk, row)), b_.mul(scale, b_.real(tolerance)));
    b_.add_to(count, {}, b_.select(matches, b_.integer(0), b_.integer(1)));
    return Values{};
  });
  return b_.lt(b_.integer(0), b_.freeze(count));
}

// An end that is not finite would spoil its successors for ever, so the first state stands in for it.
Value* Shooter::finite_ends(Value* ends) {
  return b_.map(b_.integer(chunks_.count - 1), [&](Value* chunk) {
    Values row = row_of(ends, chunk);
    for (int k = 0; k < size_; ++k) row[k] = b_.select(is_finite(row[k]), row[k], start_[k]);
    return Values{b_.pack(row)};
  })[0];
}

Guesses Shooter::improve(const Shots& shots, const Jacobian& jacobian, Value* is_needed, const Guesses& old) {
  Value* ends = finite_ends(shots.ends);
  const auto offset = [&](Value* chunk, Value* row) { return mismatch(shots, chunk, row); };
  const Compositions blocks = compose_blocks(b_, {chunks_.count - 1, size_, jacobian, offset});
  const auto scan = [&] { return Values{block_starts(b_, blocks.ends)}; };
  // A branch cannot skip so much work that it needs kernels of its own.
  if (size_ > kLargestStateInGroup) return {ends, blocks.products, scan()[0]};
  Value* remembers = remembers_start(b_, blocks.ends);
  const Values starts = b_.branch(
      is_needed,
      [&] {
        return b_.branch(remembers, scan,
                         [&] { return Values{block_starts_without_memory(b_, blocks.ends)}; });
      },
      [&] { return Values{old.block_starts}; });
  return {ends, blocks.products, starts[0]};
}

// If it is needed, overwrites the ends with the plain loop's. Each step writes its chunk's end, and the last
// write stands. As a `while`, this is not taken for a long sequence that belongs on the host.
Value* Shooter::in_sequence(Value* is_needed, Value* ends) {
  Value* last = b_.integer(((chunks_.count - 1) * chunks_.length) - 1);
  const auto advance = [&](Value* t, Values carries) {
    Value* within = b_.apply(Op::Min, {b_.apply(Op::Max, {t, b_.integer(0)}), last});
    Value* chunk = b_.div(within, b_.integer(chunks_.length));
    const Values next = step_(within, slice(carries, 1));
    for (int k = 0; k < size_; ++k) {
      carries[k + 1] = b_.select(b_.le(t, last), next[k], carries[k + 1]);
      carries[0] = b_.update(carries[0], indexes_in(ends, chunk, b_.integer(k)), carries[k + 1]);
    }
    return carries;
  };
  Value* stride = b_.integer(size_ <= 2 ? kStepsAtOnce : 1);
  return b_.repeat(is_needed, concat({b_.integer(0), ends}, start_), [&](const Values& carries) {
    const Values after = b_.loop(stride, slice(carries, 1), [&](Value* i, const Values& old) {
      return advance(b_.add(carries[0], i), old);
    });
    Value* next = b_.add(carries[0], stride);
    return concat({b_.le(next, last), next}, after);
  })[1];
}

Trajectory Shooter::replay(const Starts& start_of) {
  Value* length = b_.integer(chunks_.length);
  const Values stacks = b_.map(b_.integer(chunks_.count), [&](Value* chunk) {
    const Values blanks(size_, b_.fill(b_.real(0), {length}));
    return b_.loop(length, concat(start_of(chunk), blanks), [&](Value* i, const Values& carries) {
      Values next = step_(step_number(chunk, i), slice(carries, 0, size_));
      for (size_t k = size_; k < next.size(); ++k) next[k] = b_.update(carries[k], {i}, next[k]);
      return next;
    });
  });
  return {chunks_, size_, slice(stacks, size_)};
}

}  // namespace stanpede::passes
