// Arguments that are either one item or an array of them. `depth` is the rank of an item: 0 for a scalar, 1 for a vector.

any item(any x, int depth, int i) {
  if (rank__(x) > depth) return x[i];
  else return x;
}

// How many items two such arguments make together.
int batch_size(any name, any x, int depth, any other_name, any y, int other_depth) {
  if (rank__(x) > depth && rank__(y) > other_depth) check_size_match(name, dim__(x, 1), other_name, dim__(y, 1));
  if (rank__(x) > depth) return dim__(x, 1);
  else if (rank__(y) > other_depth) return dim__(y, 1);
  else return 1;
}

// The size of each vector.
int item_size(any x) { return dim__(x, rank__(x)); }
