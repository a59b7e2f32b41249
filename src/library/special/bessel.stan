// Bessel functions of the first and second kinds, of whole order.

// (-1)^n if `is_reflected`, as the reflection of an order or an argument gives.
real reflection_sign(int is_reflected, int n) { return is_reflected && n % 2 != 0 ? -1.0 : 1.0; }

// J and Y of order 0 or 1, for z >= 25: Hankel's expansion (DLMF 10.17).
tuple(real, real) bessel_far(int n, real z) {
  real p = 1;
  real q = 0;
  real term = 1;
  for (k in 1:10) {
    term *= (4 * n - square(4 * k - 3)) / (8 * z * (2 * k - 1));
    q += term;
    term *= -(4 * n - square(4 * k - 1)) / (8 * z * (2 * k));
    p += term;
  }
  // The phase z - (2 n + 1) pi / 4, by the addition formulas, since subtracting would round.
  real sum = cos__(z) + sin__(z);
  real difference = sin__(z) - cos__(z);
  real cosine = n == 0 ? sum : difference;
  real sine = n == 0 ? difference : -sum;
  real scale = 1 / sqrt__(pi() * z);
  return (scale * (p * cosine - q * sine), scale * (p * sine + q * cosine));
}

// Miller's downward recurrence. Gives J of orders n and n + 1, and the sums in Neumann's series for Y of orders 0
// and 1. Every step rescales, so that nothing overflows.
tuple(real, real, real, real) bessel_descent(int n, real z) {
  real reach = z > n ? z : 1.0 * n;
  int top = to_int__(reach + 20 + 12 * cbrt__(reach));
  real current = 1;
  real previous = 0;
  real at_order = 0;
  real above_order = 0;
  real total = 0;
  real even_sum = 0;
  real odd_sum = 0;
  for (step in 1:top) {
    int k = top - step;
    real next = 2.0 * (k + 1) * current - z * previous;
    real scale = 1 / (fabs__(next) + fabs__(z * current));
    real shrink = z * scale;
    previous = current * shrink;
    current = next * scale;
    int half = k %/% 2;
    real signed = reflection_sign(1, half) * current;
    int is_even = k % 2 == 0;
    at_order = k == n ? current : at_order * shrink;
    above_order = k == n ? previous : above_order * shrink;
    total = total * shrink + (k == 0 ? current : is_even ? 2 * current : 0.0);
    even_sum = even_sum * shrink + (is_even && k > 0 ? signed / half : 0.0);
    odd_sum = odd_sum * shrink - (is_even ? 0.0 : signed * (1.0 / (half + 1) + (half > 0 ? 1.0 / half : 0.0)));
  }
  return (at_order / total, above_order / total, even_sum / total, odd_sum / total);
}

// From the values at orders 0 and 1 to those at n and n + 1. `sign` is -1 for J and Y, and 1 for K.
tuple(real, real) bessel_ascent(int n, real z, real at_zero, real at_one, int sign) {
  real current = at_zero;
  real next = at_one;
  for (k in 1:n) {
    real after = is_inf(next) ? next : 2.0 * k / z * next + sign * current;
    current = next;
    next = after;
  }
  return (current, next);
}

// The derivative of a Bessel function f from the orders on either side, with the signs that its kind gives them.
real bessel_slope_by_neighbours(any f, int n, real z, int sign_below, int sign_above) {
  return 0.5 * sum__({(k == 0 ? sign_below : sign_above) * f(n - 1 + 2 * k, z) for k in 0:1});
}

// J, Y and K share a derivative by the values at n and n + 1, which are at hand. Its own derivatives cancel near zero.
// `sign` is as for bessel_ascent.
real bessel_with_slope(any f, int n, real z, tuple(real, real) pair, int sign) {
  return partials__(pair.1, z, order__() > 0 ? bessel_slope_by_neighbours(f, n, z, -sign, -1)
                               : z == 0 && pair.1 == 0 ? (n == 1 ? 0.5 : 0.0)
                               : (n == 0 ? 0.0 : n / z * pair.1) - pair.2);
}

real bessel_first_kind(int v, real z) {
  check_not_nan("z", z);
  int n = abs(v);
  real x = z < 0 ? -z : z;
  tuple(real, real) pair = (0.0, 0.0);
  if (x < 25 || x <= n) {
    tuple(real, real, real, real) descent = bessel_descent(n, x);
    pair = (descent.1, descent.2);
  } else if (is_finite(x)) {
    pair = bessel_ascent(n, x, bessel_far(0, x).1, bessel_far(1, x).1, -1);
  }
  return reflection_sign((v < 0) != (z < 0), n) * bessel_with_slope(bessel_first_kind, n, x, pair, -1);
}

real bessel_second_kind(int v, real z) {
  check_not_below("z", z, 0);
  real at_zero = 0;
  real at_one = 0;
  if (z < 25) {
    tuple(real, real, real, real) descent = bessel_descent(0, z);
    real level = log__(0.5 * z) + euler_gamma();
    at_zero = 2 / pi() * (level * descent.1 - 2 * descent.3);
    at_one = z == 0 ? negative_infinity() : 2 / pi() * (level * descent.2 - descent.1 / z + descent.4);
  } else if (!is_inf(z)) {
    at_zero = bessel_far(0, z).2;
    at_one = bessel_far(1, z).2;
  }
  tuple(real, real) pair = bessel_ascent(abs(v), z, at_zero, at_one, -1);
  return reflection_sign(v < 0, v) * bessel_with_slope(bessel_second_kind, abs(v), z, pair, -1);
}
