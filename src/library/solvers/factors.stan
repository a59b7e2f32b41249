// Linear systems that Newton's method solves many times with one matrix, real or complex. The factors have no
// derivative.

vector basis_vector(int n, int j) { return [i == j ? 1.0 : 0.0 for i in 1:n]'; }

real pivot_size(any x) { return fabs__(real__(x)) + fabs__(imag__(x)); }

// Gauss-Jordan elimination. Rows are exchanged in pairs, so that no index depends on a value.
any inverse_by_exchanges(any A) {
  int n = rows(A);
  any M = [[j <= n ? A[i, j] : scalar_like(A[i, i], j - n == i) for j in 1:(2 * n)] for i in 1:n];
  for (k in 1:n) {
    for (i in (k + 1):n) {
      if (pivot_size(M[i, k]) > pivot_size(M[k, k])) {
        any upper = [M[k, j] for j in 1:(2 * n)];
        M[k] = [M[i, j] for j in 1:(2 * n)];
        M[i] = upper;
      }
    }
    any reciprocal = 1 / M[k, k];
    any scaled = [M[k, j] * reciprocal for j in 1:(2 * n)];
    M = [[i == k ? scaled[j] : M[i, j] - M[i, k] * scaled[j] for j in 1:(2 * n)] for i in 1:n];
  }
  return M[:, (n + 1):(2 * n)];
}

any interleaved(any x) { return [k % 2 == 0 ? real__(x[k %/% 2 + 1]) : imag__(x[k %/% 2 + 1]) for k in 0:(2 * size(x) - 1)]; }

// The inverse of a small matrix, transposed so that a product reads along its rows. The LU factors of a large one.
any factored(any A) {
  if (is_small(rows(A))) return detach__(inverse_by_exchanges(A'));
  else if (is_complex__(A)) return routine__("lu", detach__([interleaved(A[i]) for i in 1:rows(A)]));
  else return routine__("lu", detach__(A));
}

any divided_by(any factors, any b) {
  int n = size(b);
  if (is_small(n)) {
    return (b' * factors)';
  } else if (is_complex__(b)) {
    any parts = routine__("lu_solve", factors, interleaved(b)');
    return complex__([parts[2 * k - 1] for k in 1:n]', [parts[2 * k] for k in 1:n]');
  } else {
    return routine__("lu_solve", factors, b);
  }
}
