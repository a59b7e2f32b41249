// Guards on sizes and indexes. A failure is an error in the program, not a rejection.

void check_size_match(any name, int n, any other_name, int other_n) {
  guard__(n == other_n, name, " (", n, ") and ", other_name, " (", other_n, ") must match in size");
}

// As in Stan, this one only rejects.
void check_nonnegative_size(any name, int n) { check__(n >= 0, name, " is ", n, ", but must be nonnegative"); }

void check_nonzero_size(any name, any x) { guard__(num_elements(x) > 0, name, " has size 0, but must not be empty"); }

void check_square(any name, any x) {
  guard__(rows(x) == cols(x), name, " has ", rows(x), " rows and ", cols(x), " columns, but must be square");
}

void check_multiplicable(any name, any x, any other_name, any y) {
  guard__(cols(x) == rows(y), name, " has ", cols(x), " columns and ", other_name, " has ", rows(y),
          " rows, but these must match");
}

void check_index(any name, int i, int n) {
  guard__(i >= 1 && i <= n, name, " is ", i, ", but must be between 1 and ", n);
}

// The `count` elements from `first` on must lie within 1:n.
void check_span(any name, int first, int count, int n) {
  guard__(first >= 1 && count >= 0 && count <= n - first + 1, "cannot take ", count, " ", name, " from position ",
          first, " of ", n);
}
