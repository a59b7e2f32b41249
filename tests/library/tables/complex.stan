// Free of the phases that a decomposition may choose.

vector magnitudes(tuple(complex_matrix, complex_vector) x) {
  return append_row(to_vector(abs(x.1)), append_row(get_real(x.2), get_imag(x.2)));
}

vector magnitudes(tuple(complex_matrix, complex_matrix) x) {
  return append_row(to_vector(abs(x.1)), to_vector(get_real(x.2 .* conj(x.2))));
}

complex_matrix polar_factor(tuple(complex_matrix, vector, complex_matrix) x) { return x.1 * conj(x.3'); }
