// Eigenvalues and eigenvectors. The host finds them, and first-order perturbation gives their derivatives.

// 1 / x, but 0 where the derivative that it serves does not exist, as between repeated eigenvalues.
any inv_or_zero(any x) { return x == scalar_like(x, 0) ? scalar_like(x, 0) : 1 / x; }

// How far eigenvector j turns towards eigenvector i, when the matrix changes by P in their basis.
any eigenvector_mixing(any P, any values) {
  int n = size(values);
  return [[P[i, j] * inv_or_zero(values[j] - values[i]) for j in 1:n] for i in 1:n];
}

any eigendecompose_sym(matrix A) {
  check_symmetric("the matrix", A);
  any found = routine__("symmetric_eigen", detach__(A));
  return self_adjoint_eigenpairs(A, found.1, found.2);
}

// As in Stan, the lower triangle stands for a Hermitian matrix.
any eigendecompose_sym(complex_matrix A) {
  check_symmetric("the real part of the matrix", real__(A));
  check_symmetric("the magnitude of the imaginary part of the matrix", abs(imag__(A)));
  any H = [[j < i ? A[i, j] : j > i ? conj(A[j, i]) : to_complex(real__(A[i, i])) for j in 1:cols(A)] for i in 1:rows(A)];
  any found = routine__("hermitian_eigen", detach__(real__(H)), detach__(imag__(H)));
  return self_adjoint_eigenpairs(H, complex__(found.1, found.2), to_complex(found.3));
}

any self_adjoint_eigenpairs(any A, any V, any values) {
  any AV = A * V;
  return (restated(V, V * eigenvector_mixing(conjugate(V') * AV, values)),
          restated(values, columns_dot_product(conjugate(V), AV)'));
}

any eigenvectors_sym(any A) { return eigendecompose_sym(A).1; }
any eigenvalues_sym(any A) { return eigendecompose_sym(A).2; }

any eigendecompose(matrix A) {
  check_square("the matrix", A);
  return general_eigenpairs(to_complex(A), routine__("real_eigen", detach__(A)));
}

any eigendecompose(complex_matrix A) {
  check_square("the matrix", A);
  return general_eigenpairs(A, routine__("complex_eigen", detach__(real__(A)), detach__(imag__(A))));
}

any general_eigenpairs(complex_matrix A, any found) {
  any V = complex__(found.1, found.2);
  any values = complex__(found.3, found.4);
  any P = complex_solve(V, A * V);
  any change = V * eigenvector_mixing(P, values);
  // The vectors keep their unit length.
  return (restated(V, change - diag_post_multiply(V, columns_dot_product(conj(V), change))), restated(values, diagonal(P)));
}

any eigenvectors(any A) { return eigendecompose(A).1; }
any eigenvalues(any A) { return eigendecompose(A).2; }
