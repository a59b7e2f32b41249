// Sizes, indexes and trip counts that only a parameter's value or a function settles.
functions {
  int positives(vector v) {
    int n = 0;
    for (e in v) n += e > 0;
    return n;
  }
  array[] int where_positive(vector v) {
    array[positives(v)] int at;
    int next = 1;
    for (i in 1:size(v)) {
      if (v[i] > 0) {
        at[next] = i;
        next += 1;
      }
    }
    return at;
  }
  matrix table(vector v) {
    int n = size(v);
    matrix[n, n + 1] t = rep_matrix(0, n, n + 1);
    for (i in 1:n) t[i, i:(i + 1)] = [v[i], square(v[i])];
    return t;
  }
  vector quicksort(vector v) {
    if (size(v) < 2) return v;
    vector[size(v) - 1] rest = v[2:];
    return append_row(append_row(quicksort(rest[where_positive(v[1] - rest)]), v[1]),
                      quicksort(rest[where_positive(rest - v[1])]));
  }
  tuple(vector, array[] int) both(vector v) { return (v[where_positive(v)], where_positive(-v)); }
}
data {
  int N;
  vector[N] y;
  array[4] int len;
}
transformed data {
  int P = positives(y);
  vector[P] kept = y[where_positive(y)];
  array[positives(-y)] int dropped = where_positive(-y);
}
parameters {
  vector[N] b;
  vector[P] c;
  vector<lower=min(y), upper=max(kept)>[size(dropped) + len[4]] d;
  matrix[positives(y - 0.5), sum(len[1:2])] e;
}
transformed parameters {
  vector[N] sorted = quicksort(b);
}
model {
  int n = positives(b);
  vector[n] up;
  array[N - n] int down;
  (up, down) = both(b);
  matrix[n, n] gram = tcrossprod(table(up)) + identity_matrix(n);
  target += -dot_self(up) + sum(y[down] .* b[down]) + log_determinant(gram) + sum(e) * sum(d);
  up ~ multi_normal(rep_vector(c[1], n), gram);
  kept ~ normal(c, 1);
  target += dot_product(sorted, y) + dot_product(b[sort_indices_desc(b)], y .* y) + b[rank(b, 2) + 1];
  int start = 1;
  for (g in 1:4) {
    vector[len[g]] part = segment(b, start, len[g]);
    array[len[g]] vector[g] grid;
    for (i in 1:len[g]) grid[i] = rep_vector(part[i], g) .* y[1:g];
    for (row in grid) target += log_sum_exp(row);
    start += len[g];
  }
  for (i in 1:n) target += sum(sin(b[i:n])) / i;
}
