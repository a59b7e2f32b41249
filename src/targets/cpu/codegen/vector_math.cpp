// Scalars go to the C library. For vectors, the functions that models use most are written here without
// tables or branches, in operations that every instruction set has; the others go to the C library lane by
// lane. Each polynomial interpolates its function at the Chebyshev nodes of the range stated.
#include "targets/cpu/codegen/vector_math.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>
#include <span>

#include "targets/cpu/codegen/vector_formulas.hpp"
#include "targets/cpu/codegen/vector_math_float32.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {
namespace {

using namespace formulas;
using ir::Op;

constexpr double kLeastNormal = std::numeric_limits<double>::min();
// Adding this to a small number rounds it to an integer, which the sum then holds in its low bits.
constexpr double kRounder = 0x1.8p52;
// log 2, with a first part whose product with any exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
constexpr int kMantissaBits = 52;
constexpr int64_t kBias = 1023;

V bits_of(const V& like, double number) { return like.like(int64(std::bit_cast<int64_t>(number))); }

// 2 to the power of the integer in the low bits.
V power_of_two(const V& exponent) { return ((exponent + kBias) << kMantissaBits).from_bits(); }

// exp(x) = 2^k (1 + r + tail), where |r| <= log(2) / 2.
struct ReducedExp {
  V k;  // in the low bits
  V r;
  V tail;
};

// Reduces x + correction, for a correction of the order of x's last place.
ReducedExp reduce_exp(const V& x, const V& correction) {
  // (exp(r) - 1 - r) / r^2
  static constexpr double kTerms[] = {0.5,
                                      0.1666666666666667,
                                      0.04166666666666667,
                                      0.008333333333326084,
                                      0.0013888888888883711,
                                      0.0001984126987500228,
                                      2.480158732567746e-05,
                                      2.755725517000089e-06,
                                      2.755727347871858e-07,
                                      2.5105312729622103e-08,
                                      2.09147553258932e-09};
  V rounded = fma(x, std::numbers::log2e, kRounder);
  V k = rounded - kRounder;
  V exact = fma(k, -kLn2High, x);
  V rest = fma(k, -kLn2Low, correction);
  V r = exact + rest;
  V terms = polynomial(r, kTerms);
  return {rounded.bits(), exact, fma(r * r, terms, rest)};
}

V corrected_exp(const V& x, const V& correction) {
  auto [k, r, tail] = reduce_exp(clamp(x, -746, 710), correction);
  // Scaling in two steps reaches the subnormal numbers and infinity.
  V half = k >> 1;
  V scaled = (r + tail + 1) * power_of_two(half);
  return scaled * power_of_two(k - half);
}

V exp(const V& x) { return corrected_exp(x, x.constant(-0.0)); }

// Below this, expm1, log1p, tanh and sin round to their argument, whose sign of zero they keep.
V unless_tiny(const V& x, const V& result) { return select(abs(x).is("olt", 0x1p-54), x, result); }

V expm1(const V& x) {
  auto [k, r, tail] = reduce_exp(clamp(x, -40, 710), x.constant(-0.0));
  V scale = power_of_two(k - 1);  // 2^k itself may overflow
  V head = fma(r, scale, scale - 0.5);
  return unless_tiny(x, fma(tail, scale, head) * 2);
}

V tanh(const V& x) {
  V grown = expm1(clamp(abs(x), 0, 20) * 2);
  return with_sign_of(x, grown / (grown + 2));
}

// x = 2^k m, where sqrt(1/2) <= m < sqrt(2).
struct ReducedLog {
  V k;
  V m;
  V biased_k;  // an integer
};

// For x positive and normal.
ReducedLog reduce_log(const V& x) {
  V low = bits_of(x, std::numbers::sqrt2 / 2);
  V shifted = x.bits() + (bits_of(x, 1) - low);
  V biased_k = shifted >> kMantissaBits;
  V k = (biased_k + bits_of(x, kRounder)).from_bits() - (kRounder + kBias);
  V m = ((shifted & shifted.constant(0x1p52 - 1)) + low).from_bits();
  return {k, m, biased_k};
}

// k log(2) + log(1 + f). With s = f / (2 + f), the latter is 2 atanh(s) = f - f^2 / 2 + s (f^2 / 2 + s^2
// P(s^2)).
V log_of_reduced(const V& k, const V& f) {
  static constexpr double kTerms[] = {0.666666666666667,   0.3999999999989889, 0.28571428626253836,
                                      0.22222211089379496, 0.1818289243253687, 0.15331611722055008,
                                      0.14617807153417325};
  V s = f / (f + 2);
  V z = s * s;
  V half_square = f * 0.5 * f;
  V series = fma(z, polynomial(z, kTerms), half_square);
  V small = fma(s, series, k * kLn2Low) - half_square;
  return fma(k, kLn2High, small + f);
}

V log(const V& x) {
  V subnormal = x.is("olt", kLeastNormal);
  ReducedLog reduced = reduce_log(select(subnormal, x * 0x1p54, x));
  V k = select(subnormal, reduced.k - 54, reduced.k);
  return with_log_limits(x, log_of_reduced(k, reduced.m - 1));
}

V log1p(const V& x) {
  V sum = x + 1;
  auto [k, m, biased_k] = reduce_log(sum);
  // What rounding took from the sum goes back in, times 2^-k.
  V lost = (x - (sum - 1)) * 0.5;
  V twice_scale = ((biased_k.constant(2 * kBias + 1) - biased_k) << kMantissaBits).from_bits();
  V f = fma(lost, twice_scale, m - 1);
  return unless_tiny(x, with_log_limits(sum, log_of_reduced(k, f)));
}

// For 0 <= x <= 1. With s = x / (2 + x), this is 2 atanh(s) = x - s (x - s^2 P(s^2)).
V log1p_of_fraction(const V& x) {
  static constexpr double kTerms[] = {
      0.6666666666666666,  0.40000000000014585, 0.2857142856710876,  0.22222222717427864, 0.18181789436132859,
      0.15385570064958623, 0.13314144209654935, 0.12001072809590713, 0.08800738486144674, 0.1616404561194353};
  V s = x / (x + 2);
  V z = s * s;
  return fma(s, fma(z, polynomial(z, kTerms), -x), x);
}

// A number held to twice the usual precision.
struct Pair {
  V high;
  V low;
};

// For |a| >= |b|, or a = 0.
Pair exact_sum(const V& a, const V& b) {
  V high = a + b;
  return {high, (a - high) + b};
}

Pair exact_product(const V& a, const V& b) {
  V high = a * b;
  return {high, fma(a, b, -high)};
}

// log(m) = 2 s + 2/3 s^3 + s^5 P(s^2), where s = (m - 1) / (m + 1). The first two terms are kept as pairs.
Pair precise_log(const V& x) {
  static constexpr double kTerms[] = {0.4,
                                      0.2857142857142937,
                                      0.22222222221652765,
                                      0.18181818336099848,
                                      0.1538459488700718,
                                      0.1333480879881234,
                                      0.11706126464563398,
                                      0.11724327060846747};
  constexpr double kTwoThirdsLow = 3.700743415417188e-17;
  auto [k, m, biased_k] = reduce_log(x);
  V f = m - 1;
  V inverse = x.constant(1) / (m + 1);
  V s = f * inverse;
  V s_low = fma(-s, f, fma(s, -2, f)) * inverse;
  Pair square = exact_product(s, s);
  Pair cube = exact_product(square.high, s);
  Pair third = exact_product(cube.high, x.constant(2.0 / 3));
  V rest = fma(square.high, polynomial(square.high, kTerms), x.constant(kTwoThirdsLow));
  V low = fma(fma(square.low, s, cube.low), 2.0 / 3, third.low);
  low = fma(s_low, fma(square.high, 2, 2), low);
  low = fma(cube.high, rest, fma(k, kLn2Low, low));
  V whole = k * kLn2High;
  Pair first = exact_sum(whole, s * 2);
  Pair second = exact_sum(first.high, third.high);
  return exact_sum(second.high, first.low + second.low + low);
}

V is_positive_normal(const V& x) {
  V large_enough = x.is("oge", kLeastNormal);
  return large_enough & x.is("olt", kInfinity);
}

V pow(const V& x, const V& y) {
  Pair logarithm = precise_log(x);
  Pair power = exact_product(y, logarithm.high);
  V correction = fma(y, logarithm.low, power.low);
  return corrected_exp(power.high, select(abs(power.high).is("ogt", 746), 0, correction));
}

// Below 7.5, steps of 1 lead to 2 + t, where |t| <= 1/2. Above, Stirling's series serves. The two share a
// logarithm.
V lgamma(const V& x) {
  // lgamma(2 + t) / t
  static constexpr double kNearTwo[] = {
      0.42278433509846713,     0.3224670334241132,     -0.06735230105319563,    0.02058080842778338,
      -0.007385551028935545,   0.002890510330865901,   -0.0011927539009983087,  0.0005096695196526673,
      -0.00022315497746292723, 9.945761692157133e-05,  -4.4923727564247656e-05, 2.050601970174762e-05,
      -9.45628851510172e-06,   4.3828545383846665e-06, -1.9743106888421067e-06, 9.242852225162277e-07,
      -5.811277768921246e-07,  2.7475390051909663e-07};
  // x times the series, in 1 / x^2
  static constexpr double kStirling[] = {0.08333333333333326,   -0.002777777777459096,
                                         0.0007936505833662055, -0.0005951870494789159,
                                         0.0008360907821978846, -0.0016209110012943666};
  constexpr double kStirlingOffset = 0.4189385332046727;  // log(2 pi) / 2 - 1/2
  V nearest = (x + kRounder) - kRounder;
  V t = x - nearest;
  V factors = select(nearest.is("oeq", 0), fma(x, x, x), select(nearest.is("oeq", 1), x, x.constant(1)));
  for (int step = 2; step < 7; ++step) {
    V needed = nearest.is("ogt", step);
    factors = select(needed, factors * (t + step), factors);
  }
  V large = nearest.is("ogt", 7);
  ReducedLog reduced = reduce_log(select(large, x, factors));
  V logarithm = log_of_reduced(reduced.k, reduced.m - 1);

  V shift = select(nearest.is("olt", 2), logarithm.constant(0) - logarithm, logarithm);
  V near = fma(t, polynomial(t, kNearTwo), shift);
  V inverse = x.constant(1) / x;
  V series = fma(inverse, polynomial(inverse * inverse, kStirling), x.constant(kStirlingOffset));
  V factor = x - 0.5;
  return select(large, fma(factor, logarithm - 1, series), near);
}

// sin(x + quarter_turns pi / 2), for |x| < 2^30.
V turned_sine(const V& x, int quarter_turns) {
  // (sin(r) - r) / r^3 and (cos(r) - 1 + r^2 / 2) / r^4, in r^2, for |r| <= pi / 4
  static constexpr double kSine[] = {-0.16666666666666666,  0.008333333333333331,    -0.00019841269841265017,
                                     2.755731921930192e-06, -2.5052106219521895e-08, 1.6058529572267877e-10,
                                     -7.586576588171073e-13};
  static constexpr double kCosine[] = {0.041666666666666664,   -0.0013888888888887382,
                                       2.480158729874307e-05,  -2.7557317260008837e-07,
                                       2.0876143827993133e-09, -1.1382456778061306e-11};
  static constexpr double kHalfPi[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  V rounded = fma(x, 2 * std::numbers::inv_pi, kRounder);
  V k = rounded - kRounder;
  V r = x;
  for (double part : kHalfPi) r = fma(k, -part, r);
  V z = r * r;
  V sine_terms = polynomial(z, kSine);
  V sine = fma(r * z, sine_terms, r);
  V cosine = fma(z, fma(z, polynomial(z, kCosine), x.constant(-0.5)), x.constant(1));

  V quadrant = rounded.bits() + quarter_turns;
  V odd = x.like(x.writer->cast("trunc", quadrant.reg, Element::I1));
  V sign = (quadrant >> 1) << 63;
  return (select(odd, cosine, sine).bits() ^ sign).from_bits();
}

// erfc(|x|). The substitution is Shepherd and Laframboise's.
V upper_erfc(const V& x) {
  // (1 + 2 a) exp(a^2) erfc(a), in t = (a - 4) / (a + 4), for 0 <= a <= 28
  static constexpr double kTerms[] = {
      1.2329951186255526,     -0.1396211168405629,     0.01537965210262074,     0.06809705425473732,
      -0.10103906603635213,   0.09373283499679412,     -0.06633036581152939,    0.03716751556249286,
      -0.016197734059115006,  0.005031969755895426,    -0.00075777334141333,    -0.00019925550755614952,
      0.000150622243948303,   -2.4403169244974074e-05, -1.1224789135154701e-05, 5.7178872846321855e-06,
      3.0135049944875397e-07, -8.351619688696847e-07,  6.270727157198311e-08,   1.1534943745754157e-07,
      -7.71541861441783e-09,  -1.3670989863347383e-08, -1.8206098680308682e-09};
  V a = clamp(abs(x), 0, 28);
  V t = (a - 4) / (a + 4);
  V scaled = fma(t, polynomial(t, std::span(kTerms).subspan(1)), x.constant(kTerms[0]));
  Pair square = exact_product(a, a);
  return scaled / fma(a, 2, 1) * corrected_exp(-square.high, -square.low);
}

V erfc(const V& x) {
  V upper = upper_erfc(x);
  return select(x.is("olt", 0), -upper + 2, upper);
}

V erf(const V& x) {
  // erf(x) / x, in x^2, for |x| <= 1
  static constexpr double kTerms[] = {
      1.1283791670955126,     -0.37612638903183543,    0.11283791670945006,    -0.02686617064323777,
      0.0052239776071164225,  -0.0008548325975389692,  0.00012055294904839707, -1.492473690741966e-05,
      1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  V near = x * polynomial(x * x, kTerms);
  return select(abs(x).is("olt", 1), near, with_sign_of(x, -upper_erfc(x) + 1));
}

V atan(const V& x) {
  // (atan(r) - r) / r^3, in r^2, for |r| <= 1
  static constexpr double kTerms[] = {-0.3333333333333333,    0.19999999999999554,   -0.14285714285648404,
                                      0.11111111107234799,    -0.09090908969557403,  0.07692305354678655,
                                      -0.06666636435777692,   0.05882074956371294,   -0.05261265735709454,
                                      0.04752086773576656,    -0.04308119655330471,  0.03872640214042632,
                                      -0.033750132001619734,  0.027567942297344678,  -0.020238706986393514,
                                      0.012756172907694298,   -0.006575683344151699, 0.002622977891906089,
                                      -0.0007518472526973822, 0.0001368724853148122, -1.1832505417555692e-05};
  V large = abs(x).is("ogt", 1);
  V r = select(large, x.constant(1) / abs(x), abs(x));
  V z = r * r;
  V angle = fma(r * z, polynomial(z, kTerms), r);
  return with_sign_of(x, select(large, -angle + std::numbers::pi / 2, angle));
}

using Operands = std::span<const V>;

struct VectorFunction {
  Op op;
  V (*write)(Operands);
  // The lanes that `write` gets right, if not all. The C library takes the others.
  V (*domain)(Operands) = nullptr;
};

V is_moderate_angle(Operands a) { return abs(a[0]).is("olt", 0x1p30); }

constexpr VectorFunction kVectorFunctions[] = {
    {Op::Exp, [](Operands a) { return exp(a[0]); }},
    {Op::Expm1, [](Operands a) { return expm1(a[0]); }},
    {Op::Log, [](Operands a) { return log(a[0]); }},
    {Op::Log1p, [](Operands a) { return log1p(a[0]); }},
    {Op::Tanh, [](Operands a) { return tanh(a[0]); }},
    {Op::Atan, [](Operands a) { return atan(a[0]); }},
    {Op::Erf, [](Operands a) { return erf(a[0]); }},
    {Op::Erfc, [](Operands a) { return erfc(a[0]); }},
    {Op::Sin, [](Operands a) { return unless_tiny(a[0], turned_sine(a[0], 0)); }, is_moderate_angle},
    {Op::Cos, [](Operands a) { return turned_sine(a[0], 1); }, is_moderate_angle},
    {Op::Lgamma, [](Operands a) { return lgamma(a[0]); },
     [](Operands a) { return is_positive_normal(a[0]); }},
    {Op::Pow, [](Operands a) { return pow(a[0], a[1]); },
     [](Operands a) {
       V finite_power = abs(a[1]).is("olt", kInfinity);
       return is_positive_normal(a[0]) & finite_power;
     }},
};

Reg write_lane_by_lane(FunctionWriter& writer, Op op, const Regs& operands, const Reg& mask) {
  int lanes = operands.front().lanes;
  Reg slot = writer.stack_slot(Element::F64, kMostLanes, static_cast<int>(operands.size()));
  for (size_t k = 0; k < operands.size(); ++k) {
    writer.store(operands[k], writer.address(slot, Element::F64, int32(k * kMostLanes)));
  }
  writer.call_host(Element::I32, fmt::format("each_{}", ir::name_of(op)),
                   {slot, writer.bits(writer.splat(mask, lanes))}, Purity::Impure);
  return writer.load(Element::F64, lanes, slot);
}

Reg write_inline(FunctionWriter& writer, const VectorFunction& function, const Regs& operands) {
  std::vector<V> values;
  for (const Reg& operand : operands) values.push_back({&writer, operand});
  Reg result = function.write(values).reg;
  if (function.domain == nullptr) return result;
  Reg outside = writer.negate(function.domain(values).reg);
  auto mend = [&] {
    return Regs{writer.select(outside, write_lane_by_lane(writer, function.op, operands, outside), result)};
  };
  return writer.choose(writer.any(outside), mend, [&] { return Regs{result}; }).front();
}

Reg write_call(FunctionWriter& writer, const VectorFunction& function, const Regs& operands) {
  int lanes = operands.front().lanes;
  std::string name = fmt::format("{}.{}", ir::name_of(function.op), lanes);
  if (writer.module().claim(name)) {
    Regs parameters{{Element::F64, lanes, "%x"}, {Element::F64, lanes, "%y"}};
    parameters.resize(operands.size());
    FunctionWriter callee(writer.module(), "internal fastcc " + parameters.front().type(), name, parameters);
    callee.leave(write_inline(callee, function, parameters));
    callee.finish();
  }
  return writer.call(Element::F64, lanes, name, operands, Purity::Pure);
}

bool is_instruction(Op op) {
  return op == Op::Abs || op == Op::Floor || op == Op::Ceil || op == Op::Round || op == Op::Trunc ||
         op == Op::Sqrt;
}

}  // namespace

Reg write_log1p_of_fraction(FunctionWriter& writer, const Reg& x) {
  if (x.element == Element::F32) return write_float32_log1p_of_fraction(writer, x);
  return log1p_of_fraction({&writer, x}).reg;
}

Reg write_math(FunctionWriter& writer, Op op, Regs operands, const Reg& mask, bool inlined) {
  if (is_instruction(op)) return writer.intrinsic(ir::name_of(op), operands);
  int lanes = std::max(operands.front().lanes, operands.back().lanes);
  if (operands.front().element == Element::F32) {
    const auto in_float64 = [&](const Reg& wanted, bool is_often) {
      Regs wide;
      for (const Reg& operand : operands) wide.push_back(writer.convert(operand, Element::F64));
      return writer.convert(write_math(writer, op, wide, wanted, is_often), Element::F32);
    };
    if (lanes == 1 || !has_float32_form(op)) return in_float64(mask, inlined);
    for (Reg& operand : operands) operand = writer.splat(operand, lanes);
    return write_float32_math(writer, op, operands, mask,
                              [&](const Reg& wanted) { return in_float64(wanted, false); });
  }
  if (lanes == 1) return writer.call_host(Element::F64, ir::name_of(op), operands, Purity::Pure);

  for (Reg& operand : operands) operand = writer.splat(operand, lanes);
  const auto* function = std::find_if(std::begin(kVectorFunctions), std::end(kVectorFunctions),
                                      [op](const VectorFunction& candidate) { return candidate.op == op; });
  if (function == std::end(kVectorFunctions)) return write_lane_by_lane(writer, op, operands, mask);
  if (function->domain != nullptr) {
    // Idle lanes must not send the whole vector down the slow path.
    for (Reg& operand : operands) operand = writer.select(mask, operand, real(1));
  }
  return inlined ? write_inline(writer, *function, operands) : write_call(writer, *function, operands);
}

}  // namespace stanpede::targets::cpu
