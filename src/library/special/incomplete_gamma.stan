// The regularised incomplete gamma functions. Each method finds the logarithm of one tail, with its derivative by a
// alone, and the other tail is the complement. For higher derivatives, the method itself is differentiated.

// log(x / base), given excess = x - base.
real log_quotient(real x, real base, real excess) {
  return fabs__(excess) < 0.5 * base ? log1p__(excess / base) : log(x) - log(base);
}

// log(x^a exp(-x) / gamma(a))
real log_gamma_kernel(real a, real x) {
  if (a >= 10) return a * log_quotient(x, a, x - a) - (x - a) + 0.5 * log(a) - log_sqrt_two_pi() - stirling_series(a);
  else return a * log(x) - x - lgamma(a);
}

// log(P / kernel), for x < a + 1: the sum of x^n / (a (a + 1) ... (a + n)).
real log_gamma_series(real a, real x) {
  real term = 1;
  real total = 1;
  real harmonic = 0;
  real slope = 0;
  int n = 0;
  while (term > 1e-18 * total && n < 10000) {
    n += 1;
    real r = 1 / (a + n);
    term *= x * r;
    harmonic += r;
    total += term;
    slope -= term * harmonic;
  }
  real value = log__(total / a);
  return order__() > 1 ? value : partials__(value, a, slope / total - 1 / a);
}

// log(Q / kernel), for x >= a + 1: Legendre's continued fraction by Lentz's method. Each ratio carries the derivative
// of its logarithm, which must settle too: for a whole number a the fraction ends but its derivative does not.
real log_gamma_fraction(real a, real x) {
  real fraction = x + 1 - a;
  real slope = -1 / fraction;
  real c = fraction;
  real c_slope = slope;
  real d = 0;
  real d_slope = 0;
  int n = 0;
  int is_open = 1;
  while (is_open && n < 10000) {
    n += 1;
    real above = n * (a - n);
    real below = (x - a) + (2 * n + 1);
    real next_c = below + above / c;
    real next_d = 1 / (below + above * d);
    c_slope = ((n - above * c_slope) / c - 1) / next_c;
    d_slope = (1 - (n + above * d_slope) * d) * next_d;
    c = next_c;
    d = next_d;
    fraction *= c * d;
    slope += c_slope + d_slope;
    is_open = fabs__(c * d - 1) > 1e-15 || fabs__(c_slope + d_slope) > 1e-14 * (fabs__(slope) + fabs__(c_slope));
  }
  return order__() > 1 ? -log__(fraction) : partials__(-log__(fraction), a, -slope);
}

// log(P) for a < 0.001 and x < a + 1, where it is so near zero that Q needs its relative accuracy.
real log_gamma_p_for_tiny_shape(real a, real x) {
  real power = 1;
  real total = 0;
  real slope = 0;
  for (n in 1:20) {
    power *= -x / n;
    total += power / (a + n);
    slope -= power / square(a + n);
  }
  // The Taylor series of lgamma(1 + a), whose coefficients are zeta(k) / k.
  real log_factorial = -a * (euler_gamma() - a * (0.8224670334241132 - a * (0.4006856343865314
                       - a * (0.2705808084277845 - a * (0.2073855510286740 - a * (0.1695571769974082
                       - a * 0.1440498967688461))))));
  return a * log(x) - log_factorial + log1p__(a * (order__() > 1 ? total : partials__(total, a, slope)));
}

// The logarithm of the tail beyond x, for huge a and x within 2% of it: Temme's uniform expansion (DLMF 8.12).
real log_gamma_tail_for_huge_shape(real a, real x, int is_lower) {
  real mu = (x - a) / a;
  real t = 1 / (2 + mu);
  real s = square(mu * t);
  real eta = mu * sqrt__(2 * t - 4 * mu * t * t * t * (1.0 / 3 + s * (0.2 + s * (1.0 / 7))));
  real correction = -1.0 / 3 + eta * (1.0 / 12 - eta * (2.0 / 135 - eta * (1.0 / 864 + eta * (1.0 / 2835))))
                    - (1.0 / 540 + eta * (1.0 / 288)) / a;
  real root = is_lower ? sqrt__(a) : -sqrt__(a);
  return log_Phi(eta * root) + log1p__(-inverse_mills_ratio(eta * root) * correction / root);
}

// Zero, with the derivatives of P at x = 0, from as many terms of its series as the order needs. Only for a whole
// number a are they neither zero nor infinite.
real gamma_p_at_zero(real a, real x) {
  real term = 1;
  real total = 0;
  for (k in 1:order__()) {
    term *= x * (k == 1 ? 1.0 : k <= a ? 1.0 / (k - 1) : -1 / detach__(k - a));
    if (k >= a && a == floor__(a)) total += term / k;
  }
  return total;
}

real log_gamma_tail(real a, real x, int wants_lower) {
  real fixed = held_at_first_order(x);
  int is_lower = x < a + 1;
  real tail;
  if (x == 0 || is_inf(x) || is_inf(a)) {
    tail = is_lower != wants_lower ? (x == 0 ? log1p__(0 - gamma_p_at_zero(a, x)) : 0.0) : negative_infinity();
  } else {
    real kernel = log_gamma_kernel(a, fixed);
    real relative;
    if (a > 1e5 && fabs__(x - a) < 0.02 * a) {
      tail = log_gamma_tail_for_huge_shape(a, fixed, is_lower);
      relative = tail - kernel;
    } else if (a < 0.001 && is_lower) {
      tail = log_gamma_p_for_tiny_shape(a, fixed);
      relative = tail - kernel;
    } else {
      relative = is_lower ? log_gamma_series(a, fixed) : log_gamma_fraction(a, fixed);
      tail = kernel + relative;
    }
    if (order__() < 2) tail += partials__(0.0, x, (is_lower ? 1 : -1) * exp__(-relative) / x);
    if (is_lower != wants_lower) tail = log1m_exp(tail);
  }
  return tail;
}

real log_gamma_p(real a, real x) { return log_gamma_tail(a, x, 1); }
real log_gamma_q(real a, real x) { return log_gamma_tail(a, x, 0); }

void check_incomplete_gamma(real a, real x) {
  check__(!(a <= 0), "first argument is ", a, ", but must be positive");
  check_not_below("second argument", x, 0);
}

real gamma_p(real a, real x) {
  check_incomplete_gamma(a, x);
  return x == 0 && a == a ? gamma_p_at_zero(a, x) : exp(log_gamma_p(a, x));
}

real gamma_q(real a, real x) {
  check_incomplete_gamma(a, x);
  return exp(log_gamma_q(a, x));
}
