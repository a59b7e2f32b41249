// Diagonals and triangles of matrices.

matrix identity_matrix(int n) {
  check_nonnegative_size("size", n);
  return [[i == j ? 1.0 : 0.0 for j in 1:n] for i in 1:n];
}

any diagonal(any x) { return [x[i, i] for i in 1:min(rows(x), cols(x))]'; }

any diag_matrix(any x) { return [[i == j ? x[i] : 0.0 for j in 1:size(x)] for i in 1:size(x)]; }

any add_diag(any x, any d) {
  if (rank__(d) > 0) check_size_match("the diagonal", min(rows(x), cols(x)), "what is added to it", size(d));
  return [[x[i, j] + (i == j ? cell(d, i, i) : 0.0) for j in 1:cols(x)] for i in 1:rows(x)];
}

any symmetrize_from_lower_tri(any x) {
  check_square("m", x);
  return [[x[max(i, j), min(i, j)] for j in 1:cols(x)] for i in 1:rows(x)];
}
