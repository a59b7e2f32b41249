// A direction. The length of y is free, so the Jacobian term is a standard normal density that keeps it proper.

vector unit_vector_constrain(vector y) {
  check_nonzero_size("y", y);
  real squared_length = sum(square(y));
  check_positive_finite("norm", squared_length);
  return y / sqrt(squared_length);
}

vector unit_vector_jacobian(vector y) {
  jacobian += -0.5 * sum(square(y));
  return unit_vector_constrain(y);
}

vector unit_vector_unconstrain(vector x) {
  check_unit_vector("Unit vector variable", x);
  return x;
}
