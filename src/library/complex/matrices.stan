// Complex products and solves, by way of real ones.

complex multiply(complex_row_vector x, complex_vector y) { return product_by_parts(x, y); }
complex_matrix multiply(complex_vector x, complex_row_vector y) { return product_by_parts(x, y); }
complex_vector multiply(complex_matrix A, complex_vector x) { return product_by_parts(A, x); }
complex_row_vector multiply(complex_row_vector x, complex_matrix A) { return product_by_parts(x, A); }
complex_matrix multiply(complex_matrix A, complex_matrix B) { return product_by_parts(A, B); }

complex_matrix complex_solve(complex_matrix A, complex_matrix B) {
  check_square("the divisor", A);
  check_multiplicable("the divisor", A, "the dividend", B);
  int n = rows(A);
  any blocks = append_row(append_col(real__(A), -imag__(A)), append_col(imag__(A), real__(A)));
  any X = solve_general(blocks, append_row(real__(B), imag__(B)));
  return complex__(X[1:n], X[(n + 1):(2 * n)]);
}

complex_vector complex_solve(complex_matrix A, complex_vector b) { return col(complex_solve(A, to_matrix(b)), 1); }
