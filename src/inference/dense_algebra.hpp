// The little linear algebra that metrics, optimisers and approximations need, kept behind plain types because
// Eigen is slow to compile.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace stanpede::inference {

using Vector = std::vector<double>;

// Stored row after row.
struct RowMatrix {
  RowMatrix() = default;
  RowMatrix(size_t rows, size_t columns);

  std::span<double> operator[](size_t row) { return {values.data() + row * columns, columns}; }
  std::span<const double> operator[](size_t row) const { return {values.data() + row * columns, columns}; }

  size_t rows = 0;
  size_t columns = 0;
  Vector values;
};

double norm(std::span<const double> vector);

Vector times(const RowMatrix& matrix, std::span<const double> vector);

RowMatrix identity(size_t size, double diagonal = 1);
// The log of the absolute determinant, for a triangle.
double log_diagonal_product(const RowMatrix& matrix);
// Orthonormal rows with the same span.
RowMatrix orthonormal_basis(const RowMatrix& matrix);

RowMatrix transposed(const RowMatrix& matrix);
RowMatrix product(const RowMatrix& left, const RowMatrix& right);

// The upper triangle R with R'R = matrix, if that is positive definite.
std::optional<RowMatrix> cholesky_factor(const RowMatrix& matrix);

struct Spectrum {
  Vector values;      // ascending
  RowMatrix vectors;  // one in each row
};

// Of a symmetric matrix. Nothing if that is not finite.
std::optional<Spectrum> spectrum_of(const RowMatrix& matrix);

}  // namespace stanpede::inference
