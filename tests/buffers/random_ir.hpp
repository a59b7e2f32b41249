// Seeded value-form programs in which arrays are shared, overwritten, carried and yielded in every way.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "ir/builder.hpp"
#include "runtime/interpreter.hpp"

namespace stanpede::testing {

class RandomIr {
 public:
  static constexpr int kInputs = 21;

  static ir::Program make(int seed) {
    ir::Program program;
    RandomIr(program.add("main"), seed).write();
    return program;
  }

  static std::vector<double> input() {
    std::vector<double> reals;
    for (int k = 0; k < kInputs; ++k) reals.push_back(std::sin(1.7 * k + 0.3));
    return reals;
  }

 private:
  using Op = ir::Op;
  using Value = ir::Value;
  using Values = ir::Values;

  struct Pools {
    Values reals, ints, arrays, accs;
  };

  RandomIr(ir::Function& function, int seed) : b_(function), random_(seed) {}

  int below(int n) { return static_cast<int>(random_() % n); }
  // Recent values are likelier, which makes chains.
  Value* pick(const Values& pool) { return pool[std::max(below(pool.size()), below(pool.size()))]; }
  Value* real() { return pick(pools_.reals); }
  Value* array() { return pick(pools_.arrays); }
  Value* truth() {
    return below(2) == 0 ? b_.lt(real(), b_.real(0.123)) : b_.lt(index(b_.integer(5)), b_.integer(2));
  }

  Value* index(Value* size) {
    Value* chosen = pick(pools_.ints);
    return chosen->range.high < size->range.low ? chosen : b_.apply(Op::Rem, {chosen, size});
  }

  Values indexes(Value* array) {
    Values all;
    for (Value* size : b_.dims(array)) all.push_back(index(size));
    return all;
  }

  Value* fixed_size() { return b_.integer(std::array{1, 2, 5, 8, 19, 33}[below(6)]); }
  Value* size() { return below(3) == 0 ? b_.add(index(b_.integer(11)), b_.integer(1)) : fixed_size(); }

  // One of the same shape, or else the array itself.
  Value* like(Value* model) {
    if (model->type.is_scalar()) return real();
    for (int tries = 0; tries < 8; ++tries) {
      Value* other = array();
      if (b_.dims(other) == b_.dims(model)) return other;
    }
    return model;
  }

  void keep(const Values& values) {
    for (Value* value : values) (value->type.is_scalar() ? pools_.reals : pools_.arrays).push_back(value);
  }

  Values some_values() {
    Values values;
    for (int count = 1 + below(3); count > 0; --count) values.push_back(below(3) == 0 ? real() : array());
    return values;
  }

  Value* digest(Value* array) {
    return b_.sum(ir::Scalar::F64, b_.dims(array), [&](const Values& at) {
      return b_.mul(b_.index(array, at), b_.apply(Op::ToReal, {b_.add(at.back(), b_.integer(1))}));
    });
  }

  template <typename Yield>
  Values block(Value* i, const Values& carries, const Yield& yield) {
    Pools outer = pools_;
    ++depth_;
    if (i != nullptr) pools_.ints.insert(pools_.ints.end(), 3, i);
    keep(carries);
    for (int count = 2 + below(5); count > 0; --count) statement();
    Values yields = yield();
    --depth_;
    pools_ = outer;
    return yields;
  }

  Values alike(const Values& models) {
    Values values;
    for (Value* model : models) values.push_back(like(model));
    return values;
  }

  void map() {
    Value* width = fixed_size();
    auto yield = [&] {
      Value* row = b_.update(
          b_.tabulate({width}, [&](const Values& at) { return b_.add(real(), b_.apply(Op::ToReal, at)); }),
          {index(width)}, real());
      return below(3) == 0 ? Values{row, real(), row} : Values{real()};
    };
    // A long map takes two vectors at a time.
    bool is_long = depth_ == 0 && below(4) == 0;
    depth_ += is_long ? 1 : 0;
    Values results = b_.map(
        is_long ? b_.integer(515) : size(), [&](Value* i) { return block(i, {}, yield); },
        below(4) == 0 ? ir::Mapping::Serial : ir::Mapping::Lanes);
    depth_ -= is_long ? 1 : 0;
    keep(is_long ? Values{b_.apply(Op::Atan, {digest(results[0])})} : results);
  }

  void loop() {
    Values starts = some_values();
    keep(b_.loop(index(b_.integer(4)), starts, [&](Value* i, const Values& carries) {
      return block(i, carries, [&] { return alike(carries); });
    }));
  }

  void repeat() {
    Values starts = some_values();
    starts.push_back(b_.integer(0));
    Values results = b_.repeat(truth(), starts, [&](const Values& carries) {
      Values kept(carries.begin(), carries.end() - 1);
      return block(nullptr, kept, [&] {
        Values next = alike(kept);
        next.insert(next.begin(), b_.both(truth(), b_.lt(carries.back(), b_.integer(2))));
        next.push_back(b_.add(carries.back(), b_.integer(1)));
        return next;
      });
    });
    keep({results.begin(), results.end() - 1});
  }

  void branch() {
    Values models = some_values();
    bool ragged = below(6) == 0;
    auto side = [&] {
      return block(nullptr, {}, [&] {
        Values yields = alike(models);
        if (ragged) yields.push_back(b_.fill(real(), {size()}));
        return yields;
      });
    };
    keep(b_.branch(truth(), side, side));
  }

  void accumulate() {
    Value* acc = b_.new_acc(below(3) == 0 ? real() : array());
    pools_.accs.push_back(acc);
    map();
    pools_.accs.pop_back();
    keep({b_.freeze(acc)});
  }

  void record() {
    Value* model = below(2) == 0 ? real() : array();
    Value* tape = b_.emit(Op::NewTape, {}, {{ir::Scalar::F64, ir::Kind::Tape, model->type.rank}})->result();
    Value* n = size();
    b_.loop(n, {}, [&](Value* i, const Values&) {
      return block(i, {}, [&] {
        b_.emit(Op::Push, {tape, like(model)});
        return Values{};
      });
    });
    keep(b_.loop(n, {b_.real(0)}, [&](Value*, const Values& total) {
      Values operands = b_.dims(model);
      operands.insert(operands.begin(), tape);
      Value* popped = b_.emit(Op::Pop, operands, {model->type})->result();
      return Values{
          b_.add(b_.mul(total[0], b_.real(0.5)), popped->type.is_scalar() ? popped : digest(popped))};
    }));
  }

  void statement() {
    Value* subject = array();
    switch (below(depth_ < 3 ? 17 : 11)) {
      case 0: return keep({b_.apply(std::array{Op::Sin, Op::Tanh, Op::Atan}[below(3)], {real()})});
      case 1: return keep({b_.add(b_.mul(real(), b_.real(0.7)), real())});
      case 2:
        return keep(
            {b_.apply(Op::Atan, {below(2) == 0 ? digest(subject) : b_.index(subject, indexes(subject))})});
      case 3: return keep({b_.index(subject, indexes(subject))});
      case 4:
      case 5: return keep({b_.update(subject, indexes(subject), real())});
      case 6: return keep({below(2) == 0 ? b_.fill(real(), {size()}) : b_.detach(subject)});
      case 7: return keep({b_.pack({real(), real(), real(), real(), real()})});
      case 8: return pools_.ints.push_back(b_.index(picks_, {index(b_.dim(picks_, 0))}));
      case 9:
      case 10:
        if (pools_.accs.empty()) return;
        subject = pick(pools_.accs);
        return b_.add_to(subject, indexes(subject), real());
      case 11: return map();
      case 12: return loop();
      case 13: return below(2) == 0 ? repeat() : record();
      case 14:
      case 15: return branch();
      default: return accumulate();
    }
  }

  void write() {
    ir::Tensor picks{ir::Scalar::I32, {23}};
    for (int k = 0; k < 23; ++k) picks.ints.push_back(below(19));
    picks_ = b_.data(std::make_shared<ir::Tensor>(picks));
    keep({b_.parameter(ir::kReal), b_.parameter(ir::kReal)});
    keep({b_.parameter(ir::array_of(ir::Scalar::F64, 1), {b_.integer(kInputs - 2)})});
    // An integer of which the compiler knows nothing.
    pools_.ints = {b_.integer(1), b_.apply(Op::ToInt, {b_.apply(Op::Abs, {b_.mul(real(), b_.real(9))})})};
    for (int count = 0; count < 14; ++count) statement();

    Values results{real(), real()};
    for (int count = 0; count < 4; ++count) {
      Value* chosen = array();
      Values dims = b_.dims(chosen);
      bool fixed = std::all_of(dims.begin(), dims.end(), [](Value* size) { return size->is_constant(); });
      results.push_back(fixed ? chosen : digest(chosen));
    }
    b_.finish(results);
  }

  ir::Builder b_;
  std::mt19937 random_;
  Pools pools_;
  Value* picks_ = nullptr;
  int depth_ = 0;
};

inline std::vector<double> interpreted(const ir::Program& program, std::span<const double> input) {
  ir::Runtime runtime;
  return runtime::interpret(program, input, runtime);
}

inline ::testing::AssertionResult are_close(std::span<const double> found, std::span<const double> expected,
                                            double tolerance = 1e-9) {
  if (found.size() != expected.size()) return ::testing::AssertionFailure() << "the sizes differ";
  for (size_t k = 0; k < found.size(); ++k) {
    if (std::abs(found[k] - expected[k]) <= tolerance * (1 + std::abs(expected[k]))) continue;
    return ::testing::AssertionFailure() << "element " << k << " is " << found[k] << ", not " << expected[k];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace stanpede::testing
