// The error function and the standard normal distribution function.

real erf(real x) { return erf__(x); }
real erfc(real x) { return erfc__(x); }

// At infinity the chain rule would give 0 * infinity.
real normal_density(real x) { return order__() > 0 && is_inf(x) ? 0.0 : exp__(-0.5 * x * x - log_sqrt_two_pi()); }

// 1 - Phi(x)
real normal_upper_tail(real x) { return partials__(0.5 * erfc__(x * (0.5 * sqrt2())), x, -normal_density(x)); }

// Above a half it is rounded as Stan rounds it, by way of erf, since log(1 - Phi(x)) magnifies the last bit.
real Phi(real x) {
  check_not_nan("x", x);
  real tails = erfc__(fabs__(x) * (0.5 * sqrt2()));
  return partials__(0.5 * (x > 0 ? 1 + (1 - tails) : tails), x, normal_density(x));
}

// Below this point Phi nears underflow, and an asymptotic series takes over.
int is_far_normal_tail(real x) { return x < -37; }

// Phi(x), or in the far tail its ratio to the density.
real scaled_Phi(real x) {
  real tail = normal_upper_tail(fabs__(x));
  real r = 1 / x;
  real s = r * r;
  real ratio = -r * (1 - s * (1 - s * (3 - s * (15 - s * (105 - s * (945 - s * 10395))))));
  return is_far_normal_tail(x) ? ratio : x > 0 ? 1 - tail : tail;
}

// The derivative of log_Phi.
real inverse_mills_ratio(real x) {
  real value = (is_far_normal_tail(x) ? 1.0 : normal_density(x)) / scaled_Phi(x);
  return partials__(value, x, -inverse_mills_ratio(x) * log_mills_slope(x));
}

// The derivative of the log of Phi(x) over the density. Where its two terms would cancel, Laplace's continued fraction
// serves: 1 / (t + 2 / (t + 3 / (t + ...))) for t = -x, multiplied out as far as 17.
real log_mills_slope(real x) {
  if (!(x < -8)) return x + inverse_mills_ratio(x);
  real s = square(1 / x);
  real above = 1 + s * (150 + s * (8736 + s * (253110 + s * (3881790 + s * (30914730 + s * (115819200
               + s * (158799690 + s * 34459425)))))));
  real below = 1 + s * (152 + s * (9030 + s * (269724 + s * (4341480 + s * (37469520 + s * (162058050
               + s * (297693900 + s * 151335135)))))));
  return above / below / -x;
}

real log_Phi(real x) {
  real scaled = scaled_Phi(x);
  // What rounding took from 1 - tail, which spares a call of log1p.
  real lost = x > 0 ? ((1 - scaled) - normal_upper_tail(fabs__(x))) * (2 - scaled) : 0.0;
  real value = log__(scaled) + (is_far_normal_tail(x) ? -0.5 * x * x - log_sqrt_two_pi() : lost);
  return partials__(value, x, inverse_mills_ratio(x));
}
