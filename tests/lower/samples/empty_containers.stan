// Containers without elements, in every position.
functions {
  vector same(vector v) { return v; }
  real count(array[] vector a) { return size(a) + num_elements(a); }
}
data {
  int Z;
  int N;
  vector[Z] e;
  matrix[Z, N] m;
  array[Z] int<lower=1> k;
  array[Z] vector[N] av;
}
transformed data {
  array[N, Z] real holes;
  matrix[N, Z] thin = m';
  array[2] int shape = dims(thin);
}
parameters {
  vector[N] b;
  vector<lower=0>[Z] none;
  array[Z] simplex[N] ps;
  array[N] ordered[Z] os;
  cholesky_factor_corr[1] L;
  corr_matrix[Z] C;
  cov_matrix[Z] S;
  simplex[1] one;
  sum_to_zero_vector[1] zero;
  array[Z] tuple(real, vector[2]) ts;
  matrix[N, Z] w;
}
transformed parameters {
  vector[N] through = thin * none + w * e + b;
  matrix[N, N] outer = w * m + b * b';
  vector[N] joined = append_row(append_row(none, b), e);
  matrix[N, 1] beside = append_col(w, b);
  array[Z] vector[N] copy = av;
  vector[Z] picked = b[k];
  row_vector[N] sums = columns_dot_self(m) + rep_row_vector(1, Z) * m;
}
model {
  vector[N] c = b;
  c[k] = none;
  c[3:2] = e;
  for (x in none) target += x;
  for (t in ts) target += t.1;
  for (i in 1:Z) target += b[100];
  while (Z) target += b[0];
  e ~ normal(none, 1);
  k ~ poisson(exp(b[1]));
  k ~ bernoulli_logit_glm(m, b[1], b);
  av ~ multi_normal(b, diag_matrix(exp(b)));
  target += normal_lcdf(e | b[1], 1) + normal_cdf(e | b[1], 1) * b[2];
  target += sum(same(none)) + prod(none) * b[1] + dot_product(none, e) + count(ps) + sum(segment(b, 2, 0));
  target += sum(head(b, 0)) + sum(tail(b, 0)) + sum(cumulative_sum(none)) + sum(softmax(none)) + sum(m * b);
  target += exp(log_sum_exp(none)) + exp(max(none)) + determinant(C) * b[3] + log_determinant(S) + trace(S);
  target += -dot_self(through .* c) - sum(outer) + L[1, 1] * one[1] + zero[1] + shape[1] * joined[2] + beside[1, 1];
  target += sum(inverse(S)) + sum(cholesky_decompose(S)) + sum(to_vector(w)) + sum(reverse(none)) + sum(sort_asc(none));
}
