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

// The inverse of a small matrix, and the LU factors of a large one. A large complex one is a real one of twice the size.
any factored(any A) {
  if (is_small(rows(A))) return detach__(inverse_by_exchanges(A));
  else if (is_complex__(A)) return factored_real_form(real__(A), imag__(A));
  else return routine__("lu", detach__(A));
}

matrix factored_real_form(matrix A, matrix B) {
  return routine__("lu", detach__(append_row(append_col(A, -B), append_col(B, A))));
}

// The solution for each row of B.
any rows_divided_by(any factors, any B) {
  int n = cols(B);
  if (is_small(n)) {
    if (is_complex__(B)) return product_by_parts(B, factors');
    else return B * factors';
  } else if (is_complex__(B)) {
    any parts = [routine__("lu_solve", factors, append_col(real__(B)[j], imag__(B)[j])')' for j in 1:rows(B)];
    return complex__(parts[:, 1:n], parts[:, (n + 1):(2 * n)]);
  } else {
    return [routine__("lu_solve", factors, B[j]')' for j in 1:rows(B)];
  }
}

vector divided_by(matrix factors, vector b) { return rows_divided_by(factors, to_matrix(b'))[1]'; }
