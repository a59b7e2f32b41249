// The gradient through eigenvectors whose eigenvalues tie, by l'Hopital's rule.
//
// Two vectors turn towards each other by X = P / gap. So P's cotangent is N / gap, where N is that of X. For
// a smooth function of the matrix, N vanishes with the gap, and the quotient's limit is dN / dgap along any
// direction that splits the tie. A program in forward mode has both at hand when it is reversed: N is the
// cotangent of X's tangent, and dN is that of X.
#include <cmath>
#include <complex>
#include <limits>

#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

using Complex = std::complex<double>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

void run_zeros(Operands, Operands results) {
  for (const Operand& result : results) {
    size_t count = 1;
    for (const int size : result.dims) count *= size;
    std::fill_n(static_cast<double*>(result.elements), count, 0.0);
  }
}

Value* or_zeros(Builder& b, Value* array, Value* example) {
  return array ? array : b.fill(b.real(0), b.dims(example));
}

// The operands are the values, and the number that becomes their cotangent.
Values pull_back_split(Builder& b, const Values& operands, const Values&, const Values&,
                       const std::vector<bool>&) {
  return {b.fill(b.index(operands[1], {b.integer(0)}), b.dims(operands[0])), nullptr};
}

// Positive, so that sums of singular values grow too.
Values push_forward_split(Builder& b, const Values& operands, const Values&, const Values&) {
  return {b.tabulate(b.dims(operands[0]),
                     [&](const Values& at) { return b.apply(Op::ToReal, {b.add(at[0], b.integer(1))}); })};
}

std::vector<double> column_lengths(Dense a) {
  std::vector<double> lengths(a.columns);
  for (int j = 0; j < a.columns; ++j) lengths[j] = cblas_dnrm2(a.rows, &a(0, j), a.stride);
  return lengths;
}

// What the cotangents tell of N.
enum class Evidence : uint8_t {
  Whole,      // N, and the terms that it is summed from
  Cancelled,  // N, but its terms have cancelled before they reach the vectors
  Partial,    // perhaps only a part of N, which vanishes in sum with the part of another call
};

struct Scales {
  double radius;     // the largest magnitude among the values
  double magnitude;  // that of this pair of them
  double size;       // of the longest column of the vectors' cotangent
  double terms;      // the size of those that N is summed from
};

// The limit serves if it explains N to within rounding. Otherwise the gap is wide enough for the quotient, or
// the function is not smooth.
Complex quotient_or_limit(Complex n, Complex gap, Complex limit, Scales scales, Evidence evidence) {
  const auto [radius, magnitude, size, terms] = scales;
  const bool is_tied = std::abs(gap) <= 1e-9 * radius;
  if (is_tied && evidence == Evidence::Partial) {
    // All calls must choose alike, so the gap decides. Near zero, each part of a smooth function's N is
    // small.
    const bool is_rough = magnitude <= 1e-7 * radius && std::abs(n) > 1e-3 * size;
    return is_rough ? std::numeric_limits<double>::quiet_NaN() : limit;
  }
  if (!std::isfinite(std::abs(limit))) return is_tied || std::abs(n) <= 1e-7 * size ? limit : n / gap;
  const double expected = std::abs(gap * limit), miss = std::abs(n - gap * limit);
  // The terms have rounding of their own, which can be large beside them, as in log(1 + x) near zero.
  double share = 4 * kEpsilon;
  if (evidence != Evidence::Partial && terms <= 1e-6 * size && miss <= 0.3 * expected) share = 1e-13;
  if (std::abs(gap) <= 1e-12 * radius && expected <= 1e-10 * size) share = 1e-10;
  if (miss <= share * size + kEpsilon * (64 * terms + 4 * magnitude * std::abs(limit))) return limit;
  return gap == 0.0 ? 0.0 : n / gap;
}

// The operands are N, dN, the gaps, their tangents, the values' magnitudes and the vectors' cotangent.
template <Evidence evidence>
void run_limits(Operands operands, Operands results) {
  const Dense result = dense(results[0]);
  const size_t count = result.size() / 2;
  if (count == 0) return;
  // A real part lies above its imaginary part.
  const auto at = [&](size_t operand, size_t k) {
    const double* parts = dense(operands[operand]).elements;
    return Complex(parts[k], parts[count + k]);
  };
  std::vector<Complex> limits(count);
  double largest = 0;
  for (size_t k = 0; k < count; ++k) {
    if (at(1, k) != 0.0) limits[k] = at(1, k) / conj(at(3, k));
    if (std::isfinite(std::abs(limits[k]))) largest = std::max(largest, std::abs(limits[k]));
  }
  const std::span magnitudes(static_cast<const double*>(operands[4].elements), result.columns);
  const std::vector<double> lengths = column_lengths(dense(operands[5]));
  const double radius = std::ranges::max(magnitudes), size = std::ranges::max(lengths);
  const bool is_square = result.rows == 2 * result.columns;
  for (size_t k = 0; k < count; ++k) {
    const size_t j = k % lengths.size(), i = is_square ? k / lengths.size() : j;
    const double hidden = evidence == Evidence::Cancelled ? size + magnitudes[j] * largest : 0;
    const Scales scales{radius, magnitudes[j], size + hidden, std::max(lengths[i], lengths[j]) + hidden};
    const bool is_unused = at(0, k) == 0.0 && limits[k] == 0.0;
    const Complex found =
        is_unused ? 0.0 : quotient_or_limit(at(0, k), conj(at(2, k)), limits[k], scales, evidence);
    result.elements[k] = found.real();
    result.elements[count + k] = found.imag();
  }
}

template <Evidence evidence>
const Routine kLimits{"limits_at_ties", RoutineKind::Other, like_operand<0>, run_limits<evidence>};

// The operands are P, the gaps, the values' magnitudes and the vectors.
Shapes over_gaps_shapes(Builder& b, const Values& operands) {
  return {{Scalar::F64, b.dims(operands[0])}, {Scalar::F64, b.dims(operands[3])}};
}

// Here the first is P's tangent, a fifth is the gaps' tangent, and the results' tangents follow them.
Shapes with_tangents_shapes(Builder& b, const Values& operands) {
  const Shapes plain = over_gaps_shapes(b, operands);
  return {plain[0], plain[1], plain[0], plain[1]};
}

template <Evidence evidence>
Values pull_back_with_tangents(Builder& b, const Values& operands, const Values&, const Values& cotangents,
                               const std::vector<bool>&) {
  return b.routine(kLimits<evidence>,
                   {or_zeros(b, cotangents[2], operands[0]), or_zeros(b, cotangents[0], operands[0]),
                    operands[1], operands[4], operands[2], or_zeros(b, cotangents[3], operands[3])});
}

template <Evidence evidence>
const Routine kWithTangents{"over_tied_gaps_forward", RoutineKind::Other, with_tangents_shapes, run_zeros,
                            pull_back_with_tangents<evidence>};

template <Evidence evidence>
Values push_forward_over_gaps(Builder& b, const Values& operands, const Values&, const Values& tangents) {
  return b.routine(kWithTangents<evidence>, {or_zeros(b, tangents[0], operands[0]), operands[1], operands[2],
                                             operands[3], or_zeros(b, tangents[1], operands[1])});
}

}  // namespace

const Routine kSplitTies{"split_ties", RoutineKind::Other, like_operand<0>,
                         run_zeros,    pull_back_split,    push_forward_split};
const Routine kOverTiedGaps{"over_tied_gaps", RoutineKind::Other,
                            over_gaps_shapes, run_zeros,
                            nullptr,          push_forward_over_gaps<Evidence::Whole>};
const Routine kOverCancelledGaps{"over_cancelled_gaps",
                                 RoutineKind::Other,
                                 over_gaps_shapes,
                                 run_zeros,
                                 nullptr,
                                 push_forward_over_gaps<Evidence::Cancelled>};
const Routine kOverSharedGaps{"over_shared_gaps",
                              RoutineKind::Other,
                              over_gaps_shapes,
                              run_zeros,
                              nullptr,
                              push_forward_over_gaps<Evidence::Partial>};

}  // namespace stanpede::runtime::routines
