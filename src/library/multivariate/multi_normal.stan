real multi_normal_by_factor_lpdf(any y, any mu, matrix L) {
  int n = check_elliptical(y, mu, "Covariance matrix", L);
  real lp = 0;
  if (keeps__()) lp -= log_sqrt_two_pi() * rows(L) * n;
  if (keeps__(L)) lp -= 0.5 * n * log_determinant_from_factor(L);
  if (keeps__(y, mu, L)) lp -= 0.5 * sum__(squared_mahalanobis(y, mu, L, n));
  return lp;
}

real multi_normal_lpdf(any y, any mu, matrix Sigma) {
  check_positive("The number of rows of the covariance matrix", rows(Sigma));
  return multi_normal_by_factor_lupdf(y | mu, checked_cholesky("Covariance matrix", Sigma));
}

// As in Stan, the factor is checked only when it serves an array.
real multi_normal_cholesky_lpdf(any y, any mu, matrix L) {
  if (rank__(y) > 1 || rank__(mu) > 1) check_factor("Cholesky factor of the covariance matrix", L);
  return multi_normal_by_factor_lupdf(y | mu, L);
}

void check_factor(any name, matrix L) {
  check_square(name, L);
  if (!made_by__("cholesky", L)) check_triangle_of_cholesky_factor(name, L);
}

real multi_normal_prec_lpdf(any y, any mu, matrix Omega) {
  check_positive("The number of rows of the precision matrix", rows(Omega));
  int n = check_elliptical(y, mu, "Precision matrix", Omega);
  any L = checked_cholesky("Precision matrix", Omega);
  real lp = 0;
  if (keeps__()) lp -= log_sqrt_two_pi() * rows(L) * n;
  if (keeps__(Omega)) lp += 0.5 * n * log_determinant_from_factor(L);
  if (keeps__(y, mu, Omega)) lp -= 0.5 * sum__({quad_form(Omega, deviation(y, mu, i, rows(L))) for i in 1:n});
  return lp;
}

vector normal_noise_rng(matrix L) { return L * [std_normal_rng() for k in 1:rows(L)]'; }

any multi_normal_rng(any mu, matrix Sigma) {
  return elliptical_rng(mu, checked_cholesky("Covariance matrix", Sigma), normal_noise_rng);
}

any multi_normal_cholesky_rng(any mu, matrix L) {
  check_factor("Cholesky factor of the covariance matrix", L);
  return elliptical_rng(mu, L, normal_noise_rng);
}
