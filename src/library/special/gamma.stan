// The gamma function, its logarithm and their derivatives. Asymptotic series serve from 10 up.

real lgamma(real x) { return partials__(lgamma__(x), x, digamma(x)); }

real tgamma(real x) { return partials__(tgamma__(x), x, tgamma(x) * digamma(x)); }

real lmgamma(int k, real x) {
  return k * (k - 1) * (0.25 * log(pi())) + sum__({lgamma(x + 0.5 * (1 - j)) for j in 1:k});
}

// lgamma(x) less Stirling's approximation, log(2 pi) / 2 + (x - 1/2) log(x) - x.
real stirling_series(real x) { return partials__(stirling_series_in_reciprocal(1 / x), x, -digamma_series(1 / x)); }

real stirling_series_in_reciprocal(real r) {
  real s = r * r;
  return r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188
         - s * (691.0 / 360360 - s * (1.0 / 156)))))));
}

// log(x) - 1 / (2 x) - digamma(x), for r = 1 / x.
real digamma_series(real r) {
  real s = r * r;
  return s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s * (1.0 / 132
         - s * (691.0 / 32760 - s * (1.0 / 12)))))));
}

// What takes a positive x to where the series serve.
real gamma_shift(real x) { return x < 10 ? 10.0 : 0.0; }

// gamma(x + shift) / gamma(x), from pairing the factor x + k with x + 9 - k.
real gamma_shift_factor(real x) {
  real u = x * (x + 9);
  return x < 10 ? u * (40320 + u * (12176 + u * (1308 + u * (60 + u)))) : 1.0;
}

// 1 / (x + shift) and digamma(x + shift) - digamma(x), for one division.
tuple(real, real) gamma_shift_quotients(real x) {
  real u = x * (x + 9);
  real slope = x < 10 ? (2 * x + 9) * (40320 + u * (24352 + u * (3924 + u * (240 + u * 5)))) : 0.0;
  real z = x + gamma_shift(x);
  real scale = 1 / (z * gamma_shift_factor(x));
  return (gamma_shift_factor(x) * scale, x < 10 ? slope * z * scale : 0.0);
}

real digamma_of_positive(real x) {
  tuple(real, real) quotients = gamma_shift_quotients(x);
  return log__(x + gamma_shift(x)) - 0.5 * quotients.1 - digamma_series(quotients.1) - quotients.2;
}

// lgamma(x + n) - lgamma(x) - n log(x), for x > 0 and n >= 0, without the cancellation of its terms as x grows.
// With x fixed, value and derivative cost two logarithms and one division for each n, and no branch.
real log_rising_ratio(real x, real n) {
  real start = x + gamma_shift(x);
  real extra = gamma_shift(x + n) - gamma_shift(x);
  real span = n + extra;
  tuple(real, real) first = gamma_shift_quotients(x);
  tuple(real, real) last = gamma_shift_quotients(x + n);
  real growth = log1p__(span * first.1);
  real value = (start + span - 0.5) * growth - span
               + (stirling_series_in_reciprocal(last.1) - stirling_series_in_reciprocal(first.1))
               + n * (log__(start) - log__(x)) + extra * log__(start)
               - (log__(gamma_shift_factor(x + n)) - log__(gamma_shift_factor(x)));
  real by_x = (growth - n * (1 / x)) + 0.5 * span * last.1 * first.1
              - (digamma_series(last.1) - digamma_series(first.1)) - (last.2 - first.2);
  return partials__(n == 0 ? 0.0 : value, x, n == 0 ? 0.0 : by_x, n, digamma_of_positive(x + n) - log__(x));
}

real digamma(real x) {
  real value = digamma_of_positive(x > 0 ? x : 1 - x);
  if (x <= 0) value = x == floor__(x) ? not_a_number() : value - pi() / tan__(pi() * (x - round__(x)));
  // Here trigamma may overflow, though its product with a change in x does not.
  return order__() > 0 && x > 0 && x < 1e-100 ? -1 / x : partials__(value, x, trigamma(x));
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

// The same for a step below 1e-4, to relative accuracy however small it is. The midpoint rule is enough for
// a first derivative, and Gauss's rule of two points for a third.
real lgamma_step(real x, real step) {
  real middle = x + 10 + 0.5 * step;
  real spread = step / sqrt(12);
  real slope = order__() > 1 ? 0.5 * (digamma(middle - spread) + digamma(middle + spread)) : digamma(middle);
  return step * slope - sum__({log1p__(step / (x + k)) for k in 0:9});
}
