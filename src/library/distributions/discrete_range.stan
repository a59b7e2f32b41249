// A real, since the count may not fit an int.
real discrete_range_count(int low, int high) {
  check_greater_or_equal("Upper bound parameter", high, low);
  return high + 1.0 - low;
}

real discrete_range_lpmf(int y, int low, int high) {
  real count = discrete_range_count(low, high);
  return keeps__() ? restricted(y >= low && y <= high, -log(count)) : 0;
}

real discrete_range_cdf(int y, int low, int high) {
  return fmin(fmax((y + 1.0 - low) / discrete_range_count(low, high), 0), 1);
}

real discrete_range_lcdf(int y, int low, int high) { return log(discrete_range_cdf(y | low, high)); }

real discrete_range_lccdf(int y, int low, int high) {
  return log(fmin(fmax((1.0 * high - y) / discrete_range_count(low, high), 0), 1));
}

int discrete_range_rng(int low, int high) {
  return to_int__(fmin(low + floor(discrete_range_count(low, high) * uniform__()), high));
}
