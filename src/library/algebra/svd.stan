// The thin singular value decomposition. The host finds it, and sweeps like those of eigen.stan give its derivatives,
// from the two equations A * V = U * diag(s) and adjoint(A) * U = V * diag(s).

any svd(matrix A) {
  any found = routine__("real_svd", detach__(A));
  return singular_triples(change_in(A), found.1, found.2, found.3);
}

any svd(complex_matrix A) {
  any found = routine__("complex_svd", detach__(real__(A)), detach__(imag__(A)));
  return singular_triples(change_in(A), complex__(found.1, found.2), found.3, complex__(found.4, found.5));
}

// U and V turn together by the gaps between the singular values, and against each other by their sums. They leave the
// space that they span by the values themselves.
matrix pairwise_sums(vector s) { return [[s[i] + s[j] for j in 1:size(s)] for i in 1:size(s)]; }

// The change in U, for the remainder R of its equation. P is adjoint(U) * R, and Q is the same for V.
any singular_vector_change(any U, vector s, any R, any P, any Q) {
  any within = 0.5 * ((P + Q) .* inverse_gaps(gaps_between(s), s) + (P - Q) .* inverse_gaps(pairwise_sums(s), s));
  if (decomposition_order() > 1) within = skew_part(within);
  if (known__(rows(U) == size(s))) return U * within;
  else return U * within + diag_post_multiply(R - U * P, inverse_gaps(s, s));
}

any singular_triples(any E, any U, vector s, any V) {
  any EV = E * V;
  any EU = adjoint(E) * U;
  any P = adjoint(U) * EV;
  any dU = singular_vector_change(U, s, EV, P, adjoint(P));
  any dV = singular_vector_change(V, s, EU, adjoint(P), P);
  any ds = projections(U, EV);
  for (sweep in 2:decomposition_order()) {
    any RU = EV + E * dV - diag_post_multiply(dU, ds);
    any RV = EU + adjoint(E) * dU - diag_post_multiply(dV, ds);
    any PU = adjoint(U) * RU;
    any PV = adjoint(V) * RV;
    // What keeps the vectors orthonormal.
    any HU = -0.5 * (adjoint(dU) * dU);
    any HV = -0.5 * (adjoint(dV) * dV);
    dU = singular_vector_change(U, s, RU, PU, PV) + U * HU;
    dV = singular_vector_change(V, s, RV, PV, PU) + V * HV;
    ds = 0.5 * real_part(diagonal(PU + PV));
  }
  if (splits_ties__()) return split_singular_triples(with_surrogate(U, dU), with_surrogate(s, ds), with_surrogate(V, dV), EV, EU, P);
  else return (with_surrogate(U, dU), with_surrogate(s, ds), with_surrogate(V, dV));
}

// Adds the turns across ties, and across singular values of zero.
any split_singular_triples(any U, vector s, any V, any EV, any EU, any P) {
  int m = rows(U);
  any split = split_values(s, fmin(least_gap(gaps_between(s)), least_gap(s)));
  any both = append_row(U, V);
  // The cotangents vanish only in sum with those of another call, if svd_U and svd_V are called apart.
  any together = over_ties("over_shared_gaps", P + adjoint(P), gaps_between(split), s, both);
  any against = over_ties("over_shared_gaps", P - adjoint(P), pairwise_sums(split), s, both);
  any outward = over_ties("over_tied_gaps", append_row(EV, EU), rep_matrix(split', rows(both)), s, both);
  any zero = together.2 + against.2 + outward.2;
  return (turned_across_ties(U, together.1 + against.1, outward.1[1:m]) + zero[1:m], split,
          turned_across_ties(V, together.1 - against.1, outward.1[(m + 1):rows(both)]) + zero[(m + 1):rows(both)]);
}

any turned_across_ties(any U, any within, any outward) {
  return U + outward + U * (0.5 * skew_part(within) - adjoint(U) * outward);
}

any svd_U(any A) { return svd(A).1; }
vector singular_values(any A) { return svd(A).2; }
any svd_V(any A) { return svd(A).3; }

// The derivatives are those among matrices of the same rank.
matrix generalized_inverse(matrix A) {
  any fixed = detach__(A);
  any found = routine__("real_svd", fixed);
  any s = found.2;
  real negligible = machine_precision() * max(rows(A), cols(A)) * largest(s);
  any inverses = {s[k] <= negligible ? 0.0 : 1 / s[k] for k in 1:size(s)};
  any G = diag_post_multiply(found.3, inverses) * found.1';
  if (order__() > 1) {
    // X and Y span the columns and the rows of any matrix near A that has its rank.
    any E = change_in(A);
    any kept = {inverses[k] == 0 ? 0.0 : 1.0 for k in 1:size(s)};
    any X = diag_post_multiply(found.1, kept) + diag_post_multiply(E * found.3, inverses);
    any Y = diag_post_multiply(found.3, kept) + diag_post_multiply(E' * found.1, inverses);
    return with_surrogate(G, Y * solve_general(add_diag(X' * A * Y, 1 - to_vector(kept)), X'));
  } else {
    any left = tcrossprod(G) * A';
    any right = (A' * G') * G;
    return linearised(G, left + right - (G * A + left * fixed) * G - (G * fixed) * right);
  }
}
