// Bounds, offsets and multipliers of a scalar. An infinite bound is no bound.

// A draw that its file has rounded past a bound is read without the checks, and comes back to just within it.
real distance_inside(real distance) { return distance < 0 ? -1e-3 * distance : distance; }

real lower_bound_constrain(real y, real lb) { return lb == negative_infinity() ? y : exp(y) + lb; }

real lower_bound_jacobian(real y, real lb) {
  jacobian += lb == negative_infinity() ? 0.0 : y;
  return lower_bound_constrain(y, lb);
}

real lower_bound_unconstrain(real x, real lb) {
  check_greater_or_equal("Lower bounded variable", x, lb);
  return lb == negative_infinity() ? x : log(distance_inside(x - lb));
}

real upper_bound_constrain(real y, real ub) { return ub == positive_infinity() ? y : ub - exp(y); }

real upper_bound_jacobian(real y, real ub) {
  jacobian += ub == positive_infinity() ? 0.0 : y;
  return upper_bound_constrain(y, ub);
}

real upper_bound_unconstrain(real x, real ub) {
  check_less_or_equal("Upper bounded variable", x, ub);
  return ub == positive_infinity() ? x : log(distance_inside(ub - x));
}

real lower_upper_bound_constrain(real y, real lb, real ub) {
  if (ub == positive_infinity()) {
    return lower_bound_constrain(y, lb);
  } else if (lb == negative_infinity()) {
    return upper_bound_constrain(y, ub);
  } else {
    check_less("Lower bound", lb, ub);
    return (ub - lb) * inv_logit(y) + lb;
  }
}

real lower_upper_bound_jacobian(real y, real lb, real ub) {
  int bounds = (lb != negative_infinity()) + (ub != positive_infinity());
  jacobian += bounds == 2 ? log(ub - lb) + log_logistic_slope(y) : bounds == 1 ? y : 0.0;
  return lower_upper_bound_constrain(y, lb, ub);
}

real lower_upper_bound_unconstrain(real x, real lb, real ub) {
  if (ub == positive_infinity()) {
    return lower_bound_unconstrain(x, lb);
  } else if (lb == negative_infinity()) {
    return upper_bound_unconstrain(x, ub);
  } else {
    check_bounded("Bounded variable", x, lb, ub);
    real share = (x - lb) / (ub - lb);
    return share > 1 ? -logit(distance_inside((ub - x) / (ub - lb))) : logit(distance_inside(share));
  }
}

void check_offset_multiplier(real mu, real sigma) {
  check_finite("offset", mu);
  check_positive_finite("multiplier", sigma);
}

real offset_multiplier_constrain(real y, real mu, real sigma) {
  check_offset_multiplier(mu, sigma);
  return sigma * y + mu;
}

real offset_multiplier_jacobian(real y, real mu, real sigma) {
  jacobian += log(sigma);
  return offset_multiplier_constrain(y, mu, sigma);
}

real offset_multiplier_unconstrain(real x, real mu, real sigma) {
  check_offset_multiplier(mu, sigma);
  return (x - mu) / sigma;
}
