// The gamma function, its logarithm and their derivatives. Asymptotic series serve from 10 up.

real lgamma(real x) { return partials__(lgamma__(x), x, digamma(x)); }

real tgamma(real x) {
  real value = tgamma__(x);
  return partials__(value, x, value * digamma(x));
}

real lmgamma(int k, real x) {
  return k * (k - 1) * (0.25 * log(pi())) + sum__({lgamma(x + 0.5 * (1 - j)) for j in 1:k});
}

// lgamma(x) less Stirling's approximation, log(2 pi) / 2 + (x - 1/2) log(x) - x.
real lgamma_stirling_diff(real x) {
  if (x >= 10) return stirling_series(x);
  else return x == 0 ? positive_infinity() : lgamma(x) - (log_sqrt_two_pi() + (x - 0.5) * log(x) - x);
}

real stirling_series(real x) {
  real r = 1 / x;
  real s = r * r;
  real value = r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188
               - s * (691.0 / 360360 - s * (1.0 / 156)))))));
  return partials__(value, x, -digamma_series(r));
}

// log(x) - 1 / (2 x) - digamma(x), for r = 1 / x.
real digamma_series(real r) {
  real s = r * r;
  return s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s * (1.0 / 132
         - s * (691.0 / 32760 - s * (1.0 / 12)))))));
}

real digamma_of_positive(real x) {
  // The sum of 1 / (x + k) for k in 0:9 as one fraction, from pairing k with 9 - k.
  real u = x * (x + 9);
  real denominator = u * (40320 + u * (12176 + u * (1308 + u * (60 + u))));
  real numerator = (2 * x + 9) * (40320 + u * (24352 + u * (3924 + u * (240 + u * 5))));
  real z = x < 10 ? x + 10 : x;
  real r = 1 / z;
  return log__(z) - 0.5 * r - digamma_series(r) - (x < 10 ? numerator / denominator : 0.0);
}

real digamma(real x) {
  real value = digamma_of_positive(x > 0 ? x : 1 - x);
  if (x <= 0) value = x == floor__(x) ? not_a_number() : value - pi() / tan__(pi() * (x - round__(x)));
  return partials__(value, x, trigamma(x));
}

real trigamma_of_positive(real x) {
  real skipped = 0;
  if (x < 15) skipped = sum__({inv_square(x + k) for k in 0:14});
  real r = 1 / (x < 15 ? x + 15 : x);
  real s = r * r;
  return skipped + r + s * (0.5 + r * (1.0 / 6 - s * (1.0 / 30 - s * (1.0 / 42 - s * (1.0 / 30 - s * (5.0 / 66
         - s * (691.0 / 2730)))))));
}

real trigamma(real x) {
  real value = trigamma_of_positive(x > 0 ? x : 1 - x);
  if (x <= 0) value = square(pi() / sin(pi() * (x - round(x)))) - value;
  return value;
}

// digamma(x + n) - digamma(x), without cancellation for large x.
real digamma_difference(real x, real n) {
  if (x >= 10 && x + n >= 10) {
    real r = 1 / x;
    real later = 1 / (x + n);
    return log1p__(n * r) + 0.5 * (n * later) * r + (digamma_series(r) - digamma_series(later));
  } else {
    return digamma(x + n) - digamma(x);
  }
}

// lgamma(x + n) - lgamma(x), without cancellation for large x.
real lgamma_difference(real x, real n) {
  real value;
  if (x >= 10 && x + n >= 10) {
    value = (x - 0.5) * log1p__(n / x) + n * (log__(x + n) - 1) + (stirling_series(x + n) - stirling_series(x));
  } else {
    value = lgamma__(x + n) - lgamma__(x);
  }
  return partials__(value, x, digamma_difference(x, n), n, digamma(x + n));
}
