// The regularised incomplete beta function and its inverse. Here y is always 1 - x, passed beside x so that neither
// loses its digits near zero. As for the incomplete gamma functions, the methods state first derivatives, and are
// themselves differentiated for higher ones.

// log(x^a y^b / beta(a, b))
real log_beta_kernel(real a, real b, real x, real y) {
  if (a >= 10 && b >= 10) {
    real n = a + b;
    real excess = b * x - a * y;
    return a * log_quotient(n * x, a, excess) + b * log_quotient(n * y, b, -excess) + 0.5 * log(a * (b / n))
           - log_sqrt_two_pi() + (stirling_series(n) - stirling_series(a) - stirling_series(b));
  } else {
    return a * log_quotient(x, 1, -y) + b * log_quotient(y, 1, -x) - lbeta(a, b);
  }
}

// log(kernel / I), for x < (a + 1) / (a + b + 2), with its derivatives by a and b alone: Didonato and Morris's
// continued fraction by Lentz's method. The ratios c and d carry the derivatives of their logarithms.
real log_beta_fraction(real a, real b, real x, real y) {
  real lead = a * y - b * x + 1;
  real fraction = lead * (a / (a + 1));
  real by_a = y / lead + 1 / (a * (a + 1));
  real by_b = -x / lead;
  real c = fraction;
  real c_by_a = by_a;
  real c_by_b = by_b;
  real d = 0;
  real d_by_a = 0;
  real d_by_b = 0;
  int m = 0;
  int is_open = 1;
  while (is_open && m < 1000000) {
    m += 1;
    real earlier = 1 / (a + (2 * m - 1));
    real later = 1 / (a + (2 * m + 1));
    real weight = m * x * earlier;
    real middle = lead + m * (1 + y);
    real common = (a + (m - 1)) * earlier * weight * x;
    real total = a + b + (m - 1);
    real above = common * total * (b - m);
    real above_by_a = above * earlier * (m / (a + (m - 1)) + (m - b) / total);
    real above_by_b = common * (total + (b - m));
    real below = m + weight * (b - m) + (a + m) * later * middle;
    real below_by_a = later * ((m + 1) * later * middle + (a + m) * y) - weight * (b - m) * earlier;
    real below_by_b = weight - (a + m) * later * x;

    real next_c = below + above / c;
    real next_d = 1 / (below + above * d);
    c_by_a = (below_by_a + (above_by_a - above * c_by_a) / c) / next_c;
    c_by_b = (below_by_b + (above_by_b - above * c_by_b) / c) / next_c;
    d_by_a = -(below_by_a + (above_by_a + above * d_by_a) * d) * next_d;
    d_by_b = -(below_by_b + (above_by_b + above * d_by_b) * d) * next_d;
    c = next_c;
    d = next_d;
    fraction *= c * d;
    by_a += c_by_a + d_by_a;
    by_b += c_by_b + d_by_b;
    is_open = fabs__(c * d - 1) > 1e-15 || fabs__(c_by_a + d_by_a) > 1e-14 * (fabs__(by_a) + fabs__(c_by_a))
              || fabs__(c_by_b + d_by_b) > 1e-14 * (fabs__(by_b) + fabs__(c_by_b));
  }
  check__(!is_open, "the incomplete beta function did not converge for the shapes ", a, " and ", b);
  return order__() > 1 ? log__(fraction) : partials__(log__(fraction), a, by_a, b, by_b);
}

// log(I) for a < 1e-4 and x as above, where it can be so near zero that 1 - I needs its relative accuracy.
real log_inc_beta_for_tiny_shape(real a, real b, real x) {
  real term = 1;
  real term_by_b = 0;
  real total = 0;
  real by_a = 0;
  real by_b = 0;
  for (n in 1:56) {
    term_by_b = (term_by_b * (n - b) - term) * x / n;
    term *= (n - b) * x / n;
    total += term / (a + n);
    by_a -= term / square(a + n);
    by_b += term_by_b / (a + n);
  }
  if (order__() < 2) total = partials__(total, a, by_a, b, by_b);
  return a * log(x) - lgamma_step(1, a) + lgamma_step(b, a) + log1p__(a * total);
}

// Zero, with the derivatives of I at x = 0, from as many terms of its series as the order needs. Only for a whole
// number a are they neither zero nor infinite.
real inc_beta_at_zero(real a, real b, real x) {
  real whole = floor__(a);
  real term = 1;
  real total = 0;
  for (k in 1:order__()) {
    term *= x * (k <= whole ? (b + (k - 1)) / max(k - 1, 1) : 1 - b / (k - whole));
    if (k >= a && a == whole) total += term / k;
  }
  return total;
}

// The derivative flows through the smaller of x and y. For the upper tail, swap a with b and x with y.
real log_inc_beta(real a, real b, real x, real y) {
  real tail;
  if (x == 0 || y == 0) {
    tail = x == 0 ? negative_infinity() : log1p__(0 - inc_beta_at_zero(b, a, y));
  } else {
    int is_lower = x * (b + 1) < y * (a + 1);
    real p = is_lower ? a : b;
    real q = is_lower ? b : a;
    real smaller = x < y ? x : -y;
    real u = held_at_first_order(is_lower ? partials__(x, smaller, 1.0) : partials__(y, smaller, -1.0));
    real v = held_at_first_order(is_lower ? partials__(y, smaller, -1.0) : partials__(x, smaller, 1.0));
    real log_fraction = log_beta_fraction(p, q, u, v);
    real slope = (is_lower ? 1 : -1) * exp__(log_fraction) / (x * y);
    tail = p < 1e-4 ? log_inc_beta_for_tiny_shape(p, q, u) : log_beta_kernel(p, q, u, v) - log_fraction;
    if (order__() < 2) tail += partials__(0.0, smaller, slope);
    if (!is_lower) tail = log1m_exp(tail > 0 ? 0.0 : tail);
  }
  return tail;
}

real inc_beta(real a, real b, real x) {
  check_nonnegative("a", a);
  check_nonnegative("b", b);
  check_positive("a + b", a + b);
  check_probability("x", x);
  if (a == 0 || b == 0) return a == 0;
  else if (x == 0) return inc_beta_at_zero(a, b, x);
  else return exp(log_inc_beta(a, b, x, 1 - x));
}

// One step of Newton's method towards the log odds t at which log(I) is log_p.
real beta_quantile_step(real a, real b, real log_p, real t) {
  real x = inv_logit(t);
  real y = inv_logit_complement(t);
  real log_tail = log_inc_beta(a, b, x, y);
  return (log_p - log_tail) * detach__(exp(log_tail - log_beta_kernel(a, b, x, y)));
}

// log(I) is concave in t, so Newton's method converges from any start. A last step, from the detached root, has
// the root's first derivatives, and covers the linear stretch where x or y would underflow. Each repeat of it makes
// one more order right.
real beta_quantile_log_odds(real a, real b, real log_p) {
  real t = detach__(log(a) - log(b));
  int steps = 0;
  int is_open = 1;
  while (is_open && steps < 200) {
    real next = fmin(fmax(t + detach__(beta_quantile_step(a, b, log_p, t)), -700), 700);
    is_open = fabs__(next - t) > 1e-13 * (1 + fabs__(t));
    t = next;
    steps += 1;
  }
  real root = t + beta_quantile_step(a, b, log_p, detach__(t));
  for (sweep in 2:order__()) {
    real start = partials__(t, root, 1.0);
    root = start + beta_quantile_step(a, b, log_p, start);
  }
  return root;
}

real inv_inc_beta(real a, real b, real p) {
  check_positive("a", a);
  check_positive("b", b);
  check_probability("p", p);
  if (p == 0 || p == 1) return detach__(p);
  int is_lower = p <= 0.5;
  real t = beta_quantile_log_odds(is_lower ? a : b, is_lower ? b : a, log(is_lower ? p : 1 - p));
  return inv_logit(is_lower ? t : -t);
}
