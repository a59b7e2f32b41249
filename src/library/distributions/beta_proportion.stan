// The beta distribution with mean mu, whose shapes sum to kappa.

void check_beta_proportion(real mu, real kappa) {
  check_positive("Location parameter", mu);
  check_less("Location parameter", mu, 1);
  check_positive_finite("Precision parameter", kappa);
}

real beta_proportion_lpdf(real y, real mu, real kappa) {
  check_beta_proportion(mu, kappa);
  check_probability("Random variable", y);
  real alpha = mu * kappa;
  real beta = (1 - mu) * kappa;
  real lp = 0;
  if (keeps__(kappa)) lp += lgamma(kappa);
  if (keeps__(mu, kappa)) lp -= lgamma(alpha) + lgamma(beta);
  if (keeps__(y, mu, kappa)) lp += lmultiply(alpha - 1, y) + lmultiply1m(beta - 1, y);
  return lp;
}

real beta_proportion_lcdf(real y, real mu, real kappa) {
  check_beta_proportion(mu, kappa);
  return beta_lcdf(y | mu * kappa, (1 - mu) * kappa);
}

real beta_proportion_lccdf(real y, real mu, real kappa) {
  check_beta_proportion(mu, kappa);
  return beta_lccdf(y | mu * kappa, (1 - mu) * kappa);
}

real beta_proportion_rng(real mu, real kappa) {
  check_beta_proportion(mu, kappa);
  return beta_rng(mu * kappa, (1 - mu) * kappa);
}
