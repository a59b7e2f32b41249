/* A little of every part of the grammar. */
functions {
  tuple(real, array[] int) split(data vector v, array[,] complex z);
  tuple(real, array[] int) split(data vector v, array[,] complex z) { return (v[1], {1, size(z)}); }
  real slope_lpdf(real y, real mu) { return normal_lupdf(y | mu, 1); }
  real double_jacobian(real y) { jacobian += log2(); return 2 * y; }
  void penalty_lp(real y) { if (y > 1e3) reject("too large: ", y); else target += -y; }
  vector decay(real t, vector y, real rate) { return -rate * y; }
}
data {
  int<lower=1, upper=1_000> N;
  array[N] tuple(real<lower=0>, simplex[3]) rows;
  vector<upper=N * 2.>[N] y, w;
  cholesky_factor_cov[3, 2] L;
}
transformed data {
  real first;
  array[2] int counts;
  (first, counts) = split(y, {{2i}});
  int k = poisson_rng(.5) %/% 2;
  while (1) { k -= 1; if (k < 0) break; else continue; }
}
parameters {
  real<offset=first, multiplier=2> mu;
  sum_to_zero_matrix[2, 3] effects;
}
transformed parameters {
  real twice = double_jacobian(mu);
}
model {
  profile("priors") { mu ~ normal(0, 1) T[-1, ]; }
  {1.5, 2} ~ normal(effects[1, 2:]' .^ 2, 1);
  for (row in rows) row.1 ~ slope(mu);  // a comment
  penalty_lp(target() < 0 ? mu : twice);
}
generated quantities {
  array[1] vector[2] path = ode_rk45(decay, [1, 2]', 0, {1}, mu);
  for (n in 1:N) if (!(y[n] >= 0) || is_nan(w[n])) fatal_error("row ", n);
}
