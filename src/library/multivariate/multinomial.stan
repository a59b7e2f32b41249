void check_counts(array[] int counts, any name, vector theta) {
  check_size_match("Counts", size(counts), name, size(theta));
  check_nonnegative("Count", counts);
}

real log_multinomial_coefficient(array[] int counts) {
  return lgamma(sum__(to_vector(counts)) + 1) - sum__({lgamma(counts[k] + 1.0) for k in 1:size(counts)});
}

real weighted_log_probability(array[] int counts, vector theta) {
  return sum__({counts[k] == 0 ? 0.0 : counts[k] * log(theta[k]) for k in 1:size(counts)});
}

real multinomial_lpmf(array[] int counts, vector theta) {
  check_counts(counts, "Probabilities parameter", theta);
  check_simplex("Probabilities parameter", theta);
  real lp = 0;
  if (keeps__()) lp += log_multinomial_coefficient(counts);
  if (keeps__(theta)) lp += weighted_log_probability(counts, theta);
  return lp;
}

real multinomial_logit_lpmf(array[] int counts, vector beta) {
  check_counts(counts, "Log odds parameter", beta);
  check_finite("Log odds parameter", beta);
  real lp = 0;
  if (keeps__()) lp += log_multinomial_coefficient(counts);
  if (keeps__(beta)) lp += dot_product(counts, beta - log_sum_exp(beta));
  return lp;
}

// Each count is binomial, given those after it.
array[] int weighted_counts_rng(vector weights, int N) {
  check_nonnegative("Number of trials", N);
  int K = size(weights);
  vector[K] totals = cumulative_sum(weights);
  array[K] int counts = zeros_int_array(K);
  int remaining = N;
  for (back in 1:K) {
    int k = K + 1 - back;
    counts[k] = remaining == 0 ? 0 : binomial_rng(remaining, weights[k] / totals[k]);
    remaining -= counts[k];
  }
  return counts;
}

array[] int multinomial_rng(vector theta, int N) {
  check_simplex("Probabilities parameter", theta);
  return weighted_counts_rng(theta, N);
}

array[] int multinomial_logit_rng(vector beta, int N) {
  check_finite("Log odds parameter", beta);
  return weighted_counts_rng(softmax(beta), N);
}
