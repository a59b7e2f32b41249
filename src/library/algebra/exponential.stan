// Powers and the exponential of a matrix.

matrix matrix_power(matrix A, int power) {
  check_square("the matrix", A);
  check_nonnegative("the power", power);
  check_finite("the matrix", A);
  int n = rows(A);
  matrix[n, n] result = power == 0 ? identity_matrix(n) : A;
  // The bits of the power below its highest, from the top.
  int bits = min(to_int__(log2(max(power, 1))), 30);
  for (k in 1:bits) {
    result = result * result;
    if (to_int__(power / exp2(bits - k)) % 2 == 1) result = result * A;
  }
  return result;
}

// Taylor's series to degree 19, which is exact to rounding for a norm of at most 1. Paterson and Stockmeyer's
// grouping by A^4 takes 7 products.
matrix taylor_exponential(matrix A) {
  int n = rows(A);
  matrix[n, n] A2 = A * A;
  matrix[n, n] A3 = A2 * A;
  matrix[n, n] A4 = A2 * A2;
  matrix[n, n] total = taylor_group(A, A2, A3, 16);
  for (group in 1:4) {
    real k = 16 - 4 * group;
    total = taylor_group(A, A2, A3, k) + A4 * total * inv((k + 1) * (k + 2) * (k + 3) * (k + 4));
  }
  return total;
}

// The terms of degree k to k + 3, divided by the first of them.
matrix taylor_group(matrix A, matrix A2, matrix A3, real k) {
  return add_diag((A + (A2 + A3 * inv(k + 3)) * inv(k + 2)) * inv(k + 1), 1.0);
}

matrix matrix_exp(matrix A) {
  check_square("the matrix", A);
  int n = rows(A);
  real size_of_A = fmax(largest({norm1(A[i]) for i in 1:n}), 1);
  check_less("the norm of the matrix", size_of_A, exp2(64));
  int halvings = min(to_int__(ceil(log2(size_of_A))), 64);
  matrix[n, n] result = taylor_exponential(A * exp2(-halvings));
  for (k in 1:halvings) result = result * result;
  return result;
}

matrix matrix_exp_multiply(matrix A, matrix B) { return matrix_exp(A) * B; }

matrix scale_matrix_exp_multiply(real t, matrix A, matrix B) { return matrix_exp(t * A) * B; }
