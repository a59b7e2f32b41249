real bernoulli_logit_lpmf(int n, real alpha) {
  check_bounded("Random variable", n, 0, 1);
  check_not_nan("Logit transformed probability parameter", alpha);
  return keeps__(alpha) ? log_inv_logit(n == 1 ? alpha : -alpha) : 0;
}

int bernoulli_logit_rng(real alpha) {
  check_finite("Logit transformed probability parameter", alpha);
  return uniform__() < inv_logit(alpha);
}
