// Private sums, at indexes that fall as the loop counts up.
functions { vector turn(vector x, matrix A) { return tanh(A' * (A * x)); } }
data { int steps; matrix[2, 3] B; }
parameters { array[2] ordered[3] start; array[2] matrix<lower=0>[2, 3] W; }
transformed parameters {
  array[2] vector[3] out;
  for (i in 1:2) {
    vector[3] x = start[i] / 5;
    int k = 0;
    while (k < steps) { x = turn(x, B .* W[3 - i]); k += 1; }
    out[i] = x;
    out[i][k] *= 0.75;
  }
}
model { target += dot_product(out[1], out[2] + 1); }
