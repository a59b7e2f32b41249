// Each row of y is a Gaussian process with one shared kernel, divided by that row's weight.

real multi_gp_cholesky_lpdf(matrix y, matrix L, vector w) {
  check_size_match("The rows of the random variable", rows(y), "Kernel scales", size(w));
  check_size_match("The columns of the random variable", cols(y), "Kernel matrix", rows(L));
  check_factor("Cholesky factor of the kernel matrix", L);
  check_positive_finite("Kernel scale", w);
  check_finite("Random variable", y);
  real lp = 0;
  if (keeps__()) lp -= log_sqrt_two_pi() * num_elements(y);
  if (keeps__(L)) lp -= 0.5 * rows(y) * log_determinant_from_factor(L);
  if (keeps__(w)) lp += 0.5 * cols(y) * sum__(log(w));
  if (keeps__(y, L, w)) lp -= 0.5 * dot_product(w, squared_lengths(y', L));
  return lp;
}

real multi_gp_lpdf(matrix y, matrix Sigma, vector w) {
  check_finite("Kernel matrix", Sigma);
  return multi_gp_cholesky_lupdf(y | checked_cholesky("Kernel matrix", Sigma), w);
}
