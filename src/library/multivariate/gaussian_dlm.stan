// The Gaussian dynamic linear model: y[:, t] ~ normal(F' * theta[t], V) and theta[t] ~ normal(G * theta[t - 1], W),
// from theta[0] ~ normal(m0, C0). A Kalman filter sums the states out.

void check_dlm_covariance(any name, matrix A, int n) {
  check_size_match(name, rows(A), "what it is the covariance of", n);
  check_finite(name, A);
  check_pos_semidefinite(name, A);
}

real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, vector V, matrix W, vector m0, matrix C0) {
  return gaussian_dlm_obs_lupdf(y | F, G, diag_matrix(V), W, m0, C0);
}

real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
  check_square("G", G);
  check_size_match("The columns of F", cols(F), "the rows of y", rows(y));
  check_size_match("The rows of F", rows(F), "the rows of G", rows(G));
  check_size_match("m0", size(m0), "the rows of G", rows(G));
  check_finite("y", y);
  check_finite("F", F);
  check_finite("G", G);
  check_finite("m0", m0);
  check_dlm_covariance("V", V, rows(y));
  check_dlm_covariance("W", W, rows(G));
  check_dlm_covariance("C0", C0, rows(G));
  real lp = 0;
  if (keeps__()) lp -= log_sqrt_two_pi() * num_elements(y);
  if (keeps__(y, F, G, V, W, m0, C0)) lp -= 0.5 * kalman_deviance(y, F, G, V, W, m0, C0);
  return lp;
}

real kalman_deviance(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
  int n = rows(G);
  int r = rows(y);
  vector[n] m = m0;
  matrix[n, n] C = C0;
  real deviance = 0;
  for (t in 1:cols(y)) {
    vector[n] predicted = G * m;
    matrix[n, n] R = symmetric_part(G * C * G') + W;
    matrix[r, n] cross = F' * R;
    matrix[r, r] L = checked_cholesky("The forecast covariance", symmetric_part(cross * F + V));
    vector[r] surprise = mdivide_left_tri_low(L, col(y, t) - F' * predicted);
    matrix[r, n] gain = solve_lower(L, cross);
    m = predicted + gain' * surprise;
    C = R - crossprod(gain);
    deviance += 2 * sum__(log(diagonal(L))) + dot_self(surprise);
  }
  return deviance;
}
