// The gamma distribution with shape nu / 2 and inverse scale 1 / 2.

real half_degrees_of_freedom(real nu) {
  check_positive_finite("Degrees of freedom parameter", nu);
  return 0.5 * nu;
}

// Unlike the gamma density, this one allows y = 0.
real chi_square_lpdf(real y, real nu) {
  check_nonnegative("Random variable", y);
  real alpha = half_degrees_of_freedom(nu);
  real lp = 0;
  if (keeps__(nu)) lp -= alpha * log2() + lgamma(alpha);
  if (keeps__(y, nu)) lp += lmultiply(alpha - 1, y);
  if (keeps__(y)) lp -= 0.5 * y;
  return lp;
}

real chi_square_cdf(real y, real nu) { return gamma_cdf(y | half_degrees_of_freedom(nu), 0.5); }

real chi_square_lcdf(real y, real nu) { return gamma_lcdf(y | half_degrees_of_freedom(nu), 0.5); }

real chi_square_lccdf(real y, real nu) { return gamma_lccdf(y | half_degrees_of_freedom(nu), 0.5); }

real chi_square_rng(real nu) { return gamma_rng(half_degrees_of_freedom(nu), 0.5); }
