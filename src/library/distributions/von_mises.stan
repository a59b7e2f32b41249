void check_von_mises(real mu, real kappa) {
  check_finite("Location parameter", mu);
  check_nonnegative("Scale parameter", kappa);
  check_finite("Scale parameter", kappa);
}

real von_mises_lpdf(real y, real mu, real kappa) {
  check_finite("Random variable", y);
  check_von_mises(mu, kappa);
  real lp = 0;
  if (keeps__()) lp -= log(2 * pi());
  if (keeps__(kappa)) lp -= log_modified_bessel_first_kind(0, kappa);
  if (keeps__(y, mu, kappa)) lp += kappa * cos(y - mu);
  return lp;
}

real von_mises_log_kernel(real angle, real kappa) { return kappa * cos(angle); }

// The integral of the kernel, divided by exp(shift), over the part of [from, to] that lies between k * pi and
// (k + 1) * pi. The kernel is monotone there, and is followed until it has fallen by exp(-40). In a logarithm, the
// higher derivatives of a short part would cancel.
real von_mises_half_turn(real k, real from, real to, real kappa, real shift) {
  real low = from >= k * pi() ? from : k * pi();
  real high = to <= (k + 1) * pi() ? to : (k + 1) * pi();
  int falls = fmod(k, 2) == 0;
  real near = falls ? low - k * pi() : (k + 1) * pi() - high;
  real far = falls ? high - k * pi() : (k + 1) * pi() - low;
  real faded = detach__(cos(near) - 40 / kappa);
  if (far > near && cos(far) < faded) far = acos(faded);
  return far > near ? (far - near) * exp(log_average(von_mises_log_kernel, near, far, kappa) - shift) : 0.0;
}

real von_mises_log_tail(int survival, real y, real mu, real kappa) {
  check_bounded("Random variable", y, -pi(), pi());
  check_finite("Location parameter", mu);
  check_positive_finite("Scale parameter", kappa);
  if (y == -pi()) return log_tail_below_support(survival);
  if (y == pi()) return log_tail_above_support(survival);
  real from = (survival ? y : -pi()) - mu;
  real to = (survival ? pi() : y) - mu;
  int has_peak = floor(from / (2 * pi())) != floor(to / (2 * pi()));
  real shift = detach__(kappa * (has_peak ? 1.0 : fmax(cos(from), cos(to))));
  real mass = sum__({von_mises_half_turn(floor(from / pi()) + j, from, to, kappa, shift) for j in 0:2});
  real log_p = shift + log(mass) - log(2 * pi()) - log_modified_bessel_first_kind(0, kappa);
  return log_p > 0 ? 0 : log_p;
}

real von_mises_cdf(real y, real mu, real kappa) { return exp(von_mises_log_tail(0, y, mu, kappa)); }

real von_mises_lcdf(real y, real mu, real kappa) { return von_mises_log_tail(0, y, mu, kappa); }

real von_mises_lccdf(real y, real mu, real kappa) { return von_mises_log_tail(1, y, mu, kappa); }

// Best and Fisher's wrapped Cauchy envelope, in half angles so that no kappa cancels.
// As in Stan, the draw lies within pi of mu modulo 2 * pi.
real von_mises_rng(real mu, real kappa) {
  check_von_mises(mu, kappa);
  real least = 0.5 + 0.5 / (hypot(1, 2 * kappa) + 2 * kappa);
  real half_angle = 0;
  int accepted = 0;
  while (!accepted) {
    half_angle = atan(cauchy_rng(0, sqrt(0.5 * least / (0.5 * least + kappa))));
    real c = least + 2 * (kappa * square(sin(half_angle)));
    accepted = log(uniform__()) <= log(c) + 1 - c;
  }
  return mu - 2 * pi() * floor(mu / (2 * pi())) + 2 * half_angle;
}
