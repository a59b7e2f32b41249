// Covariance matrices and their Cholesky factors. The vector holds the factor's lower trapezoid row by row, with
// the logarithm of each diagonal element.

// How many elements the first m rows hold, of a lower trapezoid with n columns.
int trapezoid_size(int m, int n) { return (min(m, n) * (min(m, n) + 1)) %/% 2 + max(m - n, 0) * n; }

matrix cholesky_factor_cov_constrain(vector y, int M, int N) {
  check_greater_or_equal("The number of rows", M, N);
  check_size_match("the vector", size(y), "the factor's lower triangle", trapezoid_size(M, N));
  return [[j > i ? 0.0 : j == i ? exp(y[trapezoid_size(i, N)]) : y[trapezoid_size(i - 1, N) + j] for j in 1:N]
          for i in 1:M];
}

matrix cholesky_factor_cov_jacobian(vector y, int M, int N) {
  matrix[M, N] L = cholesky_factor_cov_constrain(y, M, N);
  jacobian += sum__({y[trapezoid_size(k, N)] for k in 1:N});
  return L;
}

vector cholesky_factor_cov_unconstrain(matrix L) {
  check_cholesky_factor_cov("Cholesky factor", L);
  int N = cols(L);
  any y = zeros_vector(trapezoid_size(rows(L), N));
  for (i in 1:rows(L)) {
    for (j in 1:min(i, N)) y[trapezoid_size(i - 1, N) + j] = j == i ? log(L[i, j]) : L[i, j];
  }
  return y;
}

matrix cov_matrix_constrain(vector y, int K) {
  return multiply_lower_tri_self_transpose(cholesky_factor_cov_constrain(y, K, K));
}

matrix cov_matrix_jacobian(vector y, int K) {
  matrix[K, K] x = cov_matrix_constrain(y, K);
  jacobian += K * log2() + sum__({(K - k + 2) * y[trapezoid_size(k, K)] for k in 1:K});
  return x;
}

vector cov_matrix_unconstrain(matrix x) { return cholesky_factor_cov_unconstrain(cholesky_decompose(x)); }
