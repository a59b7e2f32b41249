#include "ir/scalar_ops.hpp"

#include <algorithm>
#include <cmath>

#include "support/errors.hpp"
#include "support/log_gamma.hpp"

namespace stanpede::ir {
namespace {

int64_t exact(Op op, int64_t a, int64_t b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return b == 0 ? 0 : a / b;
    case Op::Rem: return b == 0 ? 0 : a % b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    default: return -a;
  }
}

double compute_math(Op op, double a, double b) {
  switch (op) {
    case Op::Abs: return std::fabs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::round(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Cbrt: return std::cbrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Pow: return std::pow(a, b);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Atanh: return std::atanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    case Op::Fmod: return std::fmod(a, b);
    case Op::Tgamma: return std::tgamma(a);
    case Op::Lgamma: return log_gamma(a);
    default: throw InternalError("not a scalar operation");
  }
}

// For an operation that is monotone in each operand.
Range corners(Op op, Range a, Range b) {
  const auto [low, high] = std::minmax({exact(op, a.low, b.low), exact(op, a.low, b.high),
                                        exact(op, a.high, b.low), exact(op, a.high, b.high)});
  return low < INT32_MIN || high > INT32_MAX ? Range{} : Range{low, high};
}

}  // namespace

double compute(Op op, Scalar scalar, const std::array<double, 3>& operands) {
  const auto [a, b, c] = operands;
  if (op == Op::ToF32) return static_cast<float>(a);
  if (scalar == Scalar::F32 && op != Op::ToInt) return static_cast<float>(compute(op, Scalar::F64, operands));
  if (scalar == Scalar::I32 && op <= Op::Neg) {
    return static_cast<int32_t>(exact(op, static_cast<int64_t>(a), static_cast<int64_t>(b)));
  }
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Neg: return -a;
    case Op::Eq: return a == b ? 1 : 0;
    case Op::Ne: return a != b ? 1 : 0;
    case Op::Lt: return a < b ? 1 : 0;
    case Op::Le: return a <= b ? 1 : 0;
    case Op::And: return std::min(a, b);
    case Op::Or: return std::max(a, b);
    case Op::Not: return 1 - a;
    case Op::Select: return a != 0 ? b : c;
    case Op::ToReal:
    case Op::ToF64: return a;
    case Op::ToInt:
      return std::isnan(a) ? 0 : static_cast<int32_t>(std::clamp<double>(a, INT32_MIN, INT32_MAX));
    default: return compute_math(op, a, b);
  }
}

Type result_type(Op op, const Values& operands) {
  if (op >= Op::Eq && op <= Op::Not) return kBool;
  if (op == Op::ToInt) return kInt;
  if (op == Op::ToReal || op == Op::ToF64) return kReal;
  if (op == Op::ToF32) return kFloat;
  return operands.back()->type;
}

Range result_range(Op op, const Values& operands) {
  const Range a = operands.front()->range;
  const Range b = operands.back()->range;
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max:
    case Op::Neg: return corners(op, a, b);
    case Op::Div:
      if (b.low > 0) return corners(op, a, b);
      return a.low >= 0 && b.low == 0 ? Range{0, a.high} : Range{};
    case Op::Rem:
      return a.low >= 0 && b.low >= 0 ? Range{0, std::clamp<int64_t>(b.high - 1, 0, a.high)} : Range{};
    case Op::Select: return join(operands[1]->range, b);
    default: return {};
  }
}

Range meet(Range a, Range b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

Range join(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace stanpede::ir
