// Which terms ~ and _lupdf drop follows Stan's types, not the values. target() shows the constants that are left.
functions {
  real local_lpdf(real y, real s) {
    real scale = s;
    real fixed = 2;
    return normal_lupdf(y | 0, scale) + normal_lupdf(y | 0, fixed) + normal_lupdf(y | 0, s) + normal_lpdf(y | 1, 3);
  }
  void prior_lp(real x, real s) {
    x ~ cauchy(0, s);
    s ~ exponential(2);
  }
  real partial_lpmf(array[] int n, int first, int last, vector eta) { return poisson_log_lupmf(n | eta[first:last]); }
  real twice(real s) { return 2 * s; }
}
data {
  int N;
  vector[N] y;
  array[N] int n;
  real s;
}
parameters {
  real mu;
  real<lower=0> sigma;
}
transformed parameters {
  real fixed = s;
}
model {
  real local = s;
  array[2] real pair = {s, 2};
  y ~ normal(mu, s);
  y ~ normal(mu, local);
  y ~ normal(0, fixed);
  y ~ normal(0, s);
  y ~ normal(mu, pair[2]);
  y ~ normal(mu, N > 0 ? s : sigma);
  y ~ normal(mu, twice(s));
  y ~ normal(mu, twice(local));
  y ~ normal(mu, {s, sigma}[1]);
  y ~ normal(mu, size(pair));
  mu ~ local(s);
  s ~ local(s);
  target += local_lpdf(mu | s);
  prior_lp(mu, s);
  prior_lp(s, sigma);
  target += reduce_sum(partial_lupmf, n, 1, mu * y);
  target += reduce_sum(partial_lpmf, n, 1, mu * y);
  n ~ poisson(sigma) T[0, 7];
  y ~ student_t(3, mu, s) T[0, ];
  y ~ gamma(2, s);
  y ~ lognormal(mu, s);
  n ~ binomial(6, inv_logit(mu));
  n ~ neg_binomial_2(sigma, s);
  target += 0.01 * mu * target();
}
