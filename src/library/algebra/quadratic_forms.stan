// Quadratic forms and traces.

any quad_form(matrix A, any B) {
  check_square("A", A);
  return B' * (A * B);
}

any quad_form_sym(matrix A, any B) {
  check_symmetric("A", A);
  if (rank__(B) == 1) return quad_form(A, B);
  else return symmetric_part(quad_form(A, B));
}

matrix symmetric_part(matrix A) { return 0.5 * (A + A'); }

matrix quad_form_diag(matrix A, any d) {
  check_square("the matrix", A);
  check_size_match("the diagonal", size(d), "the rows of the matrix", rows(A));
  return [[d[i] * d[j] * A[i, j] for j in 1:cols(A)] for i in 1:rows(A)];
}

any trace(any A) { return sum(diagonal(A)); }

real trace_dot(matrix A, matrix B) {
  check_multiplicable("A", A, "B", B);
  check_multiplicable("B", B, "A", A);
  return sum__({sum__({A[i, j] * B[j, i] for j in 1:cols(A)}) for i in 1:rows(A)});
}

real trace_quad_form(matrix A, any B) {
  check_square("A", A);
  return sum__(B .* (A * B));
}

real trace_gen_quad_form(matrix D, matrix A, matrix B) {
  check_square("A", A);
  check_square("D", D);
  return sum__((B * D') .* (A * B));
}
