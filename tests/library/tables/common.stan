// The numbers that a value holds, in the order in which they are written.
vector flat(real x) { return [x]'; }
vector flat(vector x) { return x; }
vector flat(row_vector x) { return x'; }
vector flat(matrix x) { return to_vector(x'); }
vector flat(array[] int x) { return to_vector(x); }
vector flat(array[,] int x) { return to_vector(to_array_1d(x)); }
vector flat(array[,,] int x) { return to_vector(to_array_1d(x)); }
vector flat(array[] real x) { return to_vector(x); }
vector flat(array[,] real x) { return to_vector(to_array_1d(x)); }
vector flat(array[,,] real x) { return to_vector(to_array_1d(x)); }
vector flat(complex x) { return [get_real(x), get_imag(x)]'; }
vector flat(complex_vector x) { return to_vector(append_col(get_real(x), get_imag(x))'); }
vector flat(complex_row_vector x) { return flat(x'); }
vector flat(complex_matrix x) { return flat(to_vector(x')); }
vector flat(array[] complex x) { return flat(to_vector(x)); }

vector flat(array[] vector x) {
  matrix[size(x), dims(x)[2]] joined;
  for (i in 1:size(x)) joined[i] = x[i]';
  return flat(joined);
}

vector flat(array[] row_vector x) { return flat(to_matrix(x)); }

vector flat(array[] matrix x) {
  matrix[size(x), dims(x)[2] * dims(x)[3]] joined;
  for (i in 1:size(x)) joined[i] = flat(x[i])';
  return flat(joined);
}

// The gradient by the weights gives the number of values, and then the values.
real weighed(vector values, vector weights) {
  int n = min(size(values), size(weights) - 1);
  return weights[1] * size(values) + sum(weights[2:(n + 1)] .* values[1:n]);
}
