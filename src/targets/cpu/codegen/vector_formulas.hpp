// Lets vector math be written as formulas.
#pragma once

#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "targets/cpu/codegen/llvm_writer.hpp"

namespace stanpede::targets::cpu::formulas {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// A vector of reals, or of integers of their width, with operators that write the instructions.
struct V {
  FunctionWriter* writer;
  Reg reg;

  V like(Reg other) const { return {writer, std::move(other)}; }
  V constant(double number) const {
    if (is_real(reg.element)) return like(real(number, reg.element));
    return like((reg.element == Element::I64 ? int64 : int32)(static_cast<int64_t>(number)));
  }
  V apply(const char* on_reals, const char* on_integers, const V& b) const {
    return like(writer->binary(is_real(reg.element) ? on_reals : on_integers, reg, b.reg));
  }
  V bits() const {
    return like(writer->cast("bitcast", reg, reg.element == Element::F64 ? Element::I64 : Element::I32));
  }
  V from_bits() const {
    return like(writer->cast("bitcast", reg, reg.element == Element::I64 ? Element::F64 : Element::F32));
  }
  V is(const char* predicate, double number) const {
    return like(writer->compare(predicate, reg, real(number, reg.element)));
  }
};

inline V operator+(const V& a, const V& b) { return a.apply("fadd", "add", b); }
inline V operator-(const V& a, const V& b) { return a.apply("fsub", "sub", b); }
inline V operator*(const V& a, const V& b) { return a.apply("fmul", "mul", b); }
inline V operator/(const V& a, const V& b) { return a.apply("fdiv", "sdiv", b); }
inline V operator&(const V& a, const V& b) { return a.apply("and", "and", b); }
inline V operator^(const V& a, const V& b) { return a.apply("xor", "xor", b); }
inline V operator+(const V& a, double b) { return a + a.constant(b); }
inline V operator-(const V& a, double b) { return a - a.constant(b); }
inline V operator*(const V& a, double b) { return a * a.constant(b); }
inline V operator<<(const V& a, int count) { return a.apply("shl", "shl", a.constant(count)); }
inline V operator>>(const V& a, int count) { return a.apply("lshr", "lshr", a.constant(count)); }
inline V operator-(const V& a) { return a.like(a.writer->unary("fneg", a.reg)); }

inline V fma(const V& a, const V& b, const V& c) {
  return a.like(a.writer->intrinsic("fma", {a.reg, b.reg, c.reg}));
}
inline V fma(const V& a, double b, const V& c) { return fma(a, a.constant(b), c); }
inline V fma(const V& a, double b, double c) { return fma(a, b, a.constant(c)); }
inline V abs(const V& a) { return a.like(a.writer->intrinsic("fabs", {a.reg})); }
inline V select(const V& truth, const V& a, const V& b) {
  return a.like(a.writer->select(truth.reg, a.reg, b.reg));
}
inline V select(const V& truth, double a, const V& b) { return select(truth, b.constant(a), b); }

// A NaN stays one.
inline V clamp(const V& x, double low, double high) {
  V raised = select(x.is("olt", low), low, x);
  return select(raised.is("ogt", high), high, raised);
}

// Estrin's scheme, whose chains of dependent steps are short. The coefficients start with the constant's.
inline V polynomial(V x, std::span<const double> coefficients) {
  std::vector<V> terms;
  for (double coefficient : coefficients) terms.push_back(x.constant(coefficient));
  while (true) {
    std::vector<V> paired;
    for (size_t k = 0; k < terms.size(); k += 2) {
      paired.push_back(k + 1 < terms.size() ? fma(terms[k + 1], x, terms[k]) : terms[k]);
    }
    if (paired.size() == 1) return paired.front();
    terms = std::move(paired);
    x = x * x;
  }
}

inline V with_sign_of(const V& x, const V& size) {
  return x.like(x.writer->intrinsic("copysign", {size.reg, x.reg}));
}

inline V with_log_limits(const V& x, const V& result) {
  V beyond = select(x.is("olt", 0), kNaN, select(x.is("oeq", 0), -kInfinity, x));
  V positive = x.is("ogt", 0);
  return select(positive & x.is("olt", kInfinity), result, beyond);
}

}  // namespace stanpede::targets::cpu::formulas
