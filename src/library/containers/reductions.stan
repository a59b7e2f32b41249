// Sums, products and moments.

// The number n, with the element type of x.
any scalar_like(any x, int n) {
  if (is_int__(x)) return n;
  else if (is_complex__(x)) return complex__(1.0 * n, 0.0);
  else return 1.0 * n;
}

any sum(any x) {
  if (is_complex__(x)) return complex__(sum__(real__(x)), sum__(imag__(x)));
  else return sum__(x);
}

any prod(any x) {
  any product = scalar_like(x, 1);
  for (k in 1:num_elements(x)) product = product * flat_element(x, k);
  return product;
}

any cumulative_sum(any x) {
  any sums = container_like(x, rep_array(scalar_like(x, 0), size(x)));
  any total = scalar_like(x, 0);
  for (i in 1:size(x)) {
    total = total + x[i];
    sums[i] = total;
  }
  return sums;
}

real mean(any x) {
  check_nonzero_size("the argument", x);
  // Promoted first, since a sum of integers could overflow.
  if (is_int__(x)) return mean(to_vector(x));
  else return sum__(x) / num_elements(x);
}

real variance(any x) {
  // The deviations sum to zero, so the mean adds nothing to a first derivative.
  real centre = order__() > 1 ? mean(x) : detach__(mean(x));
  return sum__(square(subtract(x, centre))) / max(num_elements(x) - 1, 1);
}

real sd(any x) { return sqrt(variance(x)); }

real norm1(any x) { return sum__(abs(to_vector(x))); }
real norm2(any x) { return sqrt(sum__(square(x))); }
