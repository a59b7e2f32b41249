// Membership of the constrained matrix types. Each check broadcasts over arrays.

void check_symmetric(any name, matrix x) {
  check_square(name, x);
  for (i in 1:rows(x)) {
    for (j in 1:cols(x)) {
      check__(j <= i || is_within_tolerance(x[i, j], x[j, i]), name, " is not symmetric: element [", i, ", ", j,
              "] is ", x[i, j], ", but element [", j, ", ", i, "] is ", x[j, i]);
    }
  }
}

void check_lower_triangular(any name, matrix x) {
  for (i in 1:rows(x)) {
    for (j in 1:cols(x)) {
      check__(j <= i || x[i, j] == 0, name, " is not lower triangular: element [", i, ", ", j, "] is ", x[i, j]);
    }
  }
}

void check_pos_definite(any name, matrix x) {
  check_symmetric(name, x);
  int n = rows(x);
  check__(n > 0, name, " has no rows, but must be positive definite");
  any L = unchecked_cholesky(detach__(x));
  for (k in 1:n) check__(L[k, k] > (n == 1 ? sqrt(constraint_tolerance()) : 0), name, " is not positive definite");
}

void check_cov_matrix(any name, matrix x) { check_pos_definite(name, x); }

void check_corr_matrix(any name, matrix x) {
  check_square(name, x);
  for (i in 1:rows(x)) {
    check__(is_within_tolerance(x[i, i], 1), name, " is not a valid correlation matrix: element [", i, ", ", i, "] is ",
            x[i, i], ", but must be 1");
  }
  if (rows(x) > 0) check_pos_definite(name, x);
}

void check_cholesky_factor_cov(any name, matrix x) {
  check__(cols(x) > 0 && cols(x) <= rows(x), name, " has ", rows(x), " rows and ", cols(x),
          " columns, but a Cholesky factor needs a column, and no more columns than rows");
  check_triangle_of_cholesky_factor(name, x);
}

void check_cholesky_factor_corr(any name, matrix x) {
  check_square(name, x);
  check_triangle_of_cholesky_factor(name, x);
  for (i in 1:rows(x)) {
    real total = sum__(square(x[i]));
    check__(is_within_tolerance(total, 1), name, " is not a valid Cholesky factor of a correlation matrix: ",
            "the squares of row ", i, " sum to ", total, ", but must sum to 1");
  }
}

void check_triangle_of_cholesky_factor(any name, matrix x) {
  check_lower_triangular(name, x);
  for (i in 1:cols(x)) {
    check__(x[i, i] > 0, name, " is not a valid Cholesky factor: element [", i, ", ", i, "] is ", x[i, i],
            ", but must be positive");
  }
}

void check_row_stochastic_matrix(any name, matrix x) { check_rows_are_simplexes(name, "row", x); }

void check_column_stochastic_matrix(any name, matrix x) { check_rows_are_simplexes(name, "column", x'); }

void check_rows_are_simplexes(any name, any kind, matrix x) {
  check_nonzero_size(name, x);
  for (i in 1:rows(x)) {
    for (j in 1:cols(x)) {
      check__(x[i, j] >= 0, name, " is not a valid ", kind, " stochastic matrix: ", kind, " ", i, " holds ", x[i, j],
              ", but must be nonnegative");
    }
    real total = sum__(x[i]);
    check__(is_within_tolerance(total, 1), name, " is not a valid ", kind, " stochastic matrix: ", kind, " ", i,
            " sums to ", total, ", but must sum to 1");
  }
}

// Stan tests only the grand total, though the transform gives every row and column a sum of zero.
void check_sum_to_zero_matrix(any name, matrix x) { check_sum_to_zero_vector(name, to_vector(x)); }
