#include "passes/turns.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

// The values whose signs matter at an operation. Some may be null.
Values telling_values(Op op, const Values& operands, const Values& tangents) {
  switch (op) {
    case Op::Exp:
    case Op::Expm1: return {tangents[0]};
    case Op::Div: return {tangents[1]};
    case Op::Mul: return {operands[0] == operands[1] ? operands[0] : nullptr};
    case Op::Abs:
    case Op::Atan:
    case Op::Cbrt:
    case Op::Cosh:
    case Op::Erf:
    case Op::Erfc:
    case Op::Tanh: return operands;
    default: return {};
  }
}

}  // namespace

Value* hash_of_turns(ForwardMode& mode, const Block& block, Builder& builder, Value* x) {
  constexpr uint32_t kGoldenRatio = 0x9e3779b9;
  Builder& b = builder;
  Value* hash = b.new_acc(b.integer(0));
  uint32_t weight = 0;
  const auto note = [&](const Stmt& stmt, const Values& operands, const Values& tangents) {
    // The library states the derivatives of its powers and reciprocals.
    const bool is_stated = stmt.op == Op::Stated;
    const Value* value = is_stated ? stmt.operands[0] : nullptr;
    const bool is_power = is_stated && (value->is(Op::Pow) || value->is(Op::Div) || value->is(Op::Sqrt));
    for (Value* telling : is_power ? tangents : telling_values(stmt.op, operands, tangents)) {
      if (telling == nullptr || telling->is_constant()) continue;
      weight = (weight * kGoldenRatio) + 1;
      // A slope that has underflowed or overflowed counts as falling, as it does in a tail.
      b.add_to(hash, {},
               b.select(b.lt(b.real(0), telling), b.integer(static_cast<int>(weight)), b.integer(0)));
    }
  };
  mode.tangents_of(block, b, {x}, {b.real(1)}, note);
  return weight == 0 ? b.integer(0) : b.freeze(hash);
}

}  // namespace stanpede::passes
