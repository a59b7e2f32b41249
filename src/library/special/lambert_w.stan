// Lambert's W: the two real solutions of w exp(w) = x.

real lambert_branch_point() { return -0.36787944117144233; }

// `branch` is 1 for the upper solution and -1 for the lower.
real lambert_w(real x, int branch) {
  // The second term is what rounding left out of the branch point.
  real distance = (x - lambert_branch_point()) - 1.2428753672788363e-17;
  real p = branch * sqrt__(2 * e() * (distance < 0 ? 0.0 : distance));
  real rise = p * (1 - p * (1.0 / 3 - p * (11.0 / 72 - p * (43.0 / 540 - p * (769.0 / 17280 - p * (221.0 / 8505
              - p * (680863.0 / 43545600 - p * (1963.0 / 204120))))))));
  real w = rise - 1;
  if (x == 0 || is_inf(x)) {
    w = branch > 0 ? x : negative_infinity();
    rise = 1 + w;
  } else if (fabs__(p) > 0.03) {
    if (x > -0.25) {
      real size = branch > 0 ? log1p__(x) : log__(-x);
      w = branch > 0 ? size * (1 - log1p__(size) / (2 + size)) : size - log__(-size) * (1 - 1 / size);
    }
    // Fritsch's iteration, which quadruples the correct digits.
    for (round in 1:3) {
      real error = (branch > 0 ? log__(x / w) : log__(-x) - log__(-w)) - w;
      real q = 2 * (1 + w) * (1 + w + error * (2.0 / 3));
      w += w * error / (1 + w) * (q - error) / (q - 2 * error);
    }
    rise = 1 + w;
  }
  return partials__(w, x, lambert_slope(x, branch, w, rise));
}

// `rise` is 1 + w. The quotient spares an exponential, but its own derivatives cancel near zero.
real lambert_slope(real x, int branch, real w, real rise) {
  if (order__() == 0) return (x == 0 && branch > 0 ? 1.0 : w / x) / rise;
  real again = lambert_w(x, branch);
  return exp__(-again) / partials__(rise, again, 1.0);
}

real lambert_w0(real x) {
  check_not_below("x", x, lambert_branch_point());
  return lambert_w(x, 1);
}

real lambert_wm1(real x) {
  check_not_outside("x", x, lambert_branch_point(), 0);
  return lambert_w(x, -1);
}
