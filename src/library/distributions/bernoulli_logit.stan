real bernoulli_logit_lpmf(int n, real alpha) {
  check_bounded("Random variable", n, 0, 1);
  check_not_nan("Logit transformed probability parameter", alpha);
  if (!keeps__(alpha)) return 0;
  real margin = n == 1 ? alpha : -alpha;
  real odds = exp(margin > 0 ? -margin : margin);  // of the less likely outcome
  return partials__((margin > 0 ? 0 : margin) - log1p(odds), margin, (margin > 0 ? odds : 1) / (1 + odds));
}

int bernoulli_logit_rng(real alpha) {
  check_finite("Logit transformed probability parameter", alpha);
  return uniform__() < inv_logit(alpha);
}
