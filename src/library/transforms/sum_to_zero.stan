// Vectors and matrices that sum to zero, by their coordinates in Helmert's orthonormal basis, whose k-th member is
// (1, ..., 1, -k, 0, ..., 0) / sqrt(k (k + 1)). The map keeps lengths, so it adds nothing to the Jacobian.

real helmert_scale(int k) { return inv_sqrt(k * (k + 1.0)); }

vector sum_to_zero_constrain(vector y) {
  int n = size(y);
  vector[n + 1] x = zeros_vector(n + 1);
  real later = 0;
  for (step in 1:n) {
    int k = n + 1 - step;
    real weight = y[k] * helmert_scale(k);
    x[k + 1] = later - k * weight;
    later += weight;
  }
  x[1] = later;
  return x;
}

vector helmert_coordinates(vector x) {
  vector[size(x)] totals = cumulative_sum(x);
  return [(totals[k] - k * x[k + 1]) * helmert_scale(k) for k in 1:(size(x) - 1)]';
}

vector sum_to_zero_unconstrain(vector x) {
  check_sum_to_zero_vector("sum_to_zero variable", x);
  return helmert_coordinates(x);
}

// A matrix applies the basis along both sides, but with the first element moved to the end.
matrix expand_rows_to_zero_sums(matrix y) {
  int n = cols(y) + 1;
  any x = {sum_to_zero_constrain(y[i]') for i in 1:rows(y)};
  return [[x[i, j % n + 1] for j in 1:n] for i in 1:rows(y)];
}

matrix reduce_rows_of_zero_sums(matrix x) {
  int n = cols(x);
  return [helmert_coordinates([x[i, j == 1 ? n : j - 1] for j in 1:n]')' for i in 1:rows(x)];
}

matrix sum_to_zero_constrain(matrix y) { return expand_rows_to_zero_sums(expand_rows_to_zero_sums(y')'); }

matrix sum_to_zero_unconstrain(matrix x) {
  check_sum_to_zero_matrix("sum_to_zero variable", x);
  return reduce_rows_of_zero_sums(reduce_rows_of_zero_sums(x')');
}

any sum_to_zero_jacobian(any y) { return sum_to_zero_constrain(y); }
