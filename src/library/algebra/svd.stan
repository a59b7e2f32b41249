// The thin singular value decomposition. The host finds it, and first-order perturbation gives its derivative.

any svd(matrix A) {
  any found = routine__("real_svd", detach__(A));
  return singular_triples(A, found.1, found.2, found.3);
}

any svd(complex_matrix A) {
  any found = routine__("complex_svd", detach__(real__(A)), detach__(imag__(A)));
  return singular_triples(A, complex__(found.1, found.2), found.3, complex__(found.4, found.5));
}

// The change in the left singular vectors U, given that in A * V.
any singular_vector_change(any U, vector s, any AV) {
  int n = size(s);
  any P = conjugate(U') * AV;
  // On the diagonal only a phase can change, and U and V take half each.
  any within = [[i == j ? (P[i, i] - conjugate(P[i, i])) * inv_or_zero(4 * s[i])
                        : (P[i, j] * s[j] + conjugate(P[j, i]) * s[i]) * inv_or_zero((s[j] - s[i]) * (s[j] + s[i]))
                 for j in 1:n] for i in 1:n];
  if (known__(rows(U) == n)) return U * within;
  else return U * within + diag_post_multiply(AV - U * P, {inv_or_zero(s[j]) for j in 1:n});
}

any singular_triples(any A, any U, vector s, any V) {
  any AV = A * V;
  return (restated(U, singular_vector_change(U, s, AV)),
          restated(s, real_part(columns_dot_product(conjugate(U), AV))'),
          restated(V, singular_vector_change(V, s, conjugate(A') * U)));
}

any svd_U(any A) { return svd(A).1; }
vector singular_values(any A) { return svd(A).2; }
any svd_V(any A) { return svd(A).3; }

// The derivative is that among matrices of the same rank.
matrix generalized_inverse(matrix A) {
  any fixed = detach__(A);
  any found = routine__("real_svd", fixed);
  any s = found.2;
  real negligible = machine_precision() * max(rows(A), cols(A)) * largest(s);
  any G = diag_post_multiply(found.3, {s[k] <= negligible ? 0.0 : 1 / s[k] for k in 1:size(s)}) * found.1';
  any left = tcrossprod(G) * A';
  any right = (A' * G') * G;
  return restated(G, left + right - (G * A + left * fixed) * G - (G * fixed) * right);
}
