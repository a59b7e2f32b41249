// Inverses, solves and determinants of general square matrices.

// Gauss-Jordan elimination with row pivoting, for a small matrix. It gives the inverse, the determinant and the log
// of its magnitude, none with a derivative.
any eliminate(matrix A) {
  int n = rows(A);
  matrix[n, 2 * n] M = append_col(detach__(A), identity_matrix(n));
  real product = 1;
  real log_magnitude = 0;
  for (k in 1:n) {
    int p = k;
    for (i in (k + 1):n) p = fabs__(M[i, k]) > fabs__(M[p, k]) ? i : p;
    real pivot = M[p, k];
    // After a pivot of zero the rest is NaN, but the determinant is settled.
    if (log_magnitude != negative_infinity()) {
      product *= p == k ? pivot : -pivot;
      log_magnitude += log(fabs__(pivot));
    }
    row_vector[2 * n] scaled = M[p] / pivot;
    M = [[i == k ? scaled[j] : M[i == p ? k : i, j] - M[i == p ? k : i, k] * scaled[j] for j in 1:(2 * n)] for i in 1:n];
  }
  return (M[:, (n + 1):(2 * n)], product, log_magnitude);
}

// V, the inverse of A, with its derivatives.
matrix differentiable_inverse(matrix A, matrix V) {
  if (order__() <= 1) return linearised(V, -(V * A * V));
  any E = change_in(A);
  any dV = -(V * E * V);
  for (sweep in 2:order__()) dV = -(V * E * (V + dV));
  return with_surrogate(V, dV);
}

matrix inverse(matrix A) {
  check_square("the matrix", A);
  if (is_small(rows(A))) {
    return differentiable_inverse(A, eliminate(A).1);
  } else {
    return routine__("solve_right", identity_matrix(rows(A)), A);
  }
}

matrix solve_general(matrix A, matrix B) {
  if (is_small(rows(A))) {
    // One step of refinement restores the accuracy of a direct solve, and each gains an order of derivatives.
    any V = eliminate(A).1;
    any rough = V * detach__(B);
    any X = rough + V * (B - A * rough);
    for (sweep in 2:order__()) X += V * (B - A * X);
    return X;
  } else {
    return routine__("solve_right", B', A')';
  }
}

any mdivide_left(matrix A, any B) { return solved_by(solve_general, A, B); }

any mdivide_right(any B, any A) {
  if (is_complex__(A) || is_complex__(B)) return complex_solve(A', B')';
  else return mdivide_left(A', B')';
}

// Zero, with all the derivatives of the log determinant. V is the detached inverse.
real change_in_log_determinant(matrix A, matrix V) {
  any slopes = differentiable_inverse(A, V);
  return sum__({sum__({partials__(0.0, A[i, j], slopes[j, i]) for j in 1:cols(A)}) for i in 1:rows(A)});
}

// The determinant, and the log of its magnitude.
any determinants(matrix A) {
  check_square("the matrix", A);
  if (is_small(rows(A))) {
    any found = eliminate(A);
    real log_change = order__() > 1 ? change_in_log_determinant(A, found.1) : trace_dot(found.1, A);
    return (partials__(found.2, log_change, order__() > 0 ? found.2 * exp(log_change) : found.2), with_surrogate(found.3, log_change));
  } else {
    any found = routine__("determinant", A);
    return (found.1[1], found.2[1]);
  }
}

real determinant(matrix A) { return determinants(A).1; }

real log_determinant(matrix A) { return determinants(A).2; }
