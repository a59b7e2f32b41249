void check_category(any y, int K) { check_bounded("Outcome category", y, 1, K); }

// How often each category occurs. The outcomes are data, so this is done once, and the density costs O(K).
array[] int category_counts(array[] int y, int K) {
  array[K] int counts = zeros_int_array(K);
  for (i in 1:size(y)) counts[y[i]] += 1;
  return counts;
}

real categorical_lpmf(any y, vector theta) {
  check_category(y, size(theta));
  check_simplex("Probabilities parameter", theta);
  if (!keeps__(theta)) return 0;
  else if (rank__(y) == 0) return log(theta[y]);
  else return weighted_log_probability(category_counts(y, size(theta)), theta);
}

real categorical_logit_lpmf(any y, vector beta) {
  check_category(y, size(beta));
  check_finite("Log odds parameter", beta);
  if (!keeps__(beta)) return 0;
  else if (rank__(y) == 0) return beta[y] - log_sum_exp(beta);
  else return dot_product(category_counts(y, size(beta)), log_softmax(beta));
}

real categorical_logit_glm_lpmf(any y, any x, vector alpha, matrix beta) {
  int n = batch_size("Outcomes", y, 0, "the rows of the matrix of independent variables", x, 1);
  check_multiplicable("Matrix of independent variables", x, "Weight matrix", beta);
  check_size_match("Intercept vector", size(alpha), "the columns of the weight matrix", cols(beta));
  return sum__({categorical_logit_lupmf(item(y, 0, i) | alpha + (item(x, 1, i) * beta)') for i in 1:n});
}

// A category, by weights that need not sum to 1. One of no weight is never drawn.
int weighted_choice_rng(vector weights) {
  real remaining = uniform__() * sum__(weights);
  int choice = 1;
  for (k in 1:size(weights)) {
    choice = remaining >= 0 && weights[k] > 0 ? k : choice;
    remaining -= weights[k];
  }
  return choice;
}

int categorical_rng(vector theta) {
  check_simplex("Probabilities parameter", theta);
  return weighted_choice_rng(theta);
}

int categorical_logit_rng(vector beta) {
  check_nonzero_size("Log odds parameter", beta);
  check_finite("Log odds parameter", beta);
  return weighted_choice_rng(softmax(beta));
}
