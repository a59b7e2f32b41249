real skew_normal_lpdf(real y, real xi, real omega, real alpha) {
  check_finite("Shape parameter", alpha);
  real lp = normal_lupdf(y | xi, omega);
  if (keeps__(y, xi, omega, alpha)) lp += log2() + log_Phi(alpha * ((y - xi) * inv(omega)));
  return lp;
}

real std_skew_normal_log_density(real z, real alpha) {
  return log2() - log_sqrt_two_pi() - 0.5 * square(z) + log_Phi(alpha * z);
}

// Far below 0, Owen's formula cancels. There the density is integrated, back to where it has fallen by exp(-40).
real std_skew_normal_lcdf(real z, real alpha) {
  real by_owen = std_normal_cdf(z) - 2 * owens_t(z, alpha);
  if (z >= 0 || by_owen > 1e-4) return log(by_owen);
  real steep = fmax(alpha, 0);
  // The slope and the curvature of the log density are at least these in size, all the way down.
  real slope = -z * (1 + square(steep));
  real curvature = 1 + 0.6 * square(steep);
  real reach = detach__(80 / (slope + sqrt(square(slope) + 80 * curvature)));
  return log(reach) + log_average(std_skew_normal_log_density, z - reach, z, alpha);
}

real skew_normal_log_tail(int survival, real y, real xi, real omega, real alpha) {
  check_normal(y, xi, omega);
  check_finite("Shape parameter", alpha);
  if (is_inf(y)) return y < 0 ? log_tail_below_support(survival) : log_tail_above_support(survival);
  real z = (y - xi) / omega;
  int above_mean = z > sqrt(2 / pi()) * alpha / hypot(1, alpha);
  real side = above_mean ? -1 : 1;
  return log_complement_if(survival != above_mean, std_skew_normal_lcdf(side * z | side * alpha));
}

real skew_normal_cdf(real y, real xi, real omega, real alpha) {
  return exp(skew_normal_log_tail(0, y, xi, omega, alpha));
}

real skew_normal_lcdf(real y, real xi, real omega, real alpha) { return skew_normal_log_tail(0, y, xi, omega, alpha); }

real skew_normal_lccdf(real y, real xi, real omega, real alpha) { return skew_normal_log_tail(1, y, xi, omega, alpha); }

real skew_normal_rng(real xi, real omega, real alpha) {
  check_finite("Location parameter", xi);
  check_positive("Scale parameter", omega);
  check_finite("Shape parameter", alpha);
  real z = std_normal_rng();
  return xi + omega * (std_normal_rng() < alpha * z ? z : -z);
}
