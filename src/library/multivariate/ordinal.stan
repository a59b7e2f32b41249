// Outcomes that tell between which cut points a latent variable fell.

void check_cut_points(any eta, any cuts) {
  check_finite("Location parameter", eta);
  check_ordered("Cut points", cuts);
  check_finite("Cut point", cuts);
}

// The sum of `term` over the outcomes. The location and the cut points may each be shared.
real ordinal_sum(any term, any y, any eta, any cuts) {
  int n = batch_size("Outcomes", y, 0, "Locations", eta, 0);
  if (rank__(cuts) > 1) check_size_match("Outcomes", n, "Cut point vectors", size(cuts));
  check_category(y, item_size(cuts) + 1);
  check_cut_points(eta, cuts);
  return sum__({term(item(y, 0, i), item(eta, 0, i), item(cuts, 1, i)) for i in 1:n});
}

real ordered_logistic_term(int y, real eta, vector cuts) {
  real lp = 0;
  if (y > 1) lp += log_inv_logit(eta - cuts[y - 1]);
  if (y <= size(cuts)) lp += log1m_inv_logit(eta - cuts[y]);
  if (y > 1 && y <= size(cuts)) lp += log1m_exp(cuts[y - 1] - cuts[y]);
  return lp;
}

real ordered_logistic_lpmf(any y, any eta, any cuts) {
  real lp = ordinal_sum(ordered_logistic_term, y, eta, cuts);
  return keeps__(eta, cuts) ? lp : 0.0;
}

real ordered_logistic_glm_lpmf(any y, any x, vector beta, vector cuts) {
  return ordered_logistic_lupmf(y | x * beta, cuts);
}

// The interval is mirrored into the lower half of the normal distribution, where its ends' probabilities do not cancel.
real ordered_probit_term(int y, real eta, vector cuts) {
  real low = cuts[max(y - 1, 1)] - eta;
  real high = cuts[min(y, size(cuts))] - eta;
  int mirrored = y > size(cuts) || (y > 1 && low + high > 0);
  real lp = log_Phi(mirrored ? -low : high);
  if (y > 1 && y <= size(cuts)) lp += log1m_exp(log_Phi(mirrored ? -high : low) - lp);
  return lp;
}

// Stan drops nothing from this one.
real ordered_probit_lpmf(any y, any eta, any cuts) {
  check_nonzero_size("Cut points", cuts);
  return ordinal_sum(ordered_probit_term, y, eta, cuts);
}

int ordinal_category(real eta, real noise, vector cuts) {
  check_nonzero_size("Cut points", cuts);
  check_cut_points(eta, cuts);
  return 1 + sum__({eta + noise > cuts[k] for k in 1:size(cuts)});
}

int ordered_logistic_rng(real eta, vector cuts) { return ordinal_category(eta, std_logistic_rng(), cuts); }

int ordered_probit_rng(real eta, vector cuts) { return ordinal_category(eta, std_normal_rng(), cuts); }
