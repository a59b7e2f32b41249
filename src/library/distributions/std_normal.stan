real std_normal_lpdf(real y) { return normal_lupdf(y | 0, 1); }

real std_normal_cdf(real y) {
  check_not_nan("Random variable", y);
  return normal_upper_tail(-y);
}

real std_normal_lcdf(real y) { return normal_lcdf(y | 0, 1); }

real std_normal_lccdf(real y) { return normal_lccdf(y | 0, 1); }

real std_normal_rng() { return inv_Phi(uniform__()); }
