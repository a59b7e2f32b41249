// Powers, roots and logarithms. As in Stan, a root or power of zero has the derivative zero rather than infinity.

real square(real x) { return x * x; }
real inv(real x) { return partials__(1 / x, x, -square(1 / x)); }
real inv_square(real x) { return 1 / (x * x); }
real cbrt(real x) { return cbrt__(x); }

real sqrt(real x) {
  real root = sqrt__(x);
  return partials__(root, x, root == 0 ? 0.0 : 0.5 / root);
}

real inv_sqrt(real x) {
  real value = 1 / sqrt__(x);
  return partials__(value, x, -0.5 * value / x);
}

real pow(real x, real y) {
  if (known__(y == 1)) {
    return x;
  } else if (known__(y == 2)) {
    return square(x);
  } else if (known__(y == 3)) {
    return square(x) * x;
  } else if (known__(y == 4)) {
    return square(square(x));
  } else if (known__(y == 0.5)) {
    return sqrt(x);
  } else if (known__(y == -0.5)) {
    return inv_sqrt(x);
  } else if (known__(y == -1)) {
    return inv(x);
  } else if (known__(y == -2)) {
    return inv_square(x);
  } else {
    real value = pow__(x, y);
    return partials__(value, x, power_slope(x, y, value), y, x == 0 ? 0.0 : value * log__(x));
  }
}

// The quotient spares a second power, but its own derivatives cancel near zero.
real power_slope(real x, real y, real value) {
  if (order__() == 0) return x == 0 ? (y == 1 ? 1.0 : 0.0) : y * value / x;
  else return x == 0 && y < 1 ? 0.0 : y * pow(x, y - 1);
}

real hypot(real x, real y) {
  real larger = fabs__(x) > fabs__(y) ? fabs__(x) : fabs__(y);
  // Powers of two keep the squares in range without rounding.
  real scale = larger > 1e150 ? 2.409919865102884e-181 : larger < 1e-150 ? 4.149515568880993e180 : 1.0;
  real value = is_inf(x) || is_inf(y) ? positive_infinity() : sqrt__(square(x * scale) + square(y * scale)) / scale;
  return partials__(value, x, x / value, y, y / value);
}

real exp(real x) { return exp__(x); }
real expm1(real x) { return expm1__(x); }

real exp2(real x) {
  real value = pow__(2.0, x);
  return partials__(value, x, value * log2());
}

// In two steps, since the power alone may be out of range.
real ldexp(real x, int n) { return x * exp2(n %/% 2) * exp2(n - n %/% 2); }

real log(real x) { return log__(x); }
real log2(real x) { return log_in_base(x, log2()); }
real log10(real x) { return log_in_base(x, log10()); }

// A power of the base must give a whole number, which the quotient can miss by a rounding.
real log_in_base(real x, real log_base) {
  real quotient = log__(x) / log_base;
  real whole = round__(quotient);
  return partials__(fabs__(quotient - whole) <= machine_precision() * fabs__(whole) ? whole : quotient,
                    x, 1 / (x * log_base));
}

real log1p(real x) {
  check_not_below("x", x, -1);
  return log1p__(x);
}

real log1m(real x) {
  check_not_above("x", x, 1);
  return log1p__(-x);
}

real lmultiply(real x, real y) { return x == 0 && y == 0 ? 0.0 : x * log__(y); }
