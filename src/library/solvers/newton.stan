// What the root finder and the implicit integrator share. `g(x, args...)` takes and gives vectors of one size.

// Column j of the Jacobian, by a forward difference. A small x[j] may be small by its units or by chance, so a step in
// proportion to it is trusted only where a second such step confirms it.
row_vector difference_column(any g, vector x, vector gx, int j, any... args) {
  int n = size(x);
  int trials = x[j] == 0 || fabs__(x[j]) > 0.01 ? 1 : 3;
  matrix[3, n] slopes = rep_matrix(0.0, 3, n);
  for (k in 1:trials) {
    real moved = x[j] + (k == 1 ? 3e-8 * with_sign_of(x[j], fmax(fabs__(x[j]), 1)) : (k == 2 ? 1e-7 : 7.3e-7) * x[j]);
    slopes[k] = (g([i == j ? moved : x[i] for i in 1:n]', args...) - gx)' / (moved - x[j]);
  }
  return [fabs__(slopes[2, i] - slopes[3, i]) < 1e-5 * fabs__(slopes[2, i]) ? slopes[2, i] : slopes[1, i] for i in 1:n];
}

matrix difference_jacobian(any g, vector x, vector gx, any... args) {
  return detach__([difference_column(g, x, gx, j, args...) for j in 1:size(x)]');
}

matrix factored_identity(int n) { return append_row(identity_matrix(n), rep_matrix(0.0, !is_small(n), n)); }

// The root x of g, with the derivative by `args` that the implicit function theorem gives. `V` need only be near the
// factored Jacobian: each Newton sweep that is differentiated multiplies the derivative's error by that of V.
vector implicit_root(any g, vector x, matrix V, int sweeps, any... args) {
  vector[size(x)] root = detach__(x);
  for (sweep in 1:sweeps) root = restated(root, root - divided_by(V, g(root, args...)));
  return root;
}
