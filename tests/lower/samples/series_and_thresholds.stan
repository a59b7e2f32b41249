// Per-row densities with a series of unknown length, thresholds that differ by group, and a spatial prior.
functions {
  real log_normalizer(real log_mu, real nu) {
    int most = 2000;
    vector[most] terms;
    int k = 2;
    int converged = 0;
    if (nu == 1) return exp(log_mu);
    if (nu <= 0) reject("nu must be positive; found ", nu);
    if (log_mu * nu >= log(40)) return nu * exp(log_mu) - (nu - 1) / 2 * (log_mu + log(2 * pi())) - log(nu) / 2;
    if (nu * (most * log_mu - lgamma(most + 1)) > -36) reject("nu is too close to zero");
    terms[1] = log1p_exp(nu * log_mu);
    while (converged == 0 && k < most) {
      terms[k] = nu * (k * log_mu - lgamma(k + 1));
      if (terms[k] <= -36) {
        converged = 1;
        break;
      }
      k += 1;
    }
    return log_sum_exp(terms[1:k]);
  }
  real dispersed_lpmf(int y, real log_mu, real nu) {
    if (nu == 1) return poisson_log_lpmf(y | log_mu);
    return nu * (y * log_mu - lgamma(y + 1)) - log_normalizer(log_mu, nu);
  }
  real adjacent_lpmf(int y, real mu, real disc, vector thres) {
    int n = num_elements(thres);
    vector[n + 1] p = append_row(0, cumulative_sum(disc * (mu - thres)));
    return p[y] - log_sum_exp(p);
  }
  real continuing_lpmf(int y, real mu, real disc, vector thres) {
    int n = num_elements(thres);
    vector[n + 1] p;
    vector[n] q;
    int k = 1;
    while (k <= min(y, n)) {
      q[k] = log_inv_logit(disc * (mu - thres[k]));
      p[k] = log1m_exp(q[k]);
      for (kk in 1:(k - 1)) p[k] = p[k] + q[kk];
      k += 1;
    }
    if (y == n + 1) p[n + 1] = sum(q);
    return p[y];
  }
  real merged_lpmf(int y, real mu, real disc, vector thres, array[] int j) {
    return adjacent_lpmf(y | mu, disc, thres[j[1]:j[2]]) + continuing_lpmf(y | mu, disc, thres[j[1]:j[2]]);
  }
  real neighbours_lpdf(vector phi, real rho, array[] int from, array[] int to) {
    row_vector[size(phi)] around = rep_row_vector(0, size(phi));
    for (i in 1:size(from)) {
      around[from[i]] = around[from[i]] + phi[to[i]];
      around[to[i]] = around[to[i]] + phi[from[i]];
    }
    return -0.5 * (phi' * phi - rho * (around * phi));
  }
  matrix kronecker(matrix A, matrix B) {
    matrix[rows(A) * rows(B), cols(A) * cols(B)] out;
    for (i in 1:cols(A)) {
      for (j in 1:rows(A)) {
        out[((j - 1) * rows(B) + 1):(j * rows(B)), ((i - 1) * cols(B) + 1):(i * cols(B))] = A[j, i] * B;
      }
    }
    return out;
  }
}
data {
  int N;
  array[N] int n;
  array[N] int k;
  array[N, 2] int J;
  vector[N] x;
  array[6] int from;
  array[6] int to;
}
parameters {
  real b;
  real<lower=0.5> nu;
  ordered[2] first;
  ordered[3] second;
  real<lower=0, upper=1> rho;
  matrix[3, 2] z;
  cholesky_factor_corr[2] L;
}
transformed parameters {
  vector[5] thres;
  thres[1:2] = first;
  thres[3:5] = second;
  vector[N] phi = kronecker(diag_pre_multiply([nu, rho], L), [[1, 0, 0], [0.5, 1, 0], [0.2, 0.3, 1]]) * to_vector(z);
}
model {
  for (i in 1:N) {
    target += dispersed_lpmf(n[i] | b * x[i], nu);
    target += merged_lpmf(min(k[i], J[i, 2] - J[i, 1] + 2) | b * x[i] + phi[i], nu, thres, J[i]);
  }
  target += neighbours_lpdf(phi | rho, from, to);
}
