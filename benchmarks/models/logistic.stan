// A logistic regression written as one GLM call, which is what CmdStan runs fastest.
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
  outcome ~ bernoulli_logit_glm(predictors, intercept, slopes);
  intercept ~ std_normal();
  slopes ~ std_normal();
}
