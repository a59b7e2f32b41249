// Eigenvalues and eigenvectors. The host finds them, and perturbation theory gives their derivatives: if A changes by
// E, the vectors V by dV and the values by dl, then A * dV - dV * diag(values) - V * diag(dl) = -R, where
// R = E * (V + dV) - dV * diag(dl). Each sweep solves that with the last sweep's R, and gains an order.

// 1 / x, but 0 where the derivative that it serves does not exist.
any inv_or_zero(any x) { return x == scalar_like(x, 0) ? scalar_like(x, 0) : 1 / x; }

any adjoint(any A) { return conjugate(A'); }

any skew_part(any X) { return 0.5 * (X - adjoint(X)); }

any eigendecompose_sym(matrix A) {
  check_symmetric("the matrix", A);
  any found = routine__("symmetric_eigen", detach__(A));
  return self_adjoint_eigenpairs(change_in(A), found.1, found.2);
}

// As in Stan, the lower triangle stands for a Hermitian matrix.
any eigendecompose_sym(complex_matrix A) {
  check_symmetric("the real part of the matrix", real__(A));
  check_symmetric("the magnitude of the imaginary part of the matrix", abs(imag__(A)));
  any H = [[j < i ? A[i, j] : j > i ? conj(A[j, i]) : to_complex(real__(A[i, i])) for j in 1:cols(A)] for i in 1:rows(A)];
  any found = routine__("hermitian_eigen", detach__(real__(H)), detach__(imag__(H)));
  any pairs = self_adjoint_eigenpairs(change_in(H), complex__(found.1, found.2), found.3);
  return (pairs.1, to_complex(pairs.2));
}

// The real part of the diagonal of adjoint(V) * R.
vector projections(any V, any R) { return real_part(columns_dot_product(conjugate(V), R))'; }

any self_adjoint_eigenpairs(any E, any V, vector values) {
  any F = inverse_gaps(gaps_between(values), values);
  any R = E * V;
  any P = adjoint(V) * R;
  any dV = V * (P .* F);
  any dl = projections(V, R);
  for (sweep in 2:decomposition_order()) {
    R = E * (V + dV) - diag_post_multiply(dV, dl);
    // The second term keeps the vectors orthonormal.
    dV = V * (skew_part((adjoint(V) * R) .* F) - 0.5 * (adjoint(dV) * dV));
    dl = projections(V, R);
  }
  any vectors = with_surrogate(V, dV);
  if (splits_ties__()) {
    any split = split_values(with_surrogate(values, dl), least_gap(gaps_between(values)));
    any tied = over_ties("over_tied_gaps", P, gaps_between(split), values, V);
    return (vectors + vectors * skew_part(tied.1) + tied.2, split);
  } else {
    return (vectors, with_surrogate(values, dl));
  }
}

any eigenvectors_sym(any A) { return eigendecompose_sym(A).1; }
any eigenvalues_sym(any A) { return eigendecompose_sym(A).2; }

any eigendecompose(matrix A) {
  check_square("the matrix", A);
  return general_eigenpairs(to_complex(change_in(A)), routine__("real_eigen", detach__(A)));
}

any eigendecompose(complex_matrix A) {
  check_square("the matrix", A);
  return general_eigenpairs(change_in(A), routine__("complex_eigen", detach__(real__(A)), detach__(imag__(A))));
}

// V * X, less what would change the lengths of V's unit columns to the first order.
complex_matrix turn_of_unit_vectors(complex_matrix V, complex_matrix X) {
  any turn = V * X;
  return turn - diag_post_multiply(V, columns_dot_product(conj(V), turn));
}

any general_eigenpairs(complex_matrix E, any found) {
  any V = complex__(found.1, found.2);
  any values = complex__(found.3, found.4);
  any F = inverse_gaps(gaps_between(values), values);
  any P = complex_solve(V, E * V);
  any dV = turn_of_unit_vectors(V, P .* F);
  any dl = diagonal(P);
  for (sweep in 2:decomposition_order()) {
    any refined = complex_solve(V, E * (V + dV) - diag_post_multiply(dV, dl));
    dV = turn_of_unit_vectors(V, refined .* F) - diag_post_multiply(V, 0.5 * columns_dot_self(dV));
    dl = diagonal(refined);
  }
  any vectors = with_surrogate(V, dV);
  if (splits_ties__()) {
    any split = split_values(with_surrogate(values, dl), least_gap(gaps_between(values)));
    // In V * diag_matrix(f) / V the terms cancel before they reach V's cotangent.
    any tied = over_ties("over_cancelled_gaps", P, gaps_between(split), values, V);
    return (vectors + turn_of_unit_vectors(vectors, tied.1) + tied.2, split);
  } else {
    return (vectors, with_surrogate(values, dl));
  }
}

any eigenvectors(any A) { return eigendecompose(A).1; }
any eigenvalues(any A) { return eigendecompose(A).2; }
