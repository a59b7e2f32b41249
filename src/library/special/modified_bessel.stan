// Modified Bessel functions.

// The power series, divided by (z / 2)^v / gamma(v + 2) so that it holds down to v = -1.
real log_bessel_i_series(real v, real z) {
  real q = 0.25 * z * z;
  real term = q;
  real rest = 0;
  real harmonic = 0;
  real by_v = 1;
  real by_log_q = 0;
  int k = 1;
  while ((term > 1e-18 * rest || k < order__()) && k < 200) {
    rest += term;
    by_v -= term * harmonic;
    by_log_q += k * term;
    k += 1;
    real r = 1 / (v + k);
    term *= q * r / k;
    harmonic += r;
  }
  real total = (v + 1) + rest;
  real value = v < -0.5 ? log__(total) : log1p__(v + rest);
  return order__() > 1 ? value : partials__(value, v, by_v / total, z, 2 * by_log_q / (z * total));
}

// Debye's expansion (DLMF 10.41), in powers of 1 / hypot(v, z), which holds when either is large.
real log_bessel_i_far(real v, real z) {
  real radius = hypot(v, z);
  real r = 1 / radius;
  real s = square(v * r);
  real u1 = (3 - s * 5) / 24;
  real u2 = (81 - s * (462 - s * 385)) / 1152;
  real u3 = (30375 - s * (369603 - s * (765765 - s * 425425))) / 414720;
  real u4 = (4465125 - s * (94121676 - s * (349922430 - s * (446185740 - s * 185910725)))) / 39813120;
  real u5 = (1519035525 - s * (49286948607.0 - s * (284499769554.0 - s * (614135872350.0 - s * (566098157625.0
            - s * 188699385875.0))))) / 6688604160.0;
  real u6 = (2757049477875.0 - s * (127577298354750.0 - s * (1050760774457901.0 - s * (3369032068261860.0
            - s * (5104696716244125.0 - s * (3685299006138750.0 - s * 1023694168371875.0)))))) / 4815794995200.0;
  return radius - v * asinh(v / z) - log_sqrt_two_pi() - 0.5 * log(radius)
         + log1p__(r * (u1 + r * (u2 + r * (u3 + r * (u4 + r * (u5 + r * u6))))));
}

real log_modified_bessel_first_kind(real v, real z) {
  check_greater_or_equal("first argument (order)", v, -1);
  check_nonnegative("second argument (variable)", z);
  if (z == 0 && v == 0) return order__() > 1 ? log_bessel_i_series(0, z) : 0.0;
  else if (z == 0) return v > 0 || v == -1 ? negative_infinity() : positive_infinity();
  else if (is_inf(z)) return positive_infinity();
  else if (v * v + z * z > 1e4) return log_bessel_i_far(v, z);
  else return v * log(0.5 * z) - lgamma(v + 2) + log_bessel_i_series(v, z);
}

real modified_bessel_first_kind(int v, real z) {
  check_not_nan("z", z);
  real value;
  if (z == 0 && abs(v) == 1) value = 0.5 * z;
  else value = reflection_sign(z < 0, v) * exp(log_modified_bessel_first_kind(abs(v), abs(z)));
  if (order__() < 2) return value;
  return partials__(value, z, bessel_slope_by_neighbours(modified_bessel_first_kind, v, z, 1, 1));
}

// K of orders 0 and 1 are the integrals of exp(-z cosh(t)) cosh(n t) over t > 0, for which the trapezoid rule
// converges geometrically.
real modified_bessel_second_kind(int v, real z) {
  check_not_below("z", z, 0);
  real at_zero = z == 0 ? positive_infinity() : is_inf(z) ? 0.0 : z;
  real at_one = at_zero;
  if (z > 0 && is_finite(z)) {
    real spacing = z > 6.25 ? 0.5 / sqrt__(z) : 0.2;
    real end = 2 * asinh__(sqrt__(22.5) / sqrt__(z));
    real first = 0.5;
    real second = 0.5;
    for (k in 1:to_int__(end / spacing + 1)) {
      real rise = 2 * square(sinh__(0.5 * spacing * k));
      real height = exp__(-z * rise);
      first += height;
      second += height * (1 + rise);
    }
    at_zero = spacing * first * exp__(-z);
    at_one = spacing * second * exp__(-z);
  }
  return bessel_with_slope(modified_bessel_second_kind, abs(v), z, bessel_ascent(abs(v), z, at_zero, at_one, 1), 1);
}
