real multi_student_t_by_factor_lpdf(any y, real nu, any mu, matrix L) {
  check_positive_finite("Degrees of freedom parameter", nu);
  int n = check_elliptical(y, mu, "Scale matrix", L);
  real half_K = 0.5 * rows(L);
  real lp = 0;
  if (keeps__()) lp -= n * half_K * log(pi());
  if (keeps__(nu)) lp += n * (log_rising_ratio(0.5 * nu, half_K) - half_K * log2());
  if (keeps__(L)) lp -= 0.5 * n * log_determinant_from_factor(L);
  if (keeps__(y, nu, mu, L)) lp -= (0.5 * nu + half_K) * sum__(log1p(multiply(squared_mahalanobis(y, mu, L, n), inv(nu))));
  return lp;
}

real multi_student_t_lpdf(any y, real nu, any mu, matrix Sigma) {
  return multi_student_t_by_factor_lupdf(y | nu, mu, checked_cholesky("Scale matrix", Sigma));
}

real multi_student_t_cholesky_lpdf(any y, real nu, any mu, matrix L) {
  check_factor("Cholesky factor of the scale matrix", L);
  return multi_student_t_by_factor_lupdf(y | nu, mu, L);
}

// For a tiny nu the spread may be infinite, and must not meet the zeros of L.
vector student_t_noise_rng(matrix L, real nu) {
  check_positive_finite("Degrees of freedom parameter", nu);
  real spread = exp(0.5 * (log(0.5 * nu) - log_std_gamma_rng(0.5 * nu)));
  return spread * normal_noise_rng(L);
}

any multi_student_t_rng(real nu, any mu, matrix Sigma) {
  return elliptical_rng(mu, checked_cholesky("Scale matrix", Sigma), student_t_noise_rng, nu);
}

any multi_student_t_cholesky_rng(real nu, any mu, matrix L) {
  check_factor("Cholesky factor of the scale matrix", L);
  return elliptical_rng(mu, L, student_t_noise_rng, nu);
}
