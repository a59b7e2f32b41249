// Parts of containers.

any span_of(any x, int first, int n) {
  check_span("elements", first, n, size(x));
  return x[first:(first + n - 1)];
}

// Unlike the other slices, in Stan this one only rejects.
any segment(any x, int first, int n) {
  check__(first >= 1 && n <= size(x) - first + 1, "cannot take ", n, " elements from position ", first,
          " of ", size(x));
  return span_of(x, first, n);
}

any head(any x, int n) { return span_of(x, 1, n); }
any tail(any x, int n) { return span_of(x, size(x) - n + 1, n); }
any reverse(any x) { return container_like(x, {x[size(x) + 1 - i] for i in 1:size(x)}); }

any row(any x, int i) { return x[i]; }
any col(any x, int j) { return x[:, j]; }

any block(any x, int i, int j, int m, int n) {
  check_span("rows", i, m, rows(x));
  check_span("columns", j, n, cols(x));
  return x[i:(i + m - 1), j:(j + n - 1)];
}

any sub_row(any x, int i, int j, int n) {
  check_span("columns", j, n, cols(x));
  return x[i, j:(j + n - 1)];
}

any sub_col(any x, int i, int j, int m) {
  check_span("rows", i, m, rows(x));
  return x[i:(i + m - 1), j];
}
