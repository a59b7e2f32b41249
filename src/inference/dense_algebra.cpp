#include "inference/dense_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace stanpede::inference {
namespace {

// Eigen stores by column, so it sees the transpose.
Eigen::Map<const Eigen::MatrixXd> transpose_view(const RowMatrix& matrix) {
  return {matrix.values.data(), static_cast<Eigen::Index>(matrix.columns),
          static_cast<Eigen::Index>(matrix.rows)};
}

RowMatrix from_transpose(const Eigen::MatrixXd& transpose) {
  RowMatrix matrix(transpose.cols(), transpose.rows());
  std::copy_n(transpose.data(), transpose.size(), matrix.values.begin());
  return matrix;
}

}  // namespace

RowMatrix transposed(const RowMatrix& matrix) { return from_transpose(transpose_view(matrix).transpose()); }

RowMatrix product(const RowMatrix& left, const RowMatrix& right) {
  return from_transpose(transpose_view(right) * transpose_view(left));
}

std::optional<RowMatrix> cholesky_factor(const RowMatrix& matrix) {
  const Eigen::LLT<Eigen::MatrixXd> cholesky(transpose_view(matrix));
  const Eigen::MatrixXd lower = cholesky.matrixL();
  if (cholesky.info() != Eigen::Success || !lower.allFinite()) return std::nullopt;
  return from_transpose(lower);
}

std::optional<Spectrum> spectrum_of(const RowMatrix& matrix) {
  if (matrix.rows == 0) return Spectrum{};
  if (!transpose_view(matrix).allFinite()) return std::nullopt;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(transpose_view(matrix));
  if (solver.info() != Eigen::Success) return std::nullopt;
  return Spectrum{.values = {solver.eigenvalues().begin(), solver.eigenvalues().end()},
                  .vectors = from_transpose(solver.eigenvectors())};
}

}  // namespace stanpede::inference
