real std_normal_lpdf(real y) { return normal_lupdf(y | 0, 1); }

real std_normal_cdf(real y) {
  check_not_nan("Random variable", y);
  return 0.5 * erfc(-y / sqrt2());
}

real std_normal_lcdf(real y) { return normal_lcdf(y | 0, 1); }

real std_normal_lccdf(real y) { return normal_lccdf(y | 0, 1); }

// Box and Muller's transform.
real std_normal_rng() {
  real radius = sqrt(2 * std_exponential_rng());
  return radius * cos(2 * pi() * uniform__());
}
