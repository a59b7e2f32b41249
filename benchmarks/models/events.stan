// Repeated doses, from a table of events of unequal length for each subject, with a solve between each pair.
functions {
  vector flow(real t, vector amount, real absorption, real vmax, real km, real volume, real infusion) {
    real concentration = amount[2] / volume;
    return [-absorption * amount[1], infusion + absorption * amount[1] - vmax * concentration / (km + concentration)]';
  }
}
data {
  int S, N;
  array[S] int first, last;
  array[N] real time;
  vector[N] dose, infusion, log_concentration;
  array[N] int<lower=0, upper=1> is_observed;
}
parameters {
  vector[4] mu;
  vector<lower=0>[3] tau;
  array[S] vector[3] z;
  real<lower=0> sigma;
}
model {
  mu ~ std_normal();
  tau ~ std_normal();
  sigma ~ std_normal();
  for (s in 1:S) {
    vector[3] own = exp([0, 1.5, 2]' + mu[1:3] + 0.2 * tau .* z[s]);
    vector[2] amount = zeros_vector(2);
    z[s] ~ std_normal();
    for (n in first[s]:last[s]) {
      if (n > first[s] && time[n] > time[n - 1])
        amount = ode_rk45(flow, amount, time[n - 1], {time[n]}, own[1], own[2], exp(1 + mu[4]), own[3], infusion[n - 1])[1];
      amount[1] += dose[n];
      if (is_observed[n]) log_concentration[n] ~ normal(log(amount[2] / own[3] + 0.01), sigma);
    }
  }
}
