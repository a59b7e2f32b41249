// Lewandowski, Kurowicka and Joe's distribution of correlation matrices.

real lkj_log_constant(real eta, int K) {
  return sum__({lgamma(eta + 0.5 * (K - 1)) - lgamma(eta + 0.5 * (K - 1 - k)) - 0.5 * k * log(pi()) for k in 1:(K - 1)});
}

real lkj_corr_lpdf(matrix R, real eta) {
  check_positive("Shape parameter", eta);
  check_corr_matrix("Correlation matrix", R);
  real lp = 0;
  if (keeps__(eta)) lp += lkj_log_constant(eta, rows(R));
  if (keeps__(R, eta)) lp += (eta - 1) * log_determinant_from_factor(unchecked_cholesky(R));
  return lp;
}

real lkj_corr_cholesky_lpdf(matrix L, real eta) {
  check_positive("Shape parameter", eta);
  check_factor("Random variable", L);
  int K = rows(L);
  real lp = 0;
  if (keeps__(eta)) lp += lkj_log_constant(eta, K);
  if (keeps__(L, eta)) lp += sum__({(K - k + 2 * eta - 2) * log(L[k, k]) for k in 2:K});
  return lp;
}

real lkj_cov_lpdf(matrix Sigma, vector mu, vector sigma, real eta) {
  check_square("Covariance matrix", Sigma);
  check_finite("Covariance matrix", Sigma);
  any sds = sqrt(diagonal(Sigma));
  return lognormal_lupdf(sds | mu, sigma) + lkj_corr_lupdf(quad_form_diag(Sigma, inv(sds)) | eta);
}

// The partial correlations of a C-vine are independent, each a symmetric beta variate on (-1, 1).
matrix lkj_corr_cholesky_rng(int K, real eta) {
  check_positive("The number of rows", K);
  check_positive_finite("Shape parameter", eta);
  matrix[K, K] L = rep_matrix(0.0, K, K);
  for (i in 1:K) {
    real remaining = 1;
    for (j in 1:(i - 1)) {
      real shape = eta + 0.5 * (K - 1 - j);
      real half_log_odds = 0.5 * beta_log_odds_rng(shape, shape);
      L[i, j] = remaining * tanh(half_log_odds);
      remaining /= cosh(half_log_odds);
    }
    L[i, i] = remaining;
  }
  return L;
}

matrix lkj_corr_rng(int K, real eta) { return tcrossprod(lkj_corr_cholesky_rng(K, eta)); }
