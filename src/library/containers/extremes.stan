// The largest and smallest elements. A NaN among them is the result.

int outranks(real x, real best) { return x > best || x != x; }

// The largest of x[first], x[first + stride] and so on.
real largest_in_stride(any x, int first, int stride) {
  real best = negative_infinity();
  for (k in 0:((size(x) - first + stride) %/% stride - 1)) {
    real candidate = detach__(x[first + k * stride]);
    best = outranks(candidate, best) ? candidate : best;
  }
  return best;
}

// The largest element of a vector or array, with no derivative. A long search is split to run in parallel.
real largest(any x) {
  if (known__(size(x) > 4096)) return largest_in_stride({largest_in_stride(x, k, 256) for k in 1:256}, 1, 1);
  else return largest_in_stride(x, 1, 1);
}

// The first place where sign * x is largest.
int position_of_extreme(any x, int sign) {
  int position = 1;
  real best = negative_infinity();
  for (k in 1:num_elements(x)) {
    real candidate = sign * (1.0 * detach__(flat_element(x, k)));
    int is_better = outranks(candidate, best);
    position = is_better ? k : position;
    best = is_better ? candidate : best;
  }
  return position;
}

any extreme(any x, int sign) {
  if (is_int__(x)) {
    check_nonzero_size("the array of integers", x);
    return x[position_of_extreme(x, sign)];
  } else {
    return num_elements(x) == 0 ? sign * negative_infinity() : flat_element(x, position_of_extreme(x, sign));
  }
}

any max(any x) { return extreme(x, 1); }
any min(any x) { return extreme(x, -1); }
