// Terms that several densities share.

// Its derivative shares the division that standardises the outcome.
real log_of_scale(real sigma) { return partials__(log(sigma), sigma, inv(sigma)); }

// a * log(1 - x), which is 0 if a = 0 and x = 1.
real lmultiply1m(real a, real x) {
  real log_rest = log1p(-x);
  int vanishes = a == 0 && x == 1;
  return partials__(vanishes ? 0 : a * log_rest, a, log_rest, x, vanishes ? 0 : a / (x - 1));
}

// log(1 + z^2), even where the square would overflow.
real log1p_square(real z) {
  int is_far = fabs__(z) > 1e100;
  real other = is_far ? (z < 0 ? -1.0 : 1.0) : z;
  return partials__((is_far ? 2.0 : 1.0) * log1p__(z * other), z, 2 * other / (1 + z * other));
}

// The log density of a distribution with limited support. The caller moves an outcome that is not `inside` to a point
// that is, so that `lp` needs no branch and its parts can be hoisted.
real restricted(int inside, real lp) { return inside ? lp : negative_infinity(); }

void check_location_scale(real mu, real sigma) {
  check_finite("Location parameter", mu);
  check_positive_finite("Scale parameter", sigma);
}

void check_shape_scale(real alpha, real sigma) {
  check_positive_finite("Shape parameter", alpha);
  check_positive_finite("Scale parameter", sigma);
}

void check_shape_rate(real alpha, real beta) {
  check_positive_finite("Shape parameter", alpha);
  check_positive_finite("Inverse scale parameter", beta);
}
