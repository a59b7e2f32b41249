// Increasing vectors, as running totals of exponentials.

vector ordered_constrain(vector y) { return cumulative_sum([i == 1 ? y[i] : exp(y[i]) for i in 1:size(y)]'); }

vector ordered_jacobian(vector y) {
  jacobian += sum__({y[i] for i in 2:size(y)});
  return ordered_constrain(y);
}

vector ordered_unconstrain(vector x) {
  check_ordered("Ordered variable", x);
  return [i == 1 ? x[i] : log(x[i] - x[i - 1]) for i in 1:size(x)]';
}

vector positive_ordered_constrain(vector y) { return cumulative_sum(exp(y)); }

vector positive_ordered_jacobian(vector y) {
  jacobian += sum(y);
  return positive_ordered_constrain(y);
}

vector positive_ordered_unconstrain(vector x) {
  check_positive_ordered("Positive ordered variable", x);
  return [log(i == 1 ? x[i] : x[i] - x[i - 1]) for i in 1:size(x)]';
}
