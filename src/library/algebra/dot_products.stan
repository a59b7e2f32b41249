// Dot products and distances.

// As in Stan, a complex x is conjugated.
any dot_product(any x, any y) {
  check_size_match("the first vector", size(x), "the second", size(y));
  return sum({conjugate(x[k]) * y[k] for k in 1:size(x)});
}

any dot_self(any x) { return dot_product(x, x); }

any rows_dot_product(any A, any B) {
  check_size_match("the rows of the first argument", rows(A), "those of the second", rows(B));
  check_size_match("the columns of the first argument", cols(A), "those of the second", cols(B));
  return [sum({cell(A, i, j) * cell(B, i, j) for j in 1:cols(A)}) for i in 1:rows(A)]';
}

any columns_dot_product(any A, any B) {
  check_size_match("the rows of the first argument", rows(A), "those of the second", rows(B));
  check_size_match("the columns of the first argument", cols(A), "those of the second", cols(B));
  return [sum({cell(A, i, j) * cell(B, i, j) for i in 1:rows(A)}) for j in 1:cols(A)];
}

any rows_dot_self(any A) { return rows_dot_product(conjugate(A), A); }

any columns_dot_self(any A) { return columns_dot_product(conjugate(A), A); }

real squared_distance(any x, any y) {
  if (rank__(x) == 0) {
    return square(x - y);
  } else {
    check_size_match("the first vector", size(x), "the second", size(y));
    return sum__({square(x[k] - y[k]) for k in 1:size(x)});
  }
}

real distance(any x, any y) { return sqrt(squared_distance(x, y)); }
