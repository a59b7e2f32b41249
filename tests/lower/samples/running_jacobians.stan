// Jacobians from declarations, statements and the library's transforms, and target() among them.
functions {
  vector scaled_jacobian(vector z, real s) {
    for (i in 1:size(z)) {
      if (z[i] > 1) continue;
      jacobian += log(s) * i;
    }
    return z * s;
  }
  real stacked_jacobian(real z, int n) {
    jacobian += z;
    return n == 0 ? exp(z) : stacked_jacobian(z / 2, n - 1);
  }
  real peek_lp(real z) {
    target += -square(z);
    return target();
  }
}
data {
  int K;
  array[K] real lo;
  real inf;
}
parameters {
  real<lower=0> s;
  array[K] real<lower=lo, upper={inf, 2, inf}> half_open;
  row_vector<lower=-inf, upper=s>[2] capped;
  real<lower=-inf, upper=inf> open;
  array[2] unit_vector[K] u;
  array[2] positive_ordered[K] o;
  array[2] corr_matrix[K] C;
  array[2] row_stochastic_matrix[2, K] rs;
  array[2] column_stochastic_matrix[K, 2] cs;
  array[2] sum_to_zero_matrix[K, 2] sz;
  vector[K] z;
  array[2] vector[2] raw;
  matrix[2, 2] rawm;
}
transformed parameters {
  vector[K] a = scaled_jacobian(z, s);
  real st = stacked_jacobian(z[1], 2);
  array[2] vector[2] low = lower_bound_jacobian(raw, s);
  array[2] vector[2] between = lower_upper_bound_jacobian(raw, -s, {[1, 2]', [3, 4]'});
  matrix[2, 2] shifted = offset_multiplier_jacobian(rawm, z[1], exp(rawm'));
  array[2] vector[K] ps = simplex_jacobian(raw);
  array[2] vector[2] os = ordered_jacobian(raw);
  matrix[K, K] L = cholesky_factor_corr_jacobian(z, K);
  matrix[2, 2] S = cov_matrix_jacobian(z, 2);
  vector[K] back = cov_matrix_unconstrain(S);
  jacobian += z * 0.5;
}
model {
  target += 0.01 * peek_lp(open) * s;
  target += sum(half_open) + sum(capped) + sum(a) + st + sum(shifted) + L[3, 2] + S[2, 1] + back[2];
  for (i in 1:2) {
    target += i * (u[i, 2] + o[i, 3] + C[i, 3, 2] + rs[i, 2, 2] + cs[i, 2, 1] + sz[i, 1, 2] * sz[i, 3, 1]);
    target += low[i, 1] + between[i, 2] + ps[i, i] + os[i, 2];
  }
}
