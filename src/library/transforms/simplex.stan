// Simplexes, by the inverse of the isometric log ratio: the softmax of a vector that sums to zero.

vector simplex_constrain(vector y) { return softmax(sum_to_zero_constrain(y)); }

vector simplex_jacobian(vector y) {
  int n = size(y) + 1;
  vector[n] logits = sum_to_zero_constrain(y);
  jacobian += 0.5 * log(n) - n * log_sum_exp(logits);
  return softmax(logits);
}

vector simplex_unconstrain(vector x) {
  check_simplex("Simplex variable", x);
  return helmert_coordinates(log(x));
}

matrix stochastic_row_constrain(matrix y) { return [simplex_constrain(y[i]')' for i in 1:rows(y)]; }
matrix stochastic_row_jacobian(matrix y) { return [simplex_jacobian(y[i]')' for i in 1:rows(y)]; }
matrix stochastic_row_unconstrain(matrix x) { return [simplex_unconstrain(x[i]')' for i in 1:rows(x)]; }

matrix stochastic_column_constrain(matrix y) { return stochastic_row_constrain(y')'; }
matrix stochastic_column_jacobian(matrix y) { return stochastic_row_jacobian(y')'; }
matrix stochastic_column_unconstrain(matrix x) { return stochastic_row_unconstrain(x')'; }
