// Containers joined end to end.

// The element at (i, j) of a scalar, vector or matrix that is seen as a matrix.
any cell(any x, int i, int j) {
  if (rank__(x) == 0) return x;
  else if (is_column(x)) return x[i];
  else if (is_row(x)) return x[j];
  else return x[i, j];
}

// Scalars and vectors of either kind, joined into a row.
any joined_row(any x, any y) {
  int n = size(x);
  return [k <= n ? cell(x, k, k) : cell(y, k - n, k - n) for k in 1:(n + size(y))];
}

any append_row(any x, any y) {
  if (rank__(x) == 0 || rank__(y) == 0 || is_column(x)) {
    return joined_row(x, y)';
  } else {
    check_size_match("columns of A", cols(x), "columns of B", cols(y));
    int m = rows(x);
    return [[i <= m ? cell(x, i, j) : cell(y, i - m, j) for j in 1:cols(x)] for i in 1:(m + rows(y))];
  }
}

any append_col(any x, any y) {
  if (rank__(x) == 0 || rank__(y) == 0 || is_row(x)) {
    return joined_row(x, y);
  } else {
    check_size_match("rows of A", rows(x), "rows of B", rows(y));
    int n = cols(x);
    return [[j <= n ? cell(x, i, j) : cell(y, i, j - n) for j in 1:(n + cols(y))] for i in 1:rows(x)];
  }
}

any append_array(any x, any y) {
  int n = size(x);
  // An empty array need not agree with the other on the shape of an element.
  if (rank__(x) > 1 && known__(n == 0)) {
    return y;
  } else if (rank__(x) > 1 && known__(size(y) == 0)) {
    return x;
  } else {
    if (rank__(x) > 1) {
      any x_dims = dims(x);
      any y_dims = dims(y);
      for (k in 2:size(x_dims)) check_size_match("shape of x", x_dims[k], "shape of y", y_dims[k]);
    }
    return {i <= n ? x[i] : y[i - n] for i in 1:(n + size(y))};
  }
}
