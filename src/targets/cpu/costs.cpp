#include "targets/cpu/costs.hpp"

#include <algorithm>
#include <cmath>

#include "ir/views.hpp"

namespace stanpede::targets::cpu {

using analysis::cost_of;
using analysis::CostTable;
using ir::Op;
using ir::Stmt;

double scalar_price(const Stmt& stmt) {
  switch (stmt.op) {
    case Op::Data:
    case Op::Dim:
    case Op::Fill:
    case Op::Freeze:
    case Op::CustomDerivative: return 0;
    case Op::NewAcc: return typical_size(stmt.result());
    case Op::AddTo: return 2;
    case Op::Abs: return 1;
    case Op::Div:
    case Op::Sqrt: return 6;
    default: return ir::is_math_op(stmt.op) ? 30 : 1;
  }
}

double typical_size(const ir::Value* array) {
  double size = 1;
  for (const ir::Value* dim : array->shape)
    size *= dim != nullptr && dim->is_constant() ? dim->number : analysis::kGuessedTripCount;
  return size;
}

bool has_vector_form(Op op) {
  switch (op) {
    case Op::Exp:
    case Op::Expm1:
    case Op::Log:
    case Op::Log1p:
    case Op::Tanh:
    case Op::Atan:
    case Op::Erf:
    case Op::Erfc:
    case Op::Sin:
    case Op::Cos:
    case Op::Lgamma:
    case Op::Pow:
    case Op::Abs:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc:
    case Op::Sqrt: return true;
    default: return !ir::is_math_op(op);
  }
}

double nanoseconds(const Stmt& stmt, const std::function<bool(const Stmt&)>& is_on_lanes) {
  constexpr double kInstruction = 0.3;
  constexpr double kRoutine = 500;
  constexpr double kGainOfLanes = 5;
  const auto price = [&](const Stmt& inner) -> double {
    if (!inner.blocks.empty()) return 0;
    return inner.op == Op::Routine ? kRoutine : kInstruction * scalar_price(inner);
  };
  const auto runs = [&](const Stmt& inner) {
    return inner.op == Op::If ? 0.5 : typical_trip_count(inner) / (is_on_lanes(inner) ? kGainOfLanes : 1);
  };
  return cost_of(stmt, {.price = price, .runs = runs});
}

double likely_steps(const ir::Block& block) { return cost_of(block, {.runs = typical_trip_count}); }

double most_steps(const Stmt& stmt) {
  static const CostTable table{
      .runs =
          [](const Stmt& inner) {
            if (inner.op == Op::While) return HUGE_VAL;
            return inner.is_loop() ? static_cast<double>(
                                         std::max<int64_t>(ir::CountedOp(inner).trip_count()->range.high, 0))
                                   : 1.0;
          },
      .entry = [](const ir::Block& block) { return block.owner->is_loop() ? 1.0 : 0.0; }};
  return cost_of(stmt, table);
}

double unrolled_size(const Stmt& stmt) {
  static const CostTable table{.price = [](const Stmt& inner) { return inner.is_loop() ? 0.0 : 1.0; },
                               .runs = typical_trip_count};
  return cost_of(stmt, table);
}

}  // namespace stanpede::targets::cpu
