// The Wishart and inverse Wishart distributions, of a matrix or of its Cholesky factor.

void check_wishart(real nu, matrix scale) { check_greater("Degrees of freedom parameter", nu, rows(scale) - 1); }

void check_wishart_factors(matrix LW, real nu, matrix LS) {
  check_factor("Cholesky factor of the random variable", LW);
  check_factor("Cholesky factor of the scale matrix", LS);
  check_size_match("Random variable", rows(LW), "Scale matrix", rows(LS));
  check_wishart(nu, LS);
}

// The trace of (A * A') \ (B * B').
real trace_of_ratio(matrix A, matrix B) { return sum__(square(solve_lower(A, B))); }

real wishart_lpdf(matrix W, real nu, matrix S) {
  any LW = checked_cholesky("Random variable", W);
  any LS = checked_cholesky("Scale matrix", S);
  check_wishart_factors(LW, nu, LS);
  int K = rows(W);
  real lp = 0;
  if (keeps__(nu)) lp -= 0.5 * nu * K * log2() + lmgamma(K, 0.5 * nu);
  if (keeps__(nu, S)) lp -= 0.5 * nu * log_determinant_from_factor(LS);
  if (keeps__(W, nu)) lp += 0.5 * (nu - K - 1) * log_determinant_from_factor(LW);
  if (keeps__(W, S)) lp -= 0.5 * trace_of_ratio(LS, LW);
  return lp;
}

real inv_wishart_lpdf(matrix W, real nu, matrix S) {
  any LW = checked_cholesky("Random variable", W);
  any LS = checked_cholesky("Scale matrix", S);
  check_wishart_factors(LW, nu, LS);
  int K = rows(W);
  real lp = 0;
  if (keeps__(nu)) lp -= lmgamma(K, 0.5 * nu);
  if (keeps__(nu, S)) lp += 0.5 * nu * (log_determinant_from_factor(LS) - K * log2());
  if (keeps__(W, nu, S)) lp -= 0.5 * (nu + K + 1) * log_determinant_from_factor(LW);
  if (keeps__(W, S)) lp -= 0.5 * trace_of_ratio(LW, LS);
  return lp;
}

// Includes the constant of the factor's Jacobian.
real wishart_cholesky_log_constant(real nu, int K) { return K * log2() * (1 - 0.5 * nu) - lmgamma(K, 0.5 * nu); }

real wishart_cholesky_lpdf(matrix LW, real nu, matrix LS) {
  check_wishart_factors(LW, nu, LS);
  int K = rows(LW);
  real lp = 0;
  if (keeps__(nu)) lp += wishart_cholesky_log_constant(nu, K);
  if (keeps__(LW, nu, LS)) {
    lp += sum__({(nu - k) * log(LW[k, k]) - nu * log(LS[k, k]) for k in 1:K}) - 0.5 * trace_of_ratio(LS, LW);
  }
  return lp;
}

real inv_wishart_cholesky_lpdf(matrix LW, real nu, matrix LS) {
  check_wishart_factors(LW, nu, LS);
  int K = rows(LW);
  real lp = 0;
  if (keeps__(nu)) lp += wishart_cholesky_log_constant(nu, K);
  if (keeps__(LW, nu, LS)) {
    lp += sum__({nu * log(LS[k, k]) - (nu + k) * log(LW[k, k]) for k in 1:K}) - 0.5 * trace_of_ratio(LW, LS);
  }
  return lp;
}

// Bartlett's lower triangle B, for which B * B' is a standard Wishart matrix. If `reversed`, B' * B is one.
matrix bartlett_rng(real nu, matrix LS, int reversed) {
  check_factor("Cholesky factor of the scale matrix", LS);
  check_wishart(nu, LS);
  int K = rows(LS);
  return [[j > i ? 0.0 : j < i ? std_normal_rng() : sqrt(chi_square_rng(nu - (reversed ? K - i : i - 1))) for j in 1:K]
          for i in 1:K];
}

matrix wishart_cholesky_rng(real nu, matrix LS) { return LS * bartlett_rng(nu, LS, 0); }

matrix inv_wishart_cholesky_rng(real nu, matrix LS) { return mdivide_right_tri_low(LS, bartlett_rng(nu, LS, 1)); }

matrix wishart_rng(real nu, matrix S) { return tcrossprod(wishart_cholesky_rng(nu, checked_cholesky("Scale matrix", S))); }

matrix inv_wishart_rng(real nu, matrix S) {
  return tcrossprod(inv_wishart_cholesky_rng(nu, checked_cholesky("Scale matrix", S)));
}
