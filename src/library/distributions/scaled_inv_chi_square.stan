// The inverse gamma distribution with shape nu / 2 and scale nu * s^2 / 2.

real scaled_inv_chi_square_scale(real nu, real s) {
  check_positive_finite("Scale parameter", s);
  return 0.5 * nu * square(s);
}

real scaled_inv_chi_square_lpdf(real y, real nu, real s) {
  real alpha = half_degrees_of_freedom(nu);
  real lp = inv_gamma_lupdf(y | alpha, scaled_inv_chi_square_scale(nu, s));
  // With s as the only parameter of the two, Stan drops this part of alpha * log(scale).
  if (keeps__(s) && !keeps__(nu)) lp -= alpha * log(alpha);
  return lp;
}

real scaled_inv_chi_square_cdf(real y, real nu, real s) {
  return inv_gamma_cdf(y | half_degrees_of_freedom(nu), scaled_inv_chi_square_scale(nu, s));
}

real scaled_inv_chi_square_lcdf(real y, real nu, real s) {
  return inv_gamma_lcdf(y | half_degrees_of_freedom(nu), scaled_inv_chi_square_scale(nu, s));
}

real scaled_inv_chi_square_lccdf(real y, real nu, real s) {
  return inv_gamma_lccdf(y | half_degrees_of_freedom(nu), scaled_inv_chi_square_scale(nu, s));
}

real scaled_inv_chi_square_rng(real nu, real s) {
  return inv_gamma_rng(half_degrees_of_freedom(nu), scaled_inv_chi_square_scale(nu, s));
}
