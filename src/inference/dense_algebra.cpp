#include "inference/dense_algebra.hpp"

#include <fmt/core.h>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "inference/hmc/vector_loops.hpp"
#include "platform/memory.hpp"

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

RowMatrix::RowMatrix(size_t rows, size_t columns) try : rows(rows), columns(columns), values(rows * columns) {
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(
      failure, fmt::format("a matrix of {} by {} over the parameters", rows, columns),
      "A dense metric, BFGS, Newton's and Laplace's methods and full-rank ADVI need the square of "
      "the number of parameters. A diagonal metric, L-BFGS and Pathfinder do not.");
}

double norm(std::span<const double> vector) { return std::sqrt(dot_product(vector, vector)); }

Vector times(const RowMatrix& matrix, std::span<const double> vector) {
  Vector image(matrix.rows);
  for (size_t k = 0; k < matrix.rows; ++k) image[k] = dot_product(matrix[k], vector);
  return image;
}

RowMatrix identity(size_t size, double diagonal) {
  RowMatrix matrix(size, size);
  for (size_t k = 0; k < size; ++k) matrix[k][k] = diagonal;
  return matrix;
}

double log_diagonal_product(const RowMatrix& matrix) {
  double sum = 0;
  for (size_t k = 0; k < matrix.rows; ++k) sum += std::log(std::abs(matrix[k][k]));
  return sum;
}

// Gram-Schmidt, twice. A row that the second round shrinks again was only rounding, and is left out.
RowMatrix orthonormal_basis(const RowMatrix& matrix) {
  RowMatrix basis(0, matrix.columns);
  for (size_t k = 0; k < matrix.rows && basis.rows < basis.columns; ++k) {
    Vector row(matrix[k].begin(), matrix[k].end());
    const auto orthogonalize = [&] {
      for (size_t j = 0; j < basis.rows; ++j) add_multiple(-dot_product(basis[j], row), basis[j], row);
      return norm(row);
    };
    const double first = orthogonalize();
    const double second = orthogonalize();
    if (second <= first / 2) continue;
    for (const double element : row) basis.values.push_back(element / second);
    ++basis.rows;
  }
  return basis;
}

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
