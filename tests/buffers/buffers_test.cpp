#include "buffers/random_ir.hpp"
#include "ir/verifier.hpp"
#include "passes/memory/bufferise.hpp"

namespace stanpede::testing {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using passes::Results;

class Buffers : public ::testing::Test {
 protected:
  // Also holds the buffer form against the value form.
  void assign(const Values& results) {
    b.finish(results);
    assigned = passes::bufferise(program, Results::Packed);
    ir::verify(assigned, "buffers");
    std::vector<double> input(100, 0.25);
    EXPECT_EQ(interpreted(assigned, input), interpreted(program, input));
  }

  int count(Op op, int least_depth = 0) const {
    int found = 0;
    ir::walk(*assigned.entry().body,
             [&](const ir::Stmt& stmt) { found += stmt.op == op && stmt.parent->depth >= least_depth; });
    return found;
  }

  Value* set(Value* array, Value* i) { return b.update(array, {i}, b.apply(Op::ToReal, {i})); }

  ir::Program program;
  ir::Builder b{program.add("main")};
  Value* n = b.integer(100);
  Value* x = b.parameter(ir::array_of(ir::Scalar::F64, 1), {n});
  ir::Program assigned;
};

TEST_F(Buffers, UpdatesInPlaceThroughBranchesAndLoops) {
  assign(b.loop(b.integer(3), {x}, [&](Value*, const Values& outer) {
    return b.loop(n, outer, [&](Value* i, const Values& inner) {
      return b.branch(
          b.lt(b.index(inner[0], {i}), b.real(1)), [&] { return Values{set(inner[0], i)}; },
          [&] { return inner; });
    });
  }));
  EXPECT_EQ(count(Op::Alloc), 0);
  EXPECT_EQ(count(Op::Map), 1);  // from `in` to `out`
  EXPECT_EQ(count(Op::Map, 1), 0);
}

TEST_F(Buffers, CopiesAnArrayThatIsReadAgain) {
  Value* first = set(x, b.integer(1));
  Value* second = set(first, b.integer(2));
  assign({b.index(second, {b.integer(7)}), first, second});
  EXPECT_EQ(count(Op::Map), 2);
}

TEST_F(Buffers, WritesNestedMapsStraightToTheResult) {
  assign({b.tabulate({b.integer(3), b.integer(4), n}, [&](const Values& at) {
    return b.mul(b.index(x, {at[2]}), b.apply(Op::ToReal, {b.add(at[0], at[1])}));
  })});
  EXPECT_EQ(count(Op::Alloc), 0);
  EXPECT_EQ(count(Op::Store), 1);
}

TEST_F(Buffers, SwapsCarriedArrays) {
  assign(b.loop(b.integer(5), {x, set(x, b.integer(9))},
                [&](Value* i, const Values& pair) { return Values{pair[1], set(pair[0], i)}; }));
}

TEST_F(Buffers, KeepsOnlyAnUnboundedTape) {
  auto new_tape = [&] { return b.emit(Op::NewTape, {}, {{ir::Scalar::F64, ir::Kind::Tape}})->result(); };
  auto pop = [&](Value* tape) { return b.emit(Op::Pop, {tape}, {ir::kReal})->result(); };
  Value* bounded = new_tape();
  Value* unbounded = new_tape();
  b.loop(n, {}, [&](Value* i, const Values&) {
    b.emit(Op::Push, {bounded, b.index(x, {i})});
    return Values{};
  });
  b.repeat(b.boolean(true), {b.index(x, {b.integer(0)})}, [&](const Values& carries) {
    b.emit(Op::Push, {unbounded, carries[0]});
    return Values{b.lt(carries[0], b.real(9)), b.add(carries[0], b.real(1))};
  });
  assign({pop(bounded), pop(unbounded), pop(unbounded)});
  EXPECT_EQ(count(Op::NewTape), 1);
  EXPECT_EQ(count(Op::Push), 1);
}

TEST_F(Buffers, StopsAtAnArrayTooLargeToIndex) {
  Value* side = b.apply(Op::ToInt, {b.index(x, {b.integer(0)})});
  Value* square = b.update(b.fill(b.real(0), {side, side}), {b.integer(0), b.integer(0)}, b.real(1));
  b.finish({square});
  ir::Runtime runtime;
  runtime::interpret(passes::bufferise(program, Results::Exported), std::vector(100, 1e5), runtime);
  ASSERT_TRUE(runtime.failure);
  EXPECT_NE(runtime.failure->message.find("Check its sizes"), std::string::npos);
}

TEST(RandomBuffers, AgreeWithValueForm) {
  for (int seed = 0; seed < 150; ++seed) {
    ir::Program program = RandomIr::make(seed);
    ir::Program assigned = passes::bufferise(program, Results::Packed);
    ir::verify(assigned, "buffers");
    ASSERT_EQ(interpreted(assigned, RandomIr::input()), interpreted(program, RandomIr::input()))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace stanpede::testing
