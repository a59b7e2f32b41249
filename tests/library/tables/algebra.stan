// Matrices too large to write out, which take the host routines.

matrix waves(int m, int n, real x) {
  matrix[m, n] A;
  for (i in 1:m) for (j in 1:n) A[i, j] = sin(x * i * j + i + 0.3 * j * j);
  return A;
}

matrix covariance(int n, real x) { return add_diag(tcrossprod(waves(n, n, x)) / n, x); }

real digest(matrix A) { return sum(A .* waves(rows(A), cols(A), 2)); }

vector both(tuple(matrix, matrix) x) { return append_row(to_vector(x.1), to_vector(x.2)); }

// Free of the signs that a decomposition may choose.
vector squares(tuple(matrix, vector) x) { return append_row(to_vector(square(x.1)), x.2); }
vector squares(tuple(matrix, vector, matrix) x) { return append_row(to_vector(square(x.1) * square(x.3')), x.2); }

matrix sparse_round_trip(matrix A) {
  tuple(vector[3], array[3] int, array[4] int) parts = csr_extract(A);
  return csr_to_dense_matrix(3, 2, parts.1, parts.2, parts.3);
}
