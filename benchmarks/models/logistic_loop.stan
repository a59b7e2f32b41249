// The same posterior as logistic.stan, written row by row. It should run just as fast.
data {
  int<lower=1> N;
  int<lower=1> K;
  array[N] int<lower=0, upper=1> outcome;
  matrix[N, K] predictors;
}
parameters {
  real intercept;
  vector[K] slopes;
}
model {
  for (n in 1:N) {
    outcome[n] ~ bernoulli_logit(intercept + predictors[n] * slopes);
  }
  intercept ~ std_normal();
  slopes ~ std_normal();
}
