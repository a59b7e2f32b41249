// These are good to a few units in the last place, and pow to that many times its exponent's logarithm. Each
// polynomial interpolates its function at the Chebyshev nodes of the range stated.
#include "targets/cpu/codegen/vector_math_float32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <numbers>

#include "targets/cpu/codegen/vector_formulas.hpp"

namespace stanpede::targets::cpu {
namespace {

using namespace formulas;
using ir::Op;

// Adding this to a small number rounds it to an integer, which the sum then holds in its low bits.
constexpr double kRounder = 0x1.8p23;
constexpr double kLn2High = 0x1.62e43p-1;
constexpr double kLn2Low = -0x1.05c61p-29;
constexpr int kMantissaBits = 23;
constexpr int kBias = 127;

V power_of_two(const V& exponent) { return ((exponent + kBias) << kMantissaBits).from_bits(); }

// exp(x) = 2^k (1 + rest)
struct ReducedExp {
  V k;  // in the low bits
  V rest;
};

ReducedExp reduce_exp(const V& x) {
  // (exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2
  static constexpr std::array kTerms = {0.5, 0.166665763, 0.0416665524, 0.00836317614, 0.00139263528};
  V rounded = fma(x, std::numbers::log2e, kRounder);
  V k = rounded - kRounder;
  V r = fma(k, -kLn2Low, fma(k, -kLn2High, x));
  V terms = polynomial(r, kTerms);
  return {rounded.bits(), fma(r * r, terms, r)};
}

// At the ends of the range the power of two is 0 and infinity. So there are hardly any subnormal results,
// with which some processors are very slow.
V exp(const V& x) {
  auto [k, rest] = reduce_exp(clamp(x, -88, 89));
  V scale = power_of_two(k);
  return (rest + 1) * scale;
}

V expm1(const V& x) {
  auto [k, rest] = reduce_exp(clamp(x, -20, 89));
  V scale = power_of_two(k - 1);  // 2^k itself may overflow
  return fma(rest, scale, scale - 0.5) * 2;
}

V tanh(const V& x) {
  V size = abs(x);
  auto [k, rest] = reduce_exp(select(size.is("ogt", 10), 10, size) * 2);
  V scale = power_of_two(k);
  V grown = fma(rest, scale, scale - 1);
  return with_sign_of(x, grown / (grown + 2));
}

// For x positive and normal. With x = 2^k (1 + f), the sum of `shift`, k log(2) and log(1 + f).
V log_of_normal(const V& x, const V& shift) {
  // (log(1 + f) - f) / f^2, for sqrt(1/2) <= 1 + f <= sqrt(2)
  static constexpr std::array kTerms = {-0.49999997, 0.333333313, -0.250007808, 0.200012341,  -0.166266456,
                                        0.142048553, -0.13127555, 0.127226725,  -0.0767364129};
  const int low = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  V shifted = x.bits() - low;
  V k = x.like(
      x.writer->cast("sitofp", shifted.apply("", "ashr", shifted.constant(kMantissaBits)).reg, Element::F32));
  V f = ((shifted & shifted.constant(0x1p23 - 1)) + low).from_bits() - 1;
  V terms = polynomial(f, kTerms);
  V small = fma(f * f, terms, shift);
  return fma(k, kLn2High, small + f);
}

V log(const V& x) {
  V subnormal = x.is("olt", FLT_MIN);
  V shift = select(subnormal, -24 * std::numbers::ln2, x.constant(-0.0));
  return with_log_limits(x, log_of_normal(select(subnormal, x * 0x1p24, x), shift));
}

// What rounding took from the sum goes back in.
V log1p(const V& x) {
  V sum = x + 1;
  V lost = (x - (sum - 1)) / sum;
  return with_log_limits(sum, log_of_normal(sum, lost));
}

V pow(const V& x, const V& y) { return exp(y * log_of_normal(x, x.constant(-0.0))); }

// sin(x + quarter_turns pi / 2), for |x| < 2^17.
V turned_sine(const V& x, int quarter_turns) {
  // (sin(r) - r) / r^3 and (cos(r) - 1 + r^2 / 2) / r^4, in r^2, for |r| <= pi / 4
  static constexpr std::array kSine = {-0.166666642, 0.00833274797, -0.000195878907};
  static constexpr std::array kCosine = {0.0416666642, -0.00138883025, 2.45479423e-05};
  V rounded = fma(x, 2 * std::numbers::inv_pi, kRounder);
  V k = rounded - kRounder;
  V r = x;
  for (const double part : {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}) r = fma(k, -part, r);
  V z = r * r;
  V sine_terms = polynomial(z, kSine);
  V sine = fma(r * z, sine_terms, r);
  V cosine = fma(z, fma(z, polynomial(z, kCosine), x.constant(-0.5)), x.constant(1));
  V quadrant = rounded.bits() + quarter_turns;
  V odd = x.like(x.writer->cast("trunc", quadrant.reg, Element::I1));
  V sign = (quadrant >> 1) << 31;
  return (select(odd, cosine, sine).bits() ^ sign).from_bits();
}

struct Formula {
  Op op;
  V (*write)(const V& x, const V& y);
  V (*domain)(const V& x, const V& y) = nullptr;  // the lanes that `write` gets right, if not all
};

V is_moderate_angle(const V& x, const V& /*y*/) { return abs(x).is("olt", 0x1p17); }

V is_plain_power(const V& x, const V& y) {
  V is_normal = x.is("oge", FLT_MIN);
  V is_finite = (x + abs(y)).is("olt", kInfinity);
  return is_normal & is_finite;
}

constexpr std::array kFormulas = {
    Formula{Op::Exp, [](const V& x, const V&) { return exp(x); }},
    Formula{Op::Expm1, [](const V& x, const V&) { return expm1(x); }},
    Formula{Op::Log, [](const V& x, const V&) { return log(x); }},
    Formula{Op::Log1p, [](const V& x, const V&) { return log1p(x); }},
    Formula{Op::Tanh, [](const V& x, const V&) { return tanh(x); }},
    Formula{Op::Sin, [](const V& x, const V&) { return turned_sine(x, 0); }, is_moderate_angle},
    Formula{Op::Cos, [](const V& x, const V&) { return turned_sine(x, 1); }, is_moderate_angle},
    Formula{Op::Pow, pow, is_plain_power},
};

}  // namespace

bool has_float32_form(Op op) { return std::ranges::count(kFormulas, op, &Formula::op) > 0; }

Reg write_float32_math(FunctionWriter& writer, Op op, const Regs& operands, const Reg& mask,
                       const std::function<Reg(const Reg&)>& otherwise) {
  const Formula& formula = *std::ranges::find(kFormulas, op, &Formula::op);
  const V x{&writer, operands.front()};
  const V y{&writer, operands.back()};
  Reg result = formula.write(x, y).reg;
  if (formula.domain == nullptr) return result;
  const Reg outside = writer.both(mask, writer.negate(formula.domain(x, y).reg));
  const auto mend = [&] { return Regs{writer.select(outside, otherwise(outside), result)}; };
  return writer.choose(writer.any(outside), mend, [&] { return Regs{result}; }).front();
}

Reg write_float32_log1p_of_fraction(FunctionWriter& writer, const Reg& x) {
  // (log(1 + x) - x) / x^2
  static constexpr std::array kTerms = {-0.49999997, 0.333328426,   -0.249865264, 0.19854106,    -0.158475652,
                                        0.115618452, -0.0667577237, 0.0252240542, -0.00446621142};
  const V fraction{&writer, x};
  const V terms = polynomial(fraction, kTerms);
  return fma(fraction * fraction, terms, fraction).reg;
}

}  // namespace stanpede::targets::cpu
