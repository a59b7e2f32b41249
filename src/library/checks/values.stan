// Checks of a scalar's domain, which reject the point. Each broadcasts over containers, and NaN fails them all.

void check_not_nan(any name, real x) { check__(x == x, name, " is ", x, ", but must be a number"); }

void check_finite(any name, real x) {
  check__(fabs__(x) < positive_infinity(), name, " is ", x, ", but must be finite");
}

void check_positive(any name, real x) { check__(x > 0, name, " is ", x, ", but must be positive"); }

void check_positive_finite(any name, real x) {
  check__(x > 0 && x < positive_infinity(), name, " is ", x, ", but must be positive and finite");
}

void check_nonnegative(any name, real x) { check__(x >= 0, name, " is ", x, ", but must be nonnegative"); }

void check_bounded(any name, real x, real low, real high) {
  check__(x >= low && x <= high, name, " is ", x, ", but must be in the interval [", low, ", ", high, "]");
}

void check_probability(any name, real x) { check_bounded(name, x, 0, 1); }

void check_less(any name, real x, real high) { check__(x < high, name, " is ", x, ", but must be less than ", high); }

void check_less_or_equal(any name, real x, real high) {
  check__(x <= high, name, " is ", x, ", but must be less than or equal to ", high);
}

void check_greater(any name, real x, real low) {
  check__(x > low, name, " is ", x, ", but must be greater than ", low);
}

void check_greater_or_equal(any name, real x, real low) {
  check__(x >= low, name, " is ", x, ", but must be greater than or equal to ", low);
}

// These let NaN through, for functions that answer NaN with NaN.

void check_not_below(any name, real x, real low) {
  check__(!(x < low), name, " is ", x, ", but must be greater than or equal to ", low);
}

void check_not_above(any name, real x, real high) {
  check__(!(x > high), name, " is ", x, ", but must be less than or equal to ", high);
}

void check_not_outside(any name, real x, real low, real high) {
  check__(!(x < low || x > high), name, " is ", x, ", but must be in the interval [", low, ", ", high, "]");
}
