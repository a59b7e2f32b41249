// The hypergeometric functions. hypergeometric_series.stan computes them, after the transformations here.

// Not a number if the derivative has lost its digits, unless it is lost beside the value anyway.
real trusted_slope(tuple(real, real) slope, real value) {
  return slope.2 < 1e-4 || fabs__(slope.1) < 1e-10 * fabs__(value) ? slope.1 : not_a_number();
}

// The derivative by member k of (a..., b...).
real hypergeometric_slope(array[] real a, array[] real b, real z, real log_factor, real value, int k) {
  any above = {complex__(a[i], i == k ? complex_step() : 0.0) for i in 1:size(a)};
  any below = {complex__(b[j], size(a) + j == k ? complex_step() : 0.0) for j in 1:size(b)};
  return trusted_slope(hypergeometric_estimate(above, below, z, log_factor), value);
}

real hypergeometric_slope_by_z(array[] real a, array[] real b, real z, real log_factor, real value) {
  if (prod(a) == 0) return 0;
  any shifted = hypergeometric_estimate({a[i] + 1 for i in 1:size(a)}, {b[j] + 1 for j in 1:size(b)}, z, log_factor);
  return trusted_slope((prod(a) / prod(b) * shifted.1, shifted.2), value);
}

// The function times exp(log_factor), either of which alone may be out of range.
real hypergeometric_scaled(array[] real a, array[] real b, real z, real log_factor) {
  int p = size(a);
  int q = size(b);
  check_finite("a", a);
  check_finite("b", b);
  check_finite("z", z);
  real degree = hypergeometric_degree(a);
  check__(!(hypergeometric_degree(b) < degree), "the hypergeometric series has a pole at these lower parameters");
  check__(is_finite(degree) || z == 0 || p <= q || (p == q + 1 && (z < 1 || (z == 1 && sum(b) > sum(a)))),
          "the hypergeometric series diverges for z = ", z);
  tuple(real, real) estimate = hypergeometric_estimate(a, b, z, log_factor);
  check__(estimate.2 < 1e-8, "the hypergeometric function cannot be computed to eight digits at these arguments");
  real value = estimate.1;
  // Higher derivatives by the parameters are those of the method itself.
  if (order__() > 1) return value;
  return partials__(value, z, hypergeometric_slope_by_z(a, b, z, log_factor, value), log_factor, value)
         + sum__({partials__(0.0, a[i], hypergeometric_slope(a, b, z, log_factor, value, i)) for i in 1:p})
         + sum__({partials__(0.0, b[j], hypergeometric_slope(a, b, z, log_factor, value, p + j)) for j in 1:q});
}

real hypergeometric_1F0(real a, real z) {
  check_less("z", z, 1);
  return exp(-a * log1p__(-z));
}

// The parameters above, the argument and the log of the factor in each form of Gauss's function: the plain one,
// Pfaff's two, and Euler's.
tuple(array[] real, real, real) gauss_form(int form, real a1, real a2, real b, real z) {
  return ({form >= 2 ? b - a1 : a1, form % 2 == 1 ? b - a2 : a2}, form == 1 || form == 2 ? z / (z - 1) : z,
          form == 0 ? 0.0 : (form == 1 ? -a1 : form == 2 ? -a2 : b - a1 - a2) * log1p__(-z));
}

// The first form whose series is accurate, or else the best of those that are polynomials, or else the plain one.
int best_gauss_form(real a1, real a2, real b, real z) {
  int best = 0;
  real least = 1e-9;
  for (form in 0:(z < 1 && is_finite(a1 + a2 + b + z) && !is_nonpositive_integer(b) ? 3 : -1)) {
    any trial = gauss_form(form, a1, a2, b, z);
    int is_polynomial = is_finite(hypergeometric_degree(trial.1));
    int limit = is_polynomial ? 1000000 : fabs__(trial.2) < 0.99 ? 2000 : 1;
    real error = hypergeometric_sum(trial.1, {b}, trial.2, limit, 0).3;
    if (error < (is_polynomial ? least : 1e-14)) {
      best = form;
      least = error;
    }
    if (error < 1e-14) break;
  }
  return best;
}

// The chain rule through a form's argument and factor could cancel.
real gauss_slope_by_z(real a1, real a2, real b, real z, real value) {
  if (a1 * a2 == 0) return 0;
  any chosen = gauss_form(best_gauss_form(a1 + 1, a2 + 1, b + 1, z), a1 + 1, a2 + 1, b + 1, z);
  any shifted = hypergeometric_estimate(chosen.1, {b + 1}, chosen.2, chosen.3);
  return trusted_slope((a1 * a2 / b * shifted.1, shifted.2), value);
}

real gauss_function(real a1, real a2, real b, real z) {
  any chosen = gauss_form(detach__(best_gauss_form(a1, a2, b, z)), a1, a2, b, detach__(z));
  real value = hypergeometric_scaled(chosen.1, {b}, chosen.2, chosen.3);
  return order__() > 1 ? value : value + partials__(0.0, z, gauss_slope_by_z(a1, a2, b, z, value));
}

real sign_of_gamma(real x) { return x > 0 || fmod__(floor__(x), 2) == 0 ? 1.0 : -1.0; }

real kummer_function(real a, real b, real z) {
  int is_plain = z >= 0 || is_nonpositive_integer(a) || is_nonpositive_integer(b);
  real lower = a - b + 1;
  if (!is_plain && !is_nonpositive_integer(b - a) && -z > 1000 + 8 * (fabs__(a) + 1) * (fabs__(lower) + 1)) {
    // The asymptotic series, DLMF 13.7.2. Its exponential part has underflowed.
    real total = 1;
    for (back in 1:24) total = 1 - total * (a + (24 - back)) * (lower + (24 - back)) / ((25 - back) * z);
    return sign_of_gamma(b) * sign_of_gamma(b - a) * total * exp(lgamma_difference(b - a, a) - a * log(-z));
  }
  // For z < 0, Kummer's transformation avoids an alternating series.
  return hypergeometric_scaled({is_plain ? a : b - a}, {b}, is_plain ? z : -z, is_plain ? 0.0 : z);
}

real hypergeometric_2F1(real a1, real a2, real b, real z) { return hypergeometric_pFq({a1, a2}, {b}, z); }

real hypergeometric_3F2(any a, any b, real z) {
  check_size_match("a", size(a), "the number of upper parameters", 3);
  check_size_match("b", size(b), "the number of lower parameters", 2);
  return hypergeometric_pFq(a, b, z);
}

real hypergeometric_by_kind(array[] real a, array[] real b, real z) {
  if (known__(size(a) == 2 && size(b) == 1)) return gauss_function(a[1], a[2], b[1], z);
  else if (known__(size(a) == 1 && size(b) == 1)) return kummer_function(a[1], b[1], z);
  else return hypergeometric_scaled(a, b, z, 0);
}

// The Taylor series about z itself, as far as the order needs. Its k-th coefficient is the function with k added to
// each parameter, so no derivative by z passes through a transformation, where it could cancel.
real hypergeometric_by_taylor(array[] real a, array[] real b, real z) {
  real centre = detach__(z);
  int has_series = size(a) <= size(b) || (size(a) == size(b) + 1 && z < 1);
  real total = 0;
  real weight = 1;
  for (k in 0:(needs_curvature(z) ? order__() : 0)) {
    any above = {a[i] + k for i in 1:size(a)};
    any below = {b[j] + k for j in 1:size(b)};
    total += weight * hypergeometric_by_kind(above, below, centre);
    if (prod(below) == 0 || (prod(above) == 0 && !has_series)) break;
    weight *= prod(above) / prod(below) * (z - centre) / (k + 1);
  }
  return total;
}

real hypergeometric_pFq(any a, any b, real z) {
  any above = to_array_1d(to_vector(a));
  any below = to_array_1d(to_vector(b));
  return order__() > 1 ? hypergeometric_by_taylor(above, below, z) : hypergeometric_by_kind(above, below, z);
}
