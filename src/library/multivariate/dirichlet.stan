real log_multivariate_beta(any alpha) { return sum__(lgamma(alpha)) - lgamma(sum__(alpha)); }

real dirichlet_kernel(any theta, any alpha) {
  return sum__({lmultiply(alpha[k] - 1, theta[k]) for k in 1:size(alpha)});
}

real dirichlet_lpdf(any theta, any alpha) {
  int n = batch_size("Probabilities", theta, 1, "Prior sample sizes", alpha, 1);
  if (n > 0) check_size_match("Probabilities", item_size(theta), "Prior sample sizes", item_size(alpha));
  check_positive("Prior sample size", alpha);
  check_simplex("Probabilities", theta);
  real lp = 0;
  if (keeps__(alpha)) {
    if (rank__(alpha) == 1) lp -= n * log_multivariate_beta(alpha);
    else lp -= sum__({log_multivariate_beta(alpha[i]) for i in 1:n});
  }
  if (keeps__(theta, alpha)) lp += sum__({dirichlet_kernel(item(theta, 1, i), item(alpha, 1, i)) for i in 1:n});
  return lp;
}

vector dirichlet_rng(vector alpha) {
  check_positive_finite("Prior sample size", alpha);
  real unit = log_gamma_unit(largest(alpha));
  any logs = [log_std_gamma_rng(alpha[k], unit) for k in 1:size(alpha)]';
  return softmax((logs - largest(logs)) / unit);
}

real lbeta_of_count(real alpha, real n) { return n == 0 ? 0.0 : lbeta(alpha, n); }

real dirichlet_multinomial_lpmf(array[] int counts, vector alpha) {
  check_counts(counts, "Prior sample sizes", alpha);
  check_positive_finite("Prior sample size", alpha);
  int K = size(alpha);
  real total = sum__(to_vector(counts));
  real lp = 0;
  if (keeps__()) lp += log(fmax(total, 1)) - sum__({log(max(counts[k], 1)) for k in 1:K});
  if (keeps__(alpha)) lp += lbeta_of_count(sum__(alpha), total) - sum__({lbeta_of_count(alpha[k], counts[k]) for k in 1:K});
  return lp;
}

array[] int dirichlet_multinomial_rng(vector alpha, int N) { return weighted_counts_rng(dirichlet_rng(alpha), N); }
