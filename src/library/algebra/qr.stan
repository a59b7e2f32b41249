// QR decompositions by Householder reflections. Columns are held as rows, so that every pass reads in order.

// The vector v for which I - v * v' takes x[k:] onto its first axis. It is zero if x[k:] lies there and has no tail.
vector reflector(row_vector x, int k) {
  int m = size(x);
  real length = sqrt(sum__({i < k ? 0.0 : square(x[i]) for i in 1:m}));
  // Not by the magnitude of x[k], whose derivative at zero would belong to neither side.
  real signed_length = x[k] < 0 ? -length : length;
  real scale = k == m || length == 0 ? 0.0 : inv_sqrt(signed_length * (signed_length + x[k]));
  return [i < k ? 0.0 : scale * (i > k ? x[i] : x[k] + signed_length) for i in 1:m]';
}

matrix reflect_rows(matrix A, vector v) { return A - (A * v) * v'; }

// The first `width` columns of Q and rows of R. The diagonal of R is made nonnegative.
any householder_qr(matrix A, int width) {
  int m = rows(A);
  int n = cols(A);
  int steps = min(m, n);
  matrix[n, m] Rt = A';
  array[steps] vector[m] reflectors = rep_array(zeros_vector(m), steps);
  for (k in 1:steps) {
    vector[m] v = reflector(Rt[k], k);
    reflectors[k] = v;
    Rt = reflect_rows(Rt, v);
  }
  array[width] real signs = {k <= steps && Rt[k, k] < 0 ? -1.0 : 1.0 for k in 1:width};
  matrix[width, m] Qt = [[i == k ? signs[k] : 0.0 for i in 1:m] for k in 1:width];
  for (k in 1:steps) Qt = reflect_rows(Qt, reflectors[steps + 1 - k]);
  return (Qt', [[j < k ? 0.0 : signs[k] * Rt[j, k] for j in 1:n] for k in 1:width]);
}

any qr(matrix A) { return householder_qr(A, rows(A)); }
matrix qr_Q(matrix A) { return qr(A).1; }
matrix qr_R(matrix A) { return qr(A).2; }

any qr_thin(matrix A) { return householder_qr(A, min(rows(A), cols(A))); }
matrix qr_thin_Q(matrix A) { return qr_thin(A).1; }
matrix qr_thin_R(matrix A) { return qr_thin(A).2; }
