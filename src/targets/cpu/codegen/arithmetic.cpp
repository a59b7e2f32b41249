// The one liberty taken with reals is that a product and a sum may round once, as they do on a GPU.
#include "targets/cpu/codegen/arithmetic.hpp"

#include <algorithm>

#include "support/errors.hpp"
#include "targets/cpu/codegen/vector_math.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Op;

// Vector math that runs less often is called, which makes for less code.
constexpr double kOftenEnoughToInline = 100;

// Knowing this, LLVM can count a loop's offsets in 64 bits.
bool cannot_wrap(const ir::Stmt& stmt) {
  for (int64_t a : {stmt.operands[0]->range.low, stmt.operands[0]->range.high}) {
    for (int64_t b : {stmt.operands[1]->range.low, stmt.operands[1]->range.high}) {
      int64_t result = stmt.op == Op::Add ? a + b : stmt.op == Op::Sub ? a - b : a * b;
      if (result != static_cast<int32_t>(result)) return false;
    }
  }
  return true;
}

Reg write_ring(FunctionWriter& writer, const ir::Stmt& stmt, const Reg& a, const Reg& b) {
  std::string name = ir::name_of(stmt.op);
  if (is_real(a.element)) return writer.binary('f' + name + " contract", a, b);
  // An idle lane may hold anything.
  bool exact = !a.is_vector() && !b.is_vector() && cannot_wrap(stmt);
  return writer.binary(exact ? name + " nsw" : name, a, b);
}

// True of exp(-|x|), on which every logistic function rests.
bool is_fraction(const ir::Value* value) {
  for (Op op : {Op::Exp, Op::Neg, Op::Abs}) {
    if (!value->is(op)) return false;
    value = value->def->operands[0];
  }
  return true;
}

// The processor traps on 0, and on -1 if the quotient wraps.
Reg write_division(FunctionWriter& writer, const ir::Stmt& stmt, const Reg& a, const Reg& b) {
  const char* opcode = stmt.op == Op::Div ? "sdiv" : "srem";
  if (stmt.operands[1]->as_int() > 0) {
    return writer.binary(stmt.operands[0]->range.low < 0 ? opcode
                         : stmt.op == Op::Div            ? "udiv"
                                                         : "urem",
                         a, b);
  }
  Reg traps = writer.compare("ule", writer.binary("add", b, int32(1)), int32(1));
  Reg result = writer.binary(opcode, a, writer.select(traps, int32(1), b));
  return stmt.op == Op::Div ? writer.select(traps, writer.binary("mul", a, b), result) : result;
}

}  // namespace

Reg write_sum(FunctionWriter& writer, const Reg& a, const Reg& b) {
  return writer.binary(is_real(a.element) ? "fadd contract" : "add", a, b);
}

Reg write_arithmetic(Scope& scope, const ir::Stmt& stmt) {
  FunctionWriter& writer = scope.writer;
  bool varies = scope.lanes.varies(stmt.result());
  Regs operands;
  for (const ir::Value* operand : stmt.operands) {
    operands.push_back(varies ? scope.all(operand) : scope.first(operand));
  }
  if (scope.has_fma && stmt.op == Op::Log1p && is_fraction(stmt.operands[0]))
    return write_log1p_of_fraction(writer, operands[0]);
  if (ir::is_math_op(stmt.op)) {
    return write_math(writer, stmt.op, operands, scope.mask, scope.repeats >= kOftenEnoughToInline);
  }

  const Reg& a = operands.front();
  const Reg& b = operands.back();
  bool reals = is_real(a.element);
  switch (stmt.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return write_ring(writer, stmt, a, b);
    case Op::Div: return reals ? writer.binary("fdiv", a, b) : write_division(writer, stmt, a, b);
    case Op::Rem: return write_division(writer, stmt, a, b);
    case Op::Min: return writer.intrinsic("smin", operands);
    case Op::Max: return writer.intrinsic("smax", operands);
    case Op::Neg: return reals ? writer.unary("fneg", a) : writer.binary("sub", int32(0), a);
    case Op::Eq: return writer.compare(reals ? "oeq" : "eq", a, b);
    case Op::Ne: return writer.compare(reals ? "une" : "ne", a, b);
    case Op::Lt: return writer.compare(reals ? "olt" : "slt", a, b);
    case Op::Le: return writer.compare(reals ? "ole" : "sle", a, b);
    case Op::And: return writer.binary("and", a, b);
    case Op::Or: return writer.binary("or", a, b);
    case Op::Not: return writer.negate(a);
    case Op::Select: return writer.select(a, operands[1], b);
    case Op::ToReal: return writer.cast("sitofp", a, Element::F64);
    case Op::ToF32: return reals ? writer.convert(a, Element::F32) : writer.cast("sitofp", a, Element::F32);
    case Op::ToF64: return writer.convert(a, Element::F64);
    case Op::ToInt: return writer.cast("fptosi.sat", a, Element::I32);
    default: throw InternalError("the CPU target takes only buffer form");
  }
}

}  // namespace stanpede::targets::cpu
