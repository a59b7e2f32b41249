real sin(real x) { return sin__(x); }
real cos(real x) { return cos__(x); }
real tan(real x) { return tan__(x); }
real asin(real x) { return asin__(x); }
real acos(real x) { return acos__(x); }
real atan(real x) { return atan__(x); }
real atan2(real y, real x) { return atan2__(y, x); }

real sinh(real x) { return sinh__(x); }
real cosh(real x) { return cosh__(x); }
real tanh(real x) { return tanh__(x); }
real asinh(real x) { return asinh__(x); }

real acosh(real x) {
  check_not_below("x", x, 1);
  return acosh__(x);
}

real atanh(real x) {
  check_not_outside("x", x, -1, 1);
  return atanh__(x);
}
