#include <limits>

#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

// At this size and below, plain loops beat calls to BLAS.
constexpr int kLeaf = 16;

void clear_above_diagonal(Dense a) {
  for (int i = 0; i < a.rows; ++i) std::fill_n(&a(i, i) + 1, a.columns - i - 1, 0.0);
}

void run_cholesky(Operands operands, Operands results) {
  Dense l = copy_to(results[0], operands[0]);
  char triangle = 'U';  // LAPACK sees the transpose
  int failed_row = 0;
  dpotrf_(&triangle, &l.rows, l.elements, &l.stride, &failed_row);
  if (failed_row > 0) l(failed_row - 1, failed_row - 1) = std::numeric_limits<double>::quiet_NaN();
  clear_above_diagonal(l);
}

// The steps of the row-by-row factorisation, reversed.
void reverse_leaf(Dense l, Dense seed) {
  for (int i = l.rows - 1; i >= 0; --i) {
    for (int j = i; j >= 0; --j) {
      double rest = seed(i, j) / (i == j ? 2 * l(j, j) : l(j, j));
      if (j < i) seed(j, j) -= rest * l(i, j);
      seed(i, j) = rest;
      for (int k = 0; k < j; ++k) {
        seed(i, k) -= rest * l(j, k);
        seed(j, k) -= rest * l(i, k);
      }
    }
  }
}

void scale_diagonal(Dense a, double factor) {
  for (int i = 0; i < a.rows; ++i) a(i, i) *= factor;
}

// Turns the lower triangle of `seed` from the factor's cotangent into the matrix's, by reversing
//   L11 = chol(A11),  L21 = A21 / L11',  L22 = chol(A22 - L21 L21').
// That takes 5/6 n^3 operations, where the closed form with two solves takes 3 n^3.
void reverse_factorisation(Dense l, Dense seed) {
  if (l.rows <= kLeaf) return reverse_leaf(l, seed);
  int m = l.rows / 2, n = l.rows - m;
  Dense l11 = l.block(0, 0, m, m), l21 = l.block(m, 0, n, m);
  Dense s11 = seed.block(0, 0, m, m), s21 = seed.block(m, 0, n, m), s22 = seed.block(m, m, n, n);
  reverse_factorisation(l.block(m, m, n, n), s22);
  // With its diagonal doubled, the triangle stands for S22 + S22'.
  scale_diagonal(s22, 2);
  cblas_dsymm(CblasRowMajor, CblasLeft, CblasLower, n, m, -1, s22.elements, seed.stride, l21.elements,
              l.stride, 1, s21.elements, seed.stride);
  scale_diagonal(s22, 0.5);
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n, m, 1, l11.elements,
              l.stride, s21.elements, seed.stride);
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, m, n, -1, s21.elements, seed.stride, l21.elements,
              l.stride, 1, s11.elements, seed.stride);
  reverse_factorisation(l11, s11);
}

void run_cholesky_adjoint(Operands operands, Operands results) {
  Dense seed = copy_to(results[0], operands[1]);
  reverse_factorisation(dense(operands[0]), seed);
  clear_above_diagonal(seed);
}

Values pull_back_cholesky(Builder& builder, const Values&, const Values& results, const Values& cotangents,
                          const std::vector<bool>&) {
  if (!cotangents[0]) return {nullptr};
  return builder.routine(kCholeskyAdjoint, {results[0], cotangents[0]});
}

// With D the symmetric tangent, the factor's is L times the lower triangle of L \ D / L', its diagonal
// halved.
Values push_forward_cholesky(Builder& b, const Values&, const Values& results, const Values& tangents) {
  Value* factor = results[0];
  Value* symmetric = b.tabulate(b.dims(factor), [&](const Values& at) {
    return b.index(tangents[0], {b.apply(Op::Max, at), b.apply(Op::Min, at)});
  });
  Value* half_way = transposed(b, b.routine(kSolveLower, {factor, symmetric})[0]);
  Value* whitened = b.routine(kSolveLower, {factor, half_way})[0];
  Value* halved = b.tabulate(b.dims(factor), [&](const Values& at) {
    return b.mul(b.index(whitened, at), b.select(b.eq(at[0], at[1]), b.real(0.5), b.real(1)));
  });
  return {product(b, factor, lower_triangle(b, halved))};
}

// By halves, since OpenBLAS's own inverse spends most of its time outside the matrix product.
void invert_triangle(Dense l) {
  if (l.rows <= kLeaf) {
    char triangle = 'U', diagonal = 'N';
    int zero_pivot = 0;
    dtrtri_(&triangle, &diagonal, &l.rows, l.elements, &l.stride, &zero_pivot);
    if (zero_pivot > 0) l(zero_pivot - 1, zero_pivot - 1) = std::numeric_limits<double>::infinity();
    return;
  }
  int m = (l.rows / 2 + 7) / 8 * 8, n = l.rows - m;
  Dense l11 = l.block(0, 0, m, m), l21 = l.block(m, 0, n, m), l22 = l.block(m, m, n, n);
  invert_triangle(l11);
  invert_triangle(l22);
  cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n, m, 1, l11.elements,
              l.stride, l21.elements, l.stride);
  cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, m, -1, l22.elements,
              l.stride, l21.elements, l.stride);
}

void run_cholesky_inverse(Operands operands, Operands results) {
  Dense inverse = copy_to(results[0], operands[0]);
  invert_triangle(inverse);
  char triangle = 'U';
  int bad_argument = 0;
  dlauum_(&triangle, &inverse.rows, inverse.elements, &inverse.stride, &bad_argument);
  mirror_lower_triangle(inverse);
}

// With V the inverse of L L', and S its cotangent, L has the cotangent -V (S + S') V L, and V L is L' \ I.
Values pull_back_cholesky_inverse(Builder& builder, const Values& operands, const Values& results,
                                  const Values& cotangents, const std::vector<bool>&) {
  if (!cotangents[0]) return {nullptr};
  Value* spread = product(builder, both_ways(builder, cotangents[0]), results[0]);
  Value* solved = builder.routine(kSolveLower, {operands[0], spread})[0];
  return {lower_triangle(builder, negated(builder, transposed(builder, solved)))};
}

// With D the factor's tangent, that of the inverse V is -V D (L \ I) and its transpose.
Values push_forward_cholesky_inverse(Builder& b, const Values& operands, const Values& results,
                                     const Values& tangents) {
  Value* turned = product(b, transposed(b, lower_triangle(b, tangents[0])), results[0]);
  return {negated(b, both_ways(b, b.routine(kSolveLowerTransposed, {operands[0], turned})[0]))};
}

}  // namespace

const Routine kCholesky{"cholesky",   RoutineKind::Cholesky, like_operand<0>,
                        run_cholesky, pull_back_cholesky,    push_forward_cholesky};
const Routine kCholeskyAdjoint{"cholesky_adjoint", RoutineKind::CholeskyAdjoint, like_operand<0>,
                               run_cholesky_adjoint};
const Routine kCholeskyInverse{
    "cholesky_inverse",   RoutineKind::CholeskyInverse, like_operand<0>,
    run_cholesky_inverse, pull_back_cholesky_inverse,   push_forward_cholesky_inverse};

}  // namespace stanpede::runtime::routines
