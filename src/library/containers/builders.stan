// Containers made from a few numbers.

any rep_array(any x, int n) {
  check_nonnegative_size("n", n);
  return {x for i in 1:n};
}

any rep_array(any x, int m, int n) { return rep_array(rep_array(x, n), m); }
any rep_array(any x, int k, int m, int n) { return rep_array(rep_array(x, m, n), k); }

any rep_row_vector(any x, int n) {
  check_nonnegative_size("n", n);
  return [x for i in 1:n];
}

any rep_vector(any x, int n) { return rep_row_vector(x, n)'; }

any rep_matrix(any x, int m, int n) {
  check_nonnegative_size("rows", m);
  check_nonnegative_size("cols", n);
  return [[x for j in 1:n] for i in 1:m];
}

any rep_matrix(any x, int n) {
  check_nonnegative_size("n", n);
  if (is_column(x)) return [[x[i] for j in 1:n] for i in 1:size(x)];
  else return [x for i in 1:n];
}

array[] int zeros_int_array(int n) { return rep_array(0, n); }
array[] real zeros_array(int n) { return rep_array(0.0, n); }
vector zeros_vector(int n) { return rep_vector(0.0, n); }
row_vector zeros_row_vector(int n) { return rep_row_vector(0.0, n); }

array[] int ones_int_array(int n) { return rep_array(1, n); }
array[] real ones_array(int n) { return rep_array(1.0, n); }
vector ones_vector(int n) { return rep_vector(1.0, n); }
row_vector ones_row_vector(int n) { return rep_row_vector(1.0, n); }

array[] int one_hot_int_array(int n, int k) {
  check_bounded("k", k, 1, n);
  return {i == k for i in 1:n};
}

array[] real one_hot_array(int n, int k) { return to_array_1d(one_hot_vector(n, k)); }
vector one_hot_vector(int n, int k) { return to_vector(one_hot_int_array(n, k)); }
row_vector one_hot_row_vector(int n, int k) { return one_hot_vector(n, k)'; }

vector uniform_simplex(int n) {
  check_positive("size", n);
  return rep_vector(1.0 / n, n);
}

row_vector linspaced_row_vector(int n, real low, real high) {
  check_nonnegative_size("size", n);
  check_finite("low", low);
  check_finite("high", high);
  check_greater_or_equal("high", high, low);
  return [i == n ? high : low + (i - 1) * ((high - low) / (n - 1)) for i in 1:n];
}

vector linspaced_vector(int n, real low, real high) { return linspaced_row_vector(n, low, high)'; }
array[] real linspaced_array(int n, real low, real high) { return to_array_1d(linspaced_row_vector(n, low, high)); }

// The steps are equal, so the last element may fall short of `high`. With too few integers, each is repeated.
array[] int linspaced_int_array(int n, int low, int high) {
  check_nonnegative_size("size", n);
  check_greater_or_equal("high", high, low);
  int span = high - low;
  int stride = span %/% max(n - 1, 1);
  int repeats = (n + span) %/% (span + 1);
  return {n == 1 ? high : low + (span + 1 < n ? (i - 1) %/% repeats : (i - 1) * stride) for i in 1:n};
}
