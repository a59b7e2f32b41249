#include <cmath>

#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

template <CBLAS_TRANSPOSE how>
void run_solve_lower(Operands operands, Operands results) {
  Dense l = dense(operands[0]), x = copy_to(results[0], operands[1]);
  if (x.columns == 1) {
    cblas_dtrsv(CblasRowMajor, CblasLower, how, CblasNonUnit, l.rows, l.elements, l.stride, x.elements, 1);
  } else {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, how, CblasNonUnit, x.rows, x.columns, 1, l.elements,
                l.stride, x.elements, x.stride);
  }
}

// The lower triangle of -a b'.
Value* lower_cotangent(Builder& builder, Value* a, Value* b) {
  return lower_triangle(builder, product(builder, negated(builder, a), transposed(builder, b)));
}

template <CBLAS_TRANSPOSE how>
Values pull_back_solve_lower(Builder& builder, const Values& operands, const Values& results,
                             const Values& cotangents, const std::vector<bool>& wanted) {
  if (!cotangents[0]) return {nullptr, nullptr};
  bool plain = how == CblasNoTrans;
  Value* back = builder.routine(plain ? kSolveLowerTransposed : kSolveLower, {operands[0], cotangents[0]})[0];
  if (!wanted[0]) return {nullptr, back};
  return {plain ? lower_cotangent(builder, back, results[0]) : lower_cotangent(builder, results[0], back),
          back};
}

template <CBLAS_TRANSPOSE how>
Values push_forward_solve_lower(Builder& b, const Values& operands, const Values& results,
                                const Values& tangents) {
  const bool plain = how == CblasNoTrans;
  Value* rest = tangents[1];
  if (tangents[0]) {
    Value* change = negated(b, lower_triangle(b, tangents[0]));
    rest = plus(b, rest, product(b, plain ? change : transposed(b, change), results[0]));
  }
  return b.routine(plain ? kSolveLower : kSolveLowerTransposed, {operands[0], rest});
}

// The factors of the transpose, which is how LAPACK sees a row-major matrix.
struct Lu {
  explicit Lu(Dense a) : n(a.rows), stride(a.stride), factors(a.elements, a.elements + a.size()), pivots(n) {
    int zero_pivot = 0;
    dgetrf_(&n, &n, factors.data(), &stride, pivots.data(), &zero_pivot);
  }

  int n;
  int stride;
  std::vector<double> factors;
  std::vector<int> pivots;
};

void run_solve_right(Operands operands, Operands results) {
  Lu lu(dense(operands[1]));
  Dense x = copy_to(results[0], operands[0]);
  char as_given = 'N';
  int bad_argument = 0;
  dgetrs_(&as_given, &lu.n, &x.rows, lu.factors.data(), &lu.stride, lu.pivots.data(), x.elements, &x.stride,
          &bad_argument);
}

Values pull_back_solve_right(Builder& builder, const Values& operands, const Values& results,
                             const Values& cotangents, const std::vector<bool>& wanted) {
  if (!cotangents[0]) return {nullptr, nullptr};
  Value* back = builder.routine(kSolveRight, {cotangents[0], transposed(builder, operands[1])})[0];
  return {back,
          wanted[1] ? product(builder, transposed(builder, results[0]), negated(builder, back)) : nullptr};
}

Values push_forward_solve_right(Builder& b, const Values& operands, const Values& results,
                                const Values& tangents) {
  Value* by_divisor = tangents[1] ? product(b, results[0], negated(b, tangents[1])) : nullptr;
  return b.routine(kSolveRight, {plus(b, tangents[0], by_divisor), operands[1]});
}

// A matrix that is twice as wide as it is high is complex, with each element's two parts side by side.
Shapes lu_shape(Builder& builder, const Values& operands) {
  return {{Scalar::F64,
           {builder.add(builder.dim(operands[0], 0), builder.integer(1)), builder.dim(operands[0], 1)}}};
}

// The factors are those of the transpose. A last row says how far on each pivot lay.
void run_lu(Operands operands, Operands results) {
  const Dense a = dense(operands[0]), factors = dense(results[0]);
  std::copy_n(a.elements, a.size(), factors.elements);
  int n = a.rows, stride = std::max(n, 1), zero_pivot = 0;
  std::vector<int> pivots(n);
  (a.columns == n ? dgetrf_ : zgetrf_)(&n, &n, factors.elements, &stride, pivots.data(), &zero_pivot);
  for (int i = 0; i < a.columns; ++i) factors(n, i) = i < n ? pivots[i] - 1 - i : 0;
}

template <CBLAS_TRANSPOSE how>
void run_lu_solve(Operands operands, Operands results) {
  const Dense factors = dense(operands[0]);
  const int n = factors.rows - 1;
  const ptrdiff_t parts = factors.columns == n ? 1 : 2;
  auto* x = static_cast<double*>(results[0].elements);
  std::copy_n(static_cast<const double*>(operands[1].elements), factors.columns, x);
  const auto swap = [&](int i) {
    const int other = i + static_cast<int>(factors(n, i));
    if (other != i) std::swap_ranges(x + (parts * i), x + (parts * (i + 1)), x + (parts * other));
  };
  const auto solve = [&](CBLAS_UPLO side, CBLAS_DIAG diagonal) {
    if (parts == 2) return cblas_ztrsv(CblasRowMajor, side, how, diagonal, n, factors.elements, n, x, 1);
    cblas_dtrsv(CblasRowMajor, side, how, diagonal, n, factors.elements, factors.stride, x, 1);
  };
  if (how == CblasNoTrans) {
    solve(CblasLower, CblasNonUnit);
    solve(CblasUpper, CblasUnit);
    for (int i = n; i-- > 0;) swap(i);
  } else {
    for (int i = 0; i < n; ++i) swap(i);
    solve(CblasUpper, CblasUnit);
    solve(CblasLower, CblasNonUnit);
  }
}

const Routine kLuSolveTransposed{"lu_solve_transposed", RoutineKind::Other, like_operand<1>,
                                 run_lu_solve<CblasConjTrans>};

// The factors have no derivative.
Values pull_back_lu_solve(Builder& builder, const Values& operands, const Values&, const Values& cotangents,
                          const std::vector<bool>&) {
  return {nullptr, builder.routine(kLuSolveTransposed, {operands[0], cotangents[0]})[0]};
}

Values push_forward_lu_solve(Builder& b, const Values& operands, const Values&, const Values& tangents) {
  return b.routine(kLuSolve, {operands[0], tangents[1]});
}

Shapes determinant_shape(Builder& builder, const Values&) {
  return {{Scalar::F64, {builder.integer(1)}}, {Scalar::F64, {builder.integer(1)}}};
}

void run_determinant(Operands operands, Operands results) {
  Lu lu(dense(operands[0]));
  double determinant = 1, log_magnitude = 0;
  for (size_t i = 0; i < lu.pivots.size(); ++i) {
    double pivot = lu.factors[i * lu.stride + i];
    determinant *= lu.pivots[i] == static_cast<int>(i) + 1 ? pivot : -pivot;
    log_magnitude += std::log(std::fabs(pivot));
  }
  *static_cast<double*>(results[0].elements) = determinant;
  *static_cast<double*>(results[1].elements) = log_magnitude;
}

Values pull_back_determinant(Builder& builder, const Values& operands, const Values& results,
                             const Values& cotangents, const std::vector<bool>&) {
  auto only = [&](Value* array) { return builder.index(array, {builder.integer(0)}); };
  Value* scale = cotangents[1] ? only(cotangents[1]) : builder.real(0);
  if (cotangents[0]) scale = builder.add(scale, builder.mul(only(cotangents[0]), only(results[0])));
  Value* scaled_identity = builder.tabulate(builder.dims(operands[0]), [&](const Values& at) {
    return builder.select(builder.eq(at[0], at[1]), scale, builder.real(0));
  });
  return {transposed(builder, builder.routine(kSolveRight, {scaled_identity, operands[0]})[0])};
}

Values push_forward_determinant(Builder& b, const Values& operands, const Values& results,
                                const Values& tangents) {
  Value* ratio = b.routine(kSolveRight, {tangents[0], operands[0]})[0];
  Value* trace =
      b.sum(Scalar::F64, {b.dim(ratio, 0)}, [&](const Values& at) { return b.index(ratio, {at[0], at[0]}); });
  return {b.pack({b.mul(b.index(results[0], {b.integer(0)}), trace)}), b.pack({trace})};
}

}  // namespace

const Routine kSolveLower{"solve_lower",
                          RoutineKind::SolveLower,
                          like_operand<1>,
                          run_solve_lower<CblasNoTrans>,
                          pull_back_solve_lower<CblasNoTrans>,
                          push_forward_solve_lower<CblasNoTrans>};
const Routine kSolveLowerTransposed{
    "solve_lower_transposed",    RoutineKind::SolveLowerTransposed, like_operand<1>,
    run_solve_lower<CblasTrans>, pull_back_solve_lower<CblasTrans>, push_forward_solve_lower<CblasTrans>};
const Routine kSolveRight{"solve_right",   RoutineKind::Other,    like_operand<0>,
                          run_solve_right, pull_back_solve_right, push_forward_solve_right};
const Routine kLu{"lu", RoutineKind::Other, lu_shape, run_lu};
const Routine kLuSolve{"lu_solve",         RoutineKind::Other,   like_operand<1>, run_lu_solve<CblasNoTrans>,
                       pull_back_lu_solve, push_forward_lu_solve};
const Routine kDeterminant{"determinant",   RoutineKind::Other,    determinant_shape,
                           run_determinant, pull_back_determinant, push_forward_determinant};

}  // namespace stanpede::runtime::routines
