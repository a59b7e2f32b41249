// A Gaussian process that simulates its own data, a noisy damped wave, and predicts the wave between the points.
data {
  int<lower=2> N;
  int<lower=2> predictions;
}
transformed data {
  array[N] real x = uniform_rng(zeros_vector(N), 10);
  vector[N] y;
  for (n in 1:N) {
    y[n] = normal_rng(exp(-x[n] / 5) * cos(2 * x[n]), 0.2);
  }
  array[predictions] real grid = linspaced_array(predictions, 0, 10);
}
parameters {
  real<lower=0> length_scale;
  real<lower=0> amplitude;
  real<lower=0> noise;
}
model {
  matrix[N, N] covariance = add_diag(gp_exp_quad_cov(x, amplitude, length_scale), square(noise));
  length_scale ~ inv_gamma(5, 5);
  amplitude ~ std_normal();
  noise ~ std_normal();
  y ~ multi_normal_cholesky(zeros_vector(N), cholesky_decompose(covariance));
}
generated quantities {
  vector[predictions] wave = gp_exp_quad_cov(grid, x, amplitude, length_scale)
      * mdivide_left_spd(add_diag(gp_exp_quad_cov(x, amplitude, length_scale), square(noise)), y);
}
