// Summaries of complex decompositions, free of the order and the phases that a solver may choose.

complex_vector mixture(complex_matrix basis, complex_vector values) { return square(abs(basis)) * values; }

complex_vector real_eigen_summary(matrix A) { return mixture(eigenvectors(A), eigenvalues(A)); }

complex_vector eigen_summary(matrix re, matrix im) {
  tuple(complex_matrix[3, 3], complex_vector[3]) found = eigendecompose(to_complex(re, im));
  return mixture(found.1, found.2);
}

complex_vector hermitian_summary(matrix re, matrix im) {
  complex_matrix[3, 3] H = to_complex(re, im) * to_complex(re, -im)';
  return mixture(eigenvectors_sym(H), sqrt(get_real(eigenvalues_sym(H))));
}

complex_vector svd_summary(matrix re, matrix im) {
  complex_matrix[rows(re), cols(re)] A = to_complex(re, im);
  return append_row(to_vector(conj(svd_V(A)) * svd_U(A)'), mixture(svd_U(A), singular_values(A)));
}

complex_matrix schur_summary(matrix re, matrix im) {
  tuple(complex_matrix[3, 3], complex_matrix[3, 3]) found = complex_schur_decompose(to_complex(re, im));
  return found.1 * found.2 * found.2 * conj(found.1');
}
