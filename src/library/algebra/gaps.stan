// The derivative of an eigenvector or singular vector divides by the gaps between the values. Where two values tie, a
// smooth function of the matrix makes that 0 / 0. An ordinary program then gives NaN, and the point is run again by
// one that splits ties and takes the limit. See docs/routines.md.

// To split ties takes no second derivative of a decomposition, unless one decomposition feeds another.
int decomposition_order() { return splits_ties__() == 1 ? 1 : order__(); }

// values[j] - values[i], and infinity on the diagonal.
any gaps_between(any values) {
  int n = size(values);
  return [[i == j ? scalar_like(values, 0) + positive_infinity() : values[j] - values[i] for j in 1:n] for i in 1:n];
}

real spectral_radius(any values) { return largest(abs(values)); }

// Across a narrower gap, rounding may spoil a derivative of this order. A function of a tiny matrix may vary on a
// scale of 1, as the exponential does.
real narrowest_gap(any values, int order) {
  return (order <= 1 ? 1e-7 : pow(1e-9, 1.0 / order)) * fmax(spectral_radius(values), 1);
}

any inverse_gaps(any gaps, any values) {
  real narrowest = narrowest_gap(values, splits_ties__() ? 1 : order__());
  return inverse_gap(gaps, narrowest);
}

real inverse_gap(real gap, real narrowest) { return fabs__(gap) > narrowest ? 1 / gap : across_tie(); }

complex inverse_gap(complex gap, real narrowest) {
  return is_inf(real__(gap)) ? to_complex() : abs(gap) > narrowest ? 1 / gap : to_complex(across_tie());
}

real across_tie() { return splits_ties__() ? 0.0 : not_a_number(); }

real least_gap(any gaps) { return -largest(-abs(to_vector(gaps))); }

// The values, with tangents that all differ if any of them tie. Their second derivatives are then unknown.
any split_values(any values, real least) {
  real radius = spectral_radius(values);
  real scale = least > narrowest_gap(values, 1) ? 0.0 : radius > 0 ? radius : 1.0;
  return values + scale * routine__("split_ties", real_part(values), [least > narrowest_gap(values, 2) ? 0.0 : not_a_number()]');
}

matrix stacked_parts(any X) { return append_row(real__(X), imag__(X)); }

any unstacked_like(any example, matrix parts) {
  int m = rows(example);
  if (is_complex__(example)) return complex__(parts[1:m], parts[(m + 1):(2 * m)]);
  else return parts[1:m];
}

// P ./ gaps at the ties, which inverse_gaps left out, for the gaps between split values, by a routine of
// runtime/routines/ties.cpp. The second result is zero, and must be added to the vectors:
// their cotangent tells how much rounding there is.
any over_ties(any routine, any P, any gaps, any values, any vectors) {
  any found = routine__(routine, stacked_parts(P), stacked_parts(gaps), abs(values), stacked_parts(vectors));
  any quotients = unstacked_like(P, found.1);
  real narrowest = narrowest_gap(values, 1);
  return ([[abs(gaps[i, j]) > narrowest ? scalar_like(P, 0) : quotients[i, j] for j in 1:cols(P)] for i in 1:rows(P)],
          unstacked_like(vectors, found.2));
}
