// Integrals of the Wiener density over the start and over time. Every term is positive, so the tails do not cancel.

// Higher derivatives by a width need the average over it, even where it is zero.
real wiener_over_starts(any log_f, real w, real sw, any... args) {
  return sw == 0 && !needs_curvature(sw) ? log_f(w, args...) : log_average(log_f, w - 0.5 * sw, w + 0.5 * sw, args...);
}

real wiener_log_integrand(real log_t, real level, real slope, real w, real a, real v, real sv) {
  real t = exp(log_t);
  return log((level + slope * t) * t) + wiener_log_density(w, t, a, v, sv);
}

// The log integral of (level + slope * t) times the density, over the decision times from `from` to `to`.
// It runs over log t in three panels, and skips the ends where the density has fallen by exp(-40).
real wiener_log_integral(real from, real to, real level, real slope, real w, real a, real v, real sv) {
  real gap = a * (1 - w);
  real start = fmax(from, 0);
  real span = 45 + abs(v) * gap;
  real decay = 0.5 * square(pi() / a);
  real latest = detach__(start + span / (decay + 0.5 * square(v) / (1 + square(sv) * (start + span / decay))));
  real high = to < latest ? to : latest;
  real earliest = detach__(inv(inv(high) + (80 / gap + 2 * abs(v) + 9 * sv) / gap));
  real low = from > earliest ? from : earliest;
  real panel = log1p((high - low) / low) / 3;
  return log(panel) + log_sum_exp({log_average(wiener_log_integrand, log(low) + (j - 1) * panel, log(low) + j * panel,
                                               level, slope, w, a, v, sv) for j in 1:3});
}

real wiener_log_undelayed(real t, real w, real a, real v, real sv) { return wiener_log_density(w, t, a, v, sv); }

// The density at t of the decision time plus a delay that is uniform from 0 to st0.
real wiener_log_delayed(real w, real t, real a, real v, real sv, real st0) {
  if (t - st0 == t && !needs_curvature(st0)) return wiener_log_undelayed(t - 0.5 * st0, w, a, v, sv);
  // The derivatives of a short integral and of its division by st0 would cancel.
  if (st0 < 1e-3 * t) return log_average(wiener_log_undelayed, t - st0, t, w, a, v, sv);
  return wiener_log_integral(t - st0, t, inv(st0), 0, w, a, v, sv);
}

real wiener_log_undelayed_tail(real t, int survival, real w, real a, real v, real sv) {
  return wiener_log_integral(survival ? t : 0, survival ? positive_infinity() : t, 1, 0, w, a, v, sv);
}

// A decision between t - st0 and t counts for each tail by the chance that the delay puts it there.
real wiener_log_delayed_tail(real w, int survival, real t, real a, real v, real sv, real st0) {
  if (needs_curvature(st0) && st0 < 1e-3 * t) {
    return log_average(wiener_log_undelayed_tail, t - st0, t, survival, w, a, v, sv);
  }
  int is_brief = st0 <= 1e-12 * t;
  real edge = is_brief ? t - 0.5 * st0 : survival ? t : t - st0;
  real log_p = edge > 0 ? wiener_log_undelayed_tail(edge, survival, w, a, v, sv) : negative_infinity();
  if (is_brief) return log_p;
  real level = survival ? 1 - t / st0 : t / st0;
  return log_sum_exp(log_p, wiener_log_integral(t - st0, t, level, (survival ? 1 : -1) / st0, w, a, v, sv));
}
