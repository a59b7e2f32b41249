// An epidemic with nine compartments in each of many towns, seen through weekly admissions and deaths.
functions {
  // Susceptible, exposed twice, asymptomatic, symptomatic, in hospital, recovered, dead, and ever admitted.
  vector flow(real t, vector y, real contact, real onset, real recovery, real silent, real severe, real fatal) {
    real infected = contact * y[1] * (0.5 * y[4] + y[5]);
    vector[9] dy;
    dy[1] = -infected;
    dy[2] = infected - 2 * onset * y[2];
    dy[3] = 2 * onset * (y[2] - y[3]);
    dy[4] = 2 * onset * silent * y[3] - recovery * y[4];
    dy[5] = 2 * onset * (1 - silent) * y[3] - recovery * y[5];
    dy[6] = recovery * severe * y[5] - 0.1 * y[6];
    dy[7] = recovery * (y[4] + (1 - severe) * y[5]) + 0.1 * (1 - fatal) * y[6];
    dy[8] = 0.1 * fatal * y[6];
    dy[9] = recovery * severe * y[5];
    return dy;
  }
}
data {
  int N, W;
  vector[N] population;
  array[N, W] int admitted, died;
}
transformed data {
  array[W] real day = linspaced_array(W, 7, 7 * W);
}
parameters {
  vector[7] mu;
  vector<lower=0>[2] tau;
  array[N] vector[2] z;
  real<lower=0> phi;
}
model {
  mu ~ std_normal();
  tau ~ std_normal();
  phi ~ exponential(0.1);
  for (n in 1:N) {
    real contact = 0.5 * exp(0.2 * (mu[1] + tau[1] * z[n, 1]));
    real seed = 0.001 * exp(0.3 * (mu[2] + tau[2] * z[n, 2]));
    array[W] vector[9] y = ode_rk45(flow, [1 - seed, seed, 0, 0, 0, 0, 0, 0, 0]', 0, day, contact,
                                    0.25 * exp(0.1 * mu[3]), 0.2 * exp(0.1 * mu[4]), inv_logit(-1 + 0.3 * mu[5]),
                                    inv_logit(-3 + 0.3 * mu[6]), inv_logit(-2 + 0.3 * mu[7]));
    z[n] ~ std_normal();
    for (w in 1:W) {
      admitted[n, w] ~ neg_binomial_2(population[n] * (y[w, 9] - (w > 1 ? y[w - 1, 9] : 0)) + 0.1, phi);
      died[n, w] ~ neg_binomial_2(population[n] * (y[w, 8] - (w > 1 ? y[w - 1, 8] : 0)) + 0.1, phi);
    }
  }
}
