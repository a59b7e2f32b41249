// Weibull survival with a treatment whose effect wanes. The cumulative hazard has no closed form.
functions {
  real hazard(real t, real xc, array[] real theta, array[] real x_r, array[] int x_i) {
    real shape = theta[1];
    real effect = theta[3] * exp(-theta[4] * t);
    return shape * t ^ (shape - 1) * exp(theta[2] + effect * x_r[1]);
  }
}
data {
  int<lower=0> N;
  int<lower=0> K;
  matrix[N, K] X;
  array[N] real<lower=0> dose;
  array[N] real<lower=0> time;
  array[N] int<lower=0, upper=1> died;
}
transformed data {
  array[0] int x_i;
}
parameters {
  real<lower=0> shape;
  real intercept;
  vector[K] beta;
  real effect;
  real<lower=0> waning;
}
model {
  vector[N] eta = intercept + X * beta;
  shape ~ lognormal(0, 0.5);
  intercept ~ normal(0, 3);
  beta ~ normal(0, 1);
  effect ~ normal(0, 1);
  waning ~ lognormal(-1, 1);
  for (n in 1:N) {
    array[4] real theta = {shape, eta[n], effect, waning};
    if (died[n]) target += log(hazard(time[n], 0, theta, {dose[n]}, x_i));
    target += -integrate_1d(hazard, 0, time[n], theta, {dose[n]}, x_i);
  }
}
