// Discrete Fourier transforms.

complex_matrix fft_of_rows(complex_matrix A) {
  any parts = routine__("fourier", real__(A), imag__(A));
  return complex__(parts.1, parts.2);
}

complex_vector fft(complex_vector x) { return fft_of_rows([x'])[1]'; }

complex_matrix fft2(complex_matrix A) { return fft_of_rows(fft_of_rows(A)')'; }

any inverse_transform(any forward, any z) {
  any turned = forward(complex__(imag__(z), real__(z)));
  return complex__(imag__(turned) / num_elements(z), real__(turned) / num_elements(z));
}

complex_vector inv_fft(complex_vector x) { return inverse_transform(fft, x); }

complex_matrix inv_fft2(complex_matrix A) { return inverse_transform(fft2, A); }
