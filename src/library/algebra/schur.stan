// The complex Schur decomposition A = U * T * U^H. The host finds it, and first-order perturbation gives its derivative.

any complex_schur_decompose(complex_matrix A) {
  check_square("the matrix", A);
  any found = routine__("complex_schur", detach__(real__(A)), detach__(imag__(A)));
  any U = complex__(found.1, found.2);
  any T = complex__(found.3, found.4);
  any P = conj(U') * A * U;
  any X = schur_rotation(T, P);
  any change = P + T * X - X * T;
  int n = rows(A);
  return (restated(U, U * X), [[j < i ? T[i, j] : restated(T[i, j], change[i, j]) for j in 1:n] for i in 1:n]);
}

// The skew-Hermitian X for which P + T * X - X * T is upper triangular.
complex_matrix schur_rotation(complex_matrix T, complex_matrix P) {
  int n = rows(T);
  complex_matrix[n, n] X = rep_matrix(to_complex(), n, n);
  for (j in 1:n) {
    for (up in 0:(n - j - 1)) {
      int i = n - up;
      complex rest = P[i, j] + sum({T[i, k] * X[k, j] for k in (i + 1):n}) - sum({X[i, k] * T[k, j] for k in 1:(j - 1)});
      X[i, j] = rest * inv_or_zero(T[j, j] - T[i, i]);
    }
  }
  return X - conj(X');
}

complex_matrix complex_schur_decompose_u(complex_matrix A) { return complex_schur_decompose(A).1; }
complex_matrix complex_schur_decompose_t(complex_matrix A) { return complex_schur_decompose(A).2; }
