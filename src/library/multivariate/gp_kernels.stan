// Covariance functions of Gaussian processes. A point is a real or a vector, and the length scale is one real or an
// array with one for each coordinate.

// Written so that with one length scale, all work on the points alone depends on no parameter.
real scaled_squared_distance(any a, any b, any scale) {
  if (rank__(scale) == 0) return squared_distance(a, b) * inv_square(scale);
  else return sum__({square(a[k] - b[k]) * inv_square(scale[k]) for k in 1:size(scale)});
}

real scaled_distance(any a, any b, any scale) {
  if (rank__(scale) > 0) return sqrt(scaled_squared_distance(a, b, scale));
  else if (rank__(a) > 0) return distance(a, b) * inv(scale);
  else return abs(a - b) * inv(scale);
}

void check_points(any x, any scale) {
  check_not_nan("A point", x);
  if (rank__(scale) > 0 && size(x) > 0) check_size_match("A point", item_size(x), "Length scales", size(scale));
}

matrix stationary_covariance(any correlation, any x1, any x2, real sigma, any scale, any... args) {
  check_positive_finite("Magnitude", sigma);
  check_positive_finite("Length scale", scale);
  check_points(x1, scale);
  check_points(x2, scale);
  return [[square(sigma) * correlation(x1[i], x2[j], scale, args...) for j in 1:size(x2)] for i in 1:size(x1)];
}

real exp_quad_correlation(any a, any b, any scale) { return exp(-0.5 * scaled_squared_distance(a, b, scale)); }

real exponential_correlation(any a, any b, any scale) { return exp(-scaled_distance(a, b, scale)); }

// A distance has no derivatives at zero, but these kernels do. There the start of their series stands in.
int needs_series(real r) { return order__() > 1 && r == 0; }

real matern32_correlation(any a, any b, any scale) {
  real r = sqrt(3) * scaled_distance(a, b, scale);
  return needs_series(r) ? 1 - 1.5 * scaled_squared_distance(a, b, scale) : (1 + r) * exp(-r);
}

real matern52_correlation(any a, any b, any scale) {
  real r = sqrt(5) * scaled_distance(a, b, scale);
  return needs_series(r) ? 1 - 5 / 6.0 * scaled_squared_distance(a, b, scale) : (1 + r + square(r) * inv(3)) * exp(-r);
}

real periodic_correlation(any a, any b, real scale, real period) {
  real r = pi() * scaled_distance(a, b, period);
  return exp(-2 * inv_square(scale) * (needs_series(r) ? square(pi()) * scaled_squared_distance(a, b, period) : square(sin(r))));
}

matrix gp_exp_quad_cov(any x, real sigma, any scale) { return gp_exp_quad_cov(x, x, sigma, scale); }
matrix gp_exponential_cov(any x, real sigma, any scale) { return gp_exponential_cov(x, x, sigma, scale); }
matrix gp_matern32_cov(any x, real sigma, any scale) { return gp_matern32_cov(x, x, sigma, scale); }
matrix gp_matern52_cov(any x, real sigma, any scale) { return gp_matern52_cov(x, x, sigma, scale); }
matrix gp_periodic_cov(any x, real sigma, real scale, real period) { return gp_periodic_cov(x, x, sigma, scale, period); }
matrix gp_dot_prod_cov(any x, real sigma) { return gp_dot_prod_cov(x, x, sigma); }

matrix gp_exp_quad_cov(any x1, any x2, real sigma, any scale) {
  return stationary_covariance(exp_quad_correlation, x1, x2, sigma, scale);
}

matrix gp_exponential_cov(any x1, any x2, real sigma, any scale) {
  return stationary_covariance(exponential_correlation, x1, x2, sigma, scale);
}

matrix gp_matern32_cov(any x1, any x2, real sigma, any scale) {
  return stationary_covariance(matern32_correlation, x1, x2, sigma, scale);
}

matrix gp_matern52_cov(any x1, any x2, real sigma, any scale) {
  return stationary_covariance(matern52_correlation, x1, x2, sigma, scale);
}

matrix gp_periodic_cov(any x1, any x2, real sigma, real scale, real period) {
  check_positive("Period", period);
  return stationary_covariance(periodic_correlation, x1, x2, sigma, scale, period);
}

matrix gp_dot_prod_cov(any x1, any x2, real sigma) {
  check_nonnegative("sigma", sigma);
  check_finite("sigma", sigma);
  check_finite("A point", x1);
  check_finite("A point", x2);
  if (rank__(x1) == 1) return square(sigma) + to_vector(x1) * to_row_vector(x2);
  else return [[square(sigma) + dot_product(x1[i], x2[j]) for j in 1:size(x2)] for i in 1:size(x1)];
}
