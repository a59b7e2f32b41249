// Truncation of vectorised and of user-defined distributions, with bounds that are parameters.
functions {
  real mine_lpdf(real y, real rate) { return log(rate) - rate * y; }
  real mine_lcdf(real y, real rate) { return log1m_exp(-rate * y); }
  real mine_lccdf(real y, real rate) { return -rate * y; }
  real count_lpmf(int n, real p) { return n * log1m(p) + log(p); }
  real count_lcdf(int n, real p) { return log1m_exp((n + 1) * log1m(p)); }
  real count_lccdf(int n, real p) { return (n + 1) * log1m(p); }
}
data {
  int N;
  vector[N] y;
  array[N] int n;
  array[N] real hi;
}
parameters {
  vector[N] mu;
  real<lower=0> sigma;
  real<upper=0.3> lo;
  real<lower=0, upper=1> p;
}
model {
  y ~ normal(mu, sigma) T[lo, 2];
  y ~ normal(mu, sigma) T[lo, ];
  y ~ normal(mu[1], sigma) T[, 2];
  y ~ logistic(mu[2], sigma) T[lo, 2 + sigma];
  y[1] ~ normal(mu, sigma) T[lo, 2];
  y ~ normal(mu, 1) T[, ];
  n ~ poisson(exp(mu)) T[1, 5];
  n ~ poisson(sigma) T[1, ];
  n ~ poisson(exp(mu)) T[, 4];
  for (i in 1:N) {
    y[i] ~ mine(sigma) T[0.1, hi[i]];
    y[i] ~ mine(sigma) T[0.2, ];
    n[i] ~ count(p) T[1, 6];
    n[i] ~ count(p) T[1, ];
  }
  target += 0.01 * p * target();
}
