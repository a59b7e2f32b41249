// The complex Schur decomposition A = U * T * U^H. The host finds it, and sweeps like those of eigen.stan give its
// derivatives: with E the change of A in the basis U, (T + E) * (I + X) = (I + X) * (T + dT).

any complex_schur_decompose(complex_matrix A) {
  check_square("the matrix", A);
  any found = routine__("complex_schur", detach__(real__(A)), detach__(imag__(A)));
  any U = complex__(found.1, found.2);
  any T = complex__(found.3, found.4);
  any E = adjoint(U) * change_in(A) * U;
  any X = schur_rotation(T, E);
  any dT = E + T * X - X * T;
  for (sweep in 2:order__()) {
    any R = E + E * X - X * dT;
    any H = -0.5 * (adjoint(X) * X);
    X = H + schur_rotation(T, R + T * H - H * T);
    dT = R + T * X - X * T;
  }
  int n = rows(A);
  return (with_surrogate(U, U * X), [[j < i ? T[i, j] : with_surrogate(T[i, j], dT[i, j]) for j in 1:n] for i in 1:n]);
}

// The skew-Hermitian X for which P + T * X - X * T is upper triangular. Equal eigenvalues leave none.
complex_matrix schur_rotation(complex_matrix T, complex_matrix P) {
  int n = rows(T);
  real narrowest = 1e-9 * spectral_radius(diagonal(T));
  complex_matrix[n, n] X = rep_matrix(to_complex(), n, n);
  for (j in 1:n) {
    for (up in 0:(n - j - 1)) {
      int i = n - up;
      complex rest = P[i, j] + sum({T[i, k] * X[k, j] for k in (i + 1):n}) - sum({X[i, k] * T[k, j] for k in 1:(j - 1)});
      complex gap = T[j, j] - T[i, i];
      X[i, j] = rest * (abs(gap) > narrowest ? 1 / gap : to_complex(not_a_number()));
    }
  }
  return X - adjoint(X);
}

complex_matrix complex_schur_decompose_u(complex_matrix A) { return complex_schur_decompose(A).1; }
complex_matrix complex_schur_decompose_t(complex_matrix A) { return complex_schur_decompose(A).2; }
