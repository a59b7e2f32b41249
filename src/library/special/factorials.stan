// The beta function, binomial coefficients and factorial powers.

real lbeta(real a, real b) {
  check_not_below("first argument", a, 0);
  check_not_below("second argument", b, 0);
  real small = a < b ? a : b;
  real large = a < b ? b : a;
  real value;
  if (small >= 10) {
    real share = small / (small + large);
    value = log_sqrt_two_pi() - 0.5 * log__(large) + (small - 0.5) * log__(share) + large * log1p__(-share)
            + (stirling_series(small) + stirling_series(large) - stirling_series(small + large));
  } else {
    value = lgamma__(small) - lgamma_difference(large, small);
  }
  value = small == 0 && large == large ? positive_infinity() : is_inf(large) && small > 0 ? negative_infinity() : value;
  return partials__(value, a, -digamma_difference(a, b), b, -digamma_difference(b, a));
}

// As in Stan, a negative argument gives the magnitude.
real beta(real a, real b) { return exp(a > 0 && b > 0 ? lbeta(a, b) : lgamma(a) + lgamma(b) - lgamma(a + b)); }

real lchoose(real n, real k) {
  real rest = n - k + 1;
  check_not_below("first argument", n, -1);
  check_not_below("second argument", k, -1);
  check_not_below("(first argument - second argument + 1)", rest, 0);
  real fewer = k < n - k ? k : n - k;
  real value;
  if (fewer == 0) value = 0;
  else if (n < 9) value = lgamma__(n + 1) - lgamma__(k + 1) - lgamma__(rest);
  else value = -lbeta(rest, k + 1) - log1p__(n);
  return partials__(value, n, k == 0 && rest == 0 ? 0.0 : digamma_difference(rest, k),
                    k, digamma(rest) - digamma(k + 1));
}

int choose(int n, int k) {
  check_nonnegative("n", n);
  check_nonnegative("k", k);
  int fewer = min(k, n - k);
  real count = fewer >= 0;
  // With 17 factors the count is already too large for an integer.
  for (i in 1:min(fewer, 17)) count = count * (n - fewer + i) / i;
  check_less_or_equal("n choose k", count, 2147483647.0);
  return to_int__(count);
}

// x (x + stride) (x + 2 stride) ..., with n factors.
real factorial_power(real x, int n, int stride) {
  check_not_nan("first argument", x);
  check_nonnegative("second argument", n);
  real value = 1;
  real slope = 0;
  for (k in 0:(n - 1)) {
    real factor = x + stride * k;
    slope = slope * factor + value;
    value = factor == 0 && (order__() < 2 || is_inf(value)) ? 0.0 : value * factor;
  }
  return partials__(value, x, slope);
}

real rising_factorial(real x, int n) { return factorial_power(x, n, 1); }
real falling_factorial(real x, int n) { return factorial_power(x, n, -1); }
int rising_factorial(int x, int n) { return to_int(factorial_power(x, n, 1)); }
int falling_factorial(int x, int n) { return to_int(factorial_power(x, n, -1)); }

real log_rising_factorial(real x, real n) {
  if (x == x && n == n) check_positive("first argument", x);
  return lgamma_difference(x, n);
}

real log_falling_factorial(real x, real n) {
  if (x == x && n == n) check_positive("first argument", x);
  return -lgamma_difference(x + 1, -n);
}
