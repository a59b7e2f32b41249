#include "ir/builder.hpp"

#include <gtest/gtest.h>

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "runtime/interpreter.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {
namespace {

class Building : public testing::Test {
 protected:
  Value* unknown_integer() { return b.apply(Op::ToInt, {b.parameter(kReal)}); }
  Value* vector(int length) { return b.parameter(array_of(Scalar::F64, 1), {b.integer(length)}); }
  static SitePtr site(Site::Kind kind) { return std::make_shared<Site>(Site{kind, {}, {"got ", "!"}}); }

  int count(Op op) const {
    int found = 0;
    walk(*program.entry().body, [&](const Stmt& stmt) { found += stmt.op == op ? 1 : 0; });
    return found;
  }

  Program program;
  Builder b{program.add("f")};
  Runtime runtime;
};

TEST_F(Building, IntegersWrapAndNeverTrap) {
  EXPECT_TRUE(b.add(b.integer(INT32_MAX), b.integer(1))->is(INT32_MIN));
  EXPECT_TRUE(b.div(b.integer(7), b.integer(0))->is(0));
  EXPECT_TRUE(b.div(b.integer(INT32_MIN), b.integer(-1))->is(INT32_MIN));
  EXPECT_TRUE(b.div(b.integer(-7), b.integer(2))->is(-3));
}

TEST_F(Building, FindsTheLengthOfASlice) {
  Value* first = unknown_integer();
  Value* length = unknown_integer();
  Value* last = b.sub(b.add(first, length), b.integer(1));
  EXPECT_EQ(b.add(b.sub(last, first), b.integer(1)), length);
}

TEST_F(Building, BoundsADifferenceOfElementsThatMoveTogether) {
  const auto data = [&](std::vector<int> dims, std::vector<int32_t> ints) {
    return b.data(std::make_shared<Tensor>(Tensor{Scalar::I32, std::move(dims), {}, std::move(ints)}));
  };
  using Bounds = std::pair<int64_t, int64_t>;
  const auto bounds = [](const Value* value) { return Bounds(value->range.low, value->range.high); };
  Value* start = data({4}, {1, 3, 103, 110});
  Value* table = data({3, 2}, {5, 4, 20, 23, 90, 92});
  Value* extremes = data({2}, {INT32_MIN, INT32_MAX});
  Value* i = unknown_integer();
  Value* next = b.add(i, b.integer(1));
  Value* length = b.sub(b.index(start, {next}), b.index(start, {i}));
  EXPECT_EQ(bounds(length), Bounds(2, 100));
  EXPECT_EQ(bounds(b.mul(length, b.integer(3))), Bounds(6, 300));
  EXPECT_EQ(bounds(b.sub(b.index(start, {i}), b.index(start, {next}))), Bounds(-100, -2));
  EXPECT_EQ(bounds(b.sub(b.index(table, {i, b.integer(1)}), b.index(table, {i, b.integer(0)}))),
            Bounds(-1, 3));
  EXPECT_EQ(bounds(b.sub(b.index(table, {i, i}), b.index(start, {next}))), Bounds(-80, 2));
  EXPECT_EQ(bounds(b.sub(b.index(start, {unknown_integer()}), b.index(start, {i}))), Bounds(-109, 109));
  EXPECT_EQ(bounds(b.sub(b.index(extremes, {next}), b.index(extremes, {i}))), Bounds(INT32_MIN, INT32_MAX));
}

TEST_F(Building, KeepsWhatIsFalseOfNanAndInfinity) {
  Value* x = b.parameter(kReal);
  EXPECT_FALSE(b.eq(x, x)->is_constant());
  EXPECT_FALSE(b.mul(x, b.real(0))->is_constant());
  EXPECT_FALSE(b.sub(x, x)->is_constant());
}

TEST_F(Building, LiftsRealsOnlyOutOfLoopsThatSurelyRun) {
  Value* x = b.parameter(kReal);
  Value* n = b.apply(Op::Max, {unknown_integer(), b.integer(0)});
  b.for_each({b.integer(3)}, [&](const Values&) { EXPECT_EQ(b.apply(Op::Log, {x})->block->depth, 0); });
  b.for_each({n}, [&](const Values&) { EXPECT_EQ(b.apply(Op::Sqrt, {x})->block->depth, 1); });
}

TEST_F(Building, DropsGuardsThatTheDataProves) {
  Value* groups = b.data(std::make_shared<Tensor>(Tensor{Scalar::I32, {3}, {}, {0, 4, 2}}));
  b.for_each({b.integer(3)}, [&](const Values& at) {
    b.check(b.lt(at[0], b.integer(3)), site(Site::Kind::Guard));
    b.check(b.lt(b.index(groups, at), b.integer(5)), site(Site::Kind::Guard));
    b.check(b.lt(b.index(groups, at), b.integer(4)), site(Site::Kind::Guard));
  });
  EXPECT_EQ(count(Op::Check), 1);
}

TEST_F(Building, NoReadOvertakesItsGuard) {
  Value* v = vector(5);
  Value* k = unknown_integer();
  b.for_each({b.integer(3)}, [&](const Values& at) {
    b.check(b.both(b.lt(k, b.integer(5)), b.le(at[0], k)), site(Site::Kind::Guard));
    EXPECT_EQ(b.index(v, {k})->block->depth, 1);
  });
}

TEST_F(Building, PrintsAndInterprets) {
  Value* v = vector(3);
  b.finish(
      {b.sum(Scalar::F64, b.dims(v), [&](const Values& at) { return b.mul(b.index(v, at), b.real(2)); })});
  verify(program, "test");
  EXPECT_EQ(to_text(program), R"(function f (%0: f64[3]) {
  %1: acc f64 = new_acc 0.0
  map 3 (%2: i32) {
    %3: f64 = index %0, %2
    %4: f64 = mul %3, 2.0
    add_to %1, %4
  }
  %5: f64 = freeze %1
  yield %5
}
)");
  EXPECT_EQ(runtime::interpret(program, std::vector{1.0, 2.0, 4.0}, runtime), std::vector{14.0});
}

TEST_F(Building, AFailedCheckEndsTheRunWithItsMessage) {
  Value* x = b.parameter(kReal);
  b.check(b.lt(b.real(0), x), site(Site::Kind::Reject), {x});
  b.finish({x});
  EXPECT_TRUE(runtime::interpret(program, std::vector{-1.5}, runtime).empty());
  EXPECT_EQ(runtime.failure.value_or(Failure{}).message, "got -1.5!");
}

TEST_F(Building, TheInterpreterCatchesAnUnguardedRead) {
  b.finish({b.index(vector(2), {b.integer(2)})});
  EXPECT_THROW(runtime::interpret(program, std::vector{1.0, 2.0}, runtime), InternalError);
}

TEST_F(Building, TheVerifierCatchesAnAdditionToAFrozenAcc) {
  Value* acc = b.new_acc(b.real(0));
  b.finish({b.freeze(acc)});
  b.add_to(acc, {}, b.real(1));
  EXPECT_THROW(verify(program, "test"), InternalError);
}

TEST_F(Building, TheVerifierCatchesAValueOutOfScope) {
  Value* v = vector(3);
  Value* element = nullptr;
  b.for_each(b.dims(v), [&](const Values& at) { element = b.index(v, at); });
  b.finish({element});
  EXPECT_THROW(verify(program, "test"), InternalError);
}

}  // namespace
}  // namespace stanpede::ir
