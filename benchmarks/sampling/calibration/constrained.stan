// A simplex, an ordered pair and a bounded correlation.
functions {
  matrix correlation(real rho) {
    return [[1, rho], [rho, 1]];
  }
}
transformed data {
  int N = 6;
  vector[3] true_share = dirichlet_rng(rep_vector(1.5, 3));
  vector[2] true_mu = sort_asc([normal_rng(0, 1), normal_rng(0, 1)]');
  real true_rho = uniform_rng(-1, 1);
  array[3] int counts = multinomial_rng(true_share, 15);
  array[N] vector[2] y;
  for (n in 1 : N) {
    y[n] = multi_normal_rng(true_mu, correlation(true_rho));
  }
}
parameters {
  simplex[3] share;
  ordered[2] mu;
  real<lower=-1, upper=1> rho;
}
model {
  share ~ dirichlet(rep_vector(1.5, 3));
  mu ~ std_normal();
  counts ~ multinomial(share);
  y ~ multi_normal(mu, correlation(rho));
}
generated quantities {
  array[6] int below = {share[1] < true_share[1], share[3] < true_share[3], mu[1] < true_mu[1], mu[2] < true_mu[2],
                        rho < true_rho,
                        multi_normal_lpdf(y | mu, correlation(rho)) < multi_normal_lpdf(y | true_mu, correlation(true_rho))};
}
