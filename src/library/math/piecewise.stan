// Tests, steps, rounding and the choice between two numbers.

int is_nan(real x) { return x != x; }
int is_inf(real x) { return fabs__(x) == positive_infinity(); }
int is_finite(real x) { return fabs__(x) < positive_infinity(); }
int is_nonpositive_integer(real x) { return x <= 0 && x == floor__(x); }

real step(real x) { return x < 0 ? 0.0 : 1.0; }
int int_step(real x) { return x > 0; }

int abs(int x) { return x < 0 ? -x : x; }
real abs(real x) { return fabs__(x); }

real floor(real x) { return floor__(x); }
real ceil(real x) { return ceil__(x); }
real round(real x) { return round__(x); }
real trunc(real x) { return trunc__(x); }
real fmod(real x, real y) { return fmod__(x, y); }
real fdim(real x, real y) { return x <= y ? 0.0 : x - y; }

int to_int(int x) { return x; }

int to_int(real x) {
  check_bounded("x", x, -2147483648.0, 2147483647.0);
  return to_int__(x);
}

int min(int x, int y) { return x < y ? x : y; }
int max(int x, int y) { return x > y ? x : y; }

// NaN loses to any number. As in Stan, a tie passes the derivative to y unless y is a constant.
real fmin(real x, real y) { return (known__(y == y) ? x <= y : x < y || y != y) ? x : y; }
real fmax(real x, real y) { return (known__(y == y) ? x >= y : x > y || y != y) ? x : y; }
