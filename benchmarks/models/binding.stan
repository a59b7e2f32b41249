// An antibody that binds its target within minutes and is cleared over weeks: a stiff ODE for each subject.
functions {
  // Free drug, free target, and their complex.
  vector flow(real t, vector y, real clearance, real synthesis, real decay, real uptake, real k_on, real k_off) {
    real bound = k_on * y[1] * y[2] - k_off * y[3];
    return [-clearance * y[1] - bound, synthesis - decay * y[2] - bound, bound - uptake * y[3]]';
  }
}
data {
  int S, T;
  vector[S] dose;
  array[S, T] real time;
  array[S] vector[T] log_drug;
}
parameters {
  vector[6] mu;
  vector<lower=0>[2] tau;
  array[S] vector[2] z;
  real<lower=0> sigma;
}
model {
  vector[6] typical = log([0.1, 1, 0.5, 0.2, 50, 5]') + 0.3 * mu;
  mu ~ std_normal();
  tau ~ std_normal();
  sigma ~ std_normal();
  for (s in 1:S) {
    vector[6] k = exp(typical + append_row(0.2 * tau .* z[s], zeros_vector(4)));
    array[T] vector[3] y = ode_bdf(flow, [dose[s], k[2] / k[3], 0]', 0, time[s], k[1], k[2], k[3], k[4], k[5], k[6]);
    z[s] ~ std_normal();
    log_drug[s] ~ normal(log(to_vector(y[:, 1]) + to_vector(y[:, 3]) + 0.01), sigma);
  }
}
