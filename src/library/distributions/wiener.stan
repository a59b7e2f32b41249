// The time at which a diffusion first reaches the upper of two boundaries. They lie `a` apart. It starts the fraction w
// of the way up, at the time t0, with the drift v. From trial to trial the drift may vary normally (with the standard
// deviation sv), and the start and t0 uniformly (over the widths sw and st0).
// The `precision` that Stan takes for its derivatives is ignored: they are as exact as the values.

void check_wiener(real y, real a, real t0, real w, real v, real sv, real sw, real st0) {
  check_positive_finite("Random variable", y);
  check_positive_finite("Boundary separation", a);
  check_nonnegative("Nondecision time", t0);
  check__(y > t0, "Random variable is ", y, ", but must be greater than the nondecision time, ", t0);
  check_greater("A-priori bias", w, 0);
  check_less("A-priori bias", w, 1);
  check_finite("Drift rate", v);
  check_nonnegative("Inter-trial variability in drift rate", sv);
  check_finite("Inter-trial variability in drift rate", sv);
  check_nonnegative("Inter-trial variability in A-priori bias", sw);
  check_less("Inter-trial variability in A-priori bias", sw, 2 * fmin(w, 1 - w));
  check_nonnegative("Inter-trial variability in nondecision time", st0);
  check_finite("Inter-trial variability in nondecision time", st0);
}

// With no drift and a = 1, from the distance u. Each series is exact to rounding on its side of t = 1 / 2.
real std_wiener_log_density(real t, real u) {
  real total = 0;
  if (t < 0.5) {
    for (k in -3:3) total += (u + 2 * k) * exp(-2 * k * (u + k) / t);
    return log(total) - 0.5 * square(u) / t - 1.5 * log(t) - log_sqrt_two_pi();
  }
  real decay = 0.5 * square(pi()) * t;
  for (k in 1:4) total += k * exp((1 - k * k) * decay) * sin(k * pi() * u);
  return log(pi() * total) - decay;
}

// At the decision time t, from the start w.
real wiener_log_density(real w, real t, real a, real v, real sv) {
  real gap = a * (1 - w);
  real blur = square(sv) * t;
  real by_drift = (square(sv * gap) + v * (2 * gap - v * t)) / (1 + blur) - log1p(blur);
  return 0.5 * by_drift - 2 * log(a) + std_wiener_log_density(t / square(a), 1 - w);
}

real wiener_lpdf(real y, real a, real t0, real w, real v) {
  check_positive_finite("Nondecision time", t0);
  return wiener_lupdf(y | a, t0, w, v, 0);
}

real wiener_lpdf(real y, real a, real t0, real w, real v, real sv) {
  check_wiener(y, a, t0, w, v, sv, 0, 0);
  return keeps__(y, a, t0, w, v, sv) ? wiener_log_density(w, y - t0, a, v, sv) : 0;
}

real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real precision) {
  return wiener_lupdf(y | a, t0, w, v, sv);
}

real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real sw, real st0) {
  check_wiener(y, a, t0, w, v, sv, sw, st0);
  if (!keeps__(y, a, t0, w, v, sv, sw, st0)) return 0;
  return wiener_over_starts(wiener_log_delayed, w, sw, y - t0, a, v, sv, st0);
}

real wiener_lpdf(real y, real a, real t0, real w, real v, real sv, real sw, real st0, real precision) {
  return wiener_lupdf(y | a, t0, w, v, sv, sw, st0);
}

real wiener_log_tail(int survival, real y, real a, real t0, real w, real v, real sv, real sw, real st0) {
  check_wiener(y, a, t0, w, v, sv, sw, st0);
  return wiener_over_starts(wiener_log_delayed_tail, w, sw, survival, y - t0, a, v, sv, st0);
}

real wiener_log_tail(int survival, real y, real a, real t0, real w, real v, real sv, real sw, real st0,
                     real precision) {
  return wiener_log_tail(survival, y, a, t0, w, v, sv, sw, st0);
}

real wiener_log_tail(int survival, real y, real a, real t0, real w, real v) {
  return wiener_log_tail(survival, y, a, t0, w, v, 0, 0, 0);
}

real wiener_log_tail(int survival, real y, real a, real t0, real w, real v, real precision) {
  return wiener_log_tail(survival, y, a, t0, w, v);
}

// The two tails sum to the chance of reaching the upper boundary, not to 1.
real wiener_lcdf_unnorm(any y, any... args) {
  any each = wiener_log_tail(0, y, args...);
  return rank__(y) == 0 ? each : sum__(each);
}

real wiener_lccdf_unnorm(any y, any... args) {
  any each = wiener_log_tail(1, y, args...);
  return rank__(y) == 0 ? each : sum__(each);
}
