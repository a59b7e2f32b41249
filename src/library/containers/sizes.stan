// The shapes of values.

int is_column(any x) { return 0; }
int is_column(vector x) { return 1; }
int is_column(complex_vector x) { return 1; }

int is_row(any x) { return array_rank__(x) == 0 && rank__(x) == 1 && !is_column(x); }

int rows(any x) { return is_row(x) ? 1 : dim__(x, 1); }
int cols(any x) { return is_column(x) ? 1 : dim__(x, rank__(x)); }

int size(any x) {
  if (rank__(x) == 1 || array_rank__(x) > 0) return dim__(x, 1);
  else return num_elements(x);
}

// The k-th size, for a constant k; one past the last.
int extent(any x, int k) {
  if (k <= rank__(x)) return dim__(x, k);
  else return 1;
}

void check_rank(any x) { guard__(rank__(x) <= 10, "the argument has ", rank__(x), " dimensions, but at most 10 fit"); }

int num_elements(any x) {
  if (rank__(x) <= 2) {
    return extent(x, 1) * extent(x, 2);
  } else {
    check_rank(x);
    return extent(x, 1) * extent(x, 2) * extent(x, 3) * extent(x, 4) * extent(x, 5) * extent(x, 6) * extent(x, 7)
           * extent(x, 8) * extent(x, 9) * extent(x, 10);
  }
}

int holds_rows(any x) {
  if (array_rank__(x) == 0) return is_row(x);
  else return size(x) > 0 && holds_rows(x[1]);
}

// A vector of either kind counts as a matrix.
array[] int dims(any x) {
  check_rank(x);
  int arrays = array_rank__(x);
  any sizes = {extent(x, 1), extent(x, 2), extent(x, 3), extent(x, 4), extent(x, 5), extent(x, 6), extent(x, 7),
               extent(x, 8), extent(x, 9), extent(x, 10)};
  if (rank__(x) != arrays + 1) return sizes[1:rank__(x)];
  else if (holds_rows(x)) return {k <= arrays ? sizes[k] : k == arrays + 1 ? 1 : sizes[k - 1] for k in 1:(arrays + 2)};
  else return sizes[1:(arrays + 2)];
}
