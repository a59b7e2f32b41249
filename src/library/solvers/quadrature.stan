// Integrals by Takahasi and Mori's double exponential rule: after a change of variable from x to t, the integrand dies
// away so fast that the trapezoidal rule doubles its digits with each halving of the step.

// The nodes come within about 1e-150 of a finite end, and go as far as 1e75 towards an infinite one.
real quadrature_reach() { return 5.375; }

// The node at t: x, its signed distance to the nearer end as Stan defines it, and dx/dt. At most one end is infinite.
any quadrature_node(real t, real a, real b) {
  real u = 0.5 * pi() * sinh(t);
  real du = 0.5 * pi() * cosh(t);
  int is_bounded = is_finite(b - a);
  int is_from_a = is_bounded ? t < 0 : is_finite(a);
  real share = inv_logit(-2 * fabs__(u));
  real gap = is_bounded ? (b - a) * share : exp(is_from_a ? u : -u);
  real end = is_from_a ? a : b;
  // The integrand may be singular at the end itself, so x is kept from rounding to it.
  real inside = fmin(fmax(gap, machine_precision() * fabs__(end)), 0.5 * (b - a));
  return (is_from_a ? a + inside : b - inside, is_bounded ? (is_from_a ? -gap : gap) : not_a_number(),
          is_bounded ? 2 * gap * (1 - share) * du : gap * du);
}

real integrand_at(any node, any f, any... args) { return f(node.1, node.2, args...); }

real quadrature_term(real t, real a, real b, any... integrand) {
  any node = quadrature_node(t, a, b);
  return node.3 * integrand_at(node, integrand...);
}

// Halves the step until the sum settles. Gives the step, and the first and last t whose terms count: further out, an
// integrand often has a value or a derivative of 0 * infinity.
any quadrature_grid(real a, real b, real tolerance, any... integrand) {
  real h = 0.25;
  real total = 0;
  real magnitude = 0;
  real first = positive_infinity();
  real last = negative_infinity();
  real error = positive_infinity();
  int level = 0;
  // While every term is zero, a narrow peak may yet turn up.
  while (level < 13 && (!(error <= tolerance * magnitude) || (magnitude == 0 && level < 6))) {
    real before = total;
    h *= 0.5;
    total *= 0.5;
    magnitude *= 0.5;
    int half_count = to_int__(quadrature_reach() / h);
    for (k in 0:(level == 0 ? 2 * half_count : half_count - 1)) {
      real t = h * (level == 0 ? k : 2 * k + 1) - quadrature_reach();
      real term = h * quadrature_term(t, a, b, integrand...);
      check__(is_finite(term) || fabs__(t) > (is_finite(b - a) ? 3.0 : 1.5), "the integrand is not finite at ",
              quadrature_node(t, a, b).1);
      if (term != 0 && is_finite(term)) {
        total += term;
        magnitude += fabs__(term);
        first = fmin(first, t);
        last = fmax(last, t);
      }
    }
    error = level == 0 ? positive_infinity() : fabs__(total - before);
    level += 1;
  }
  check__(error <= tolerance * magnitude, "the integral's estimated error, ", error, ", exceeds the relative tolerance times ",
          "the integral of its magnitude, ", magnitude);
  return magnitude == 0 ? (h, -3.0, 3.0) : (h, first, last);
}

// The integral between fixed limits. Its derivative is the same sum over the integrand's derivative.
real quadrature(real a, real b, real tolerance, any... integrand) {
  any grid = detach__(quadrature_grid(a, b, tolerance, integrand...));
  real total = 0;
  for (k in 0:to_int__((grid.3 - grid.2) / grid.1)) total += quadrature_term(grid.2 + k * grid.1, a, b, integrand...);
  return grid.1 * total;
}

real integrate_1d(any f, real a, real b, any theta, any x_r, any x_i, real tolerance) {
  check_less_or_equal("Lower limit", a, b);
  check__(a < b || is_finite(a), "both limits are ", a);
  // As in Stan, a range that crosses zero is split there.
  int pieces = a < 0 && b > 0 ? 2 : 1;
  array[3] real cuts = detach__({a, pieces == 2 ? 0.0 : b, b});
  real total = 0;
  for (k in 1:pieces) {
    if (a < b) total += quadrature(cuts[k], cuts[k + 1], tolerance, f, theta, x_r, x_i);
  }
  check__(is_finite(total), "the integral is ", total, ", but must be finite");
  any at_limits = detach__({integrand_at_limit(cuts, k, pieces, f, theta, x_r, x_i) for k in 1:2});
  return partials__(total, total, 1.0, a, -at_limits[1], b, at_limits[2]);
}

// The integrand just inside the lower (1) or the upper (2) limit.
real integrand_at_limit(array[] real cuts, int side, int pieces, any... integrand) {
  int piece = side == 1 ? 1 : pieces;
  if (is_inf(cuts[2 * side - 1])) return 0;
  return integrand_at(quadrature_node((2 * side - 3) * quadrature_reach(), cuts[piece], cuts[piece + 1]), integrand...);
}

real integrate_1d(any f, real a, real b, any theta, any x_r, any x_i) {
  return integrate_1d(f, a, b, theta, x_r, x_i, sqrt(machine_precision()));
}
