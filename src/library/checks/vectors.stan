// Membership of the constrained vector types. Each check broadcasts over arrays.

// How far rounding may take a value from an equality that its type demands.
real constraint_tolerance() { return 1e-8; }

int is_within_tolerance(real x, real wanted) { return fabs__(x - wanted) <= constraint_tolerance(); }

void check_simplex(any name, any x) {
  if (array_rank__(x) > 0 && rank__(x) > 1) {
    for (i in 1:size(x)) check_simplex(element_name__(name, i), x[i]);
  } else {
    check_nonzero_size(name, x);
    real total = sum__(x);
    check__(is_within_tolerance(total, 1), name, " is not a valid simplex: its sum is ", total, ", but must be 1");
    for (i in 1:size(x)) {
      check__(x[i] >= 0, name, " is not a valid simplex: element ", i, " is ", x[i], ", but must be nonnegative");
    }
  }
}

void check_unit_vector(any name, any x) {
  if (array_rank__(x) > 0 && rank__(x) > 1) {
    for (i in 1:size(x)) check_unit_vector(element_name__(name, i), x[i]);
  } else {
    check_nonzero_size(name, x);
    real total = sum__(square(x));
    check__(is_within_tolerance(total, 1), name, " is not a valid unit vector: its squares sum to ", total,
            ", but must sum to 1");
  }
}

void check_sum_to_zero_vector(any name, vector x) {
  check_nonzero_size(name, x);
  real total = sum__(x);
  check__(is_within_tolerance(total, 0), name, " does not sum to zero: its sum is ", total);
}

void check_ordered(any name, any x) {
  if (array_rank__(x) > 0 && rank__(x) > 1) {
    for (i in 1:size(x)) check_ordered(element_name__(name, i), x[i]);
  } else {
    for (i in 2:size(x)) {
      check__(x[i] > x[i - 1], name, " is not a valid ordered vector: element ", i, " is ", x[i],
              ", but must be greater than the one before it, ", x[i - 1]);
    }
  }
}

void check_positive_ordered(any name, vector x) {
  if (size(x) > 0) {
    check__(!(x[1] < 0), name, " is not a valid positive_ordered vector: element 1 is ", x[1],
            ", but must be positive");
  }
  check_ordered(name, x);
}
