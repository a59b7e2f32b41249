#include "targets/cpu/passes/schedule.hpp"

#include <numeric>

#include "buffers/random_ir.hpp"
#include "ir/verifier.hpp"
#include "passes/memory/layout.hpp"

namespace stanpede::testing {
namespace {

using ir::Mapping;
using ir::Op;
using ir::Value;
using ir::Values;

class Schedule : public ::testing::Test {
 protected:
  Value* counting(std::vector<int> dims) {
    ir::Tensor tensor{ir::Scalar::F64, dims};
    tensor.reals.resize(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()));
    std::iota(tensor.reals.begin(), tensor.reals.end(), 0);
    return b.data(std::make_shared<ir::Tensor>(tensor));
  }

  // The sum over the rows of exp(the row's sum / 1e9).
  void sum_rows(int rows, int columns, int lanes = 8) {
    Value* x = counting({rows, columns});
    b.finish({b.sum(ir::Scalar::F64, {b.integer(rows)}, [&](const Values& row) {
      Value* total = b.sum(ir::Scalar::F64, {b.integer(columns)},
                           [&](const Values& column) { return b.index(x, {row[0], column[0]}); });
      return b.apply(Op::Exp, {b.div(total, b.real(1e9))});
    })});
    targets::cpu::schedule_for_cpu(program, {.lanes = lanes});
  }

  // Of the maps, in order.
  std::vector<Mapping> mappings() const {
    std::vector<Mapping> all;
    ir::walk(*program.entry().body, [&](const ir::Stmt& stmt) {
      if (stmt.op == Op::Map) all.push_back(stmt.mapping);
    });
    return all;
  }

  // Of the data, once it is laid out.
  std::vector<std::vector<int>> shapes() const {
    ir::Program turned = passes::choose_layouts(program);
    ir::verify(turned, "layout");
    EXPECT_EQ(interpreted(turned, {}), interpreted(program, {}));
    std::vector<std::vector<int>> all;
    ir::walk(*turned.entry().body, [&](const ir::Stmt& stmt) {
      if (stmt.op == Op::Data) all.push_back(stmt.data->dims);
    });
    return all;
  }

  ir::Program program;
  ir::Builder b{program.add("main")};
};

TEST_F(Schedule, VectorisesTheRowsOfATallMatrixAndTurnsIt) {
  sum_rows(500, 6);
  EXPECT_EQ(mappings(), (std::vector{Mapping::Lanes, Mapping::Serial}));
  EXPECT_EQ(shapes(), (std::vector<std::vector<int>>{{32, 6, 16}}));
}

TEST_F(Schedule, VectorisesTheColumnsOfAWideMatrix) {
  sum_rows(2, 500);
  EXPECT_EQ(mappings(), (std::vector{Mapping::Serial, Mapping::Lanes}));
  EXPECT_EQ(shapes(), (std::vector<std::vector<int>>{{2, 500}}));
}

TEST_F(Schedule, LeavesAllSerialOnAProcessorWithOneLane) {
  sum_rows(500, 6, 1);
  EXPECT_EQ(mappings(), (std::vector{Mapping::Serial, Mapping::Serial}));
}

TEST_F(Schedule, KeepsRandomNumbersInOrder) {
  b.finish({b.tabulate({b.integer(100)}, [&](const Values&) { return b.uniform(); })});
  targets::cpu::schedule_for_cpu(program, {.lanes = 8});
  EXPECT_EQ(mappings(), std::vector{Mapping::Serial});
}

TEST_F(Schedule, TurnsAMiddleAxis) {
  Value* x = counting({2, 70, 3});
  b.finish(b.map(
      b.integer(70),
      [&](Value* i) {
        return Values{b.tabulate({b.integer(2), b.integer(3)},
                                 [&](const Values& at) { return b.index(x, {at[0], i, at[1]}); })};
      },
      Mapping::Grid));
  EXPECT_EQ(shapes(), (std::vector<std::vector<int>>{{2, 3, 70}}));
}

}  // namespace
}  // namespace stanpede::testing
