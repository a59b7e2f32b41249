// Inputs too large to write out, which take the host routines.

matrix kernel_matrix(int n, real scale, real noise) {
  return add_diag(gp_exp_quad_cov(linspaced_array(n, 0, 5), 1.0, scale), noise);
}

vector ripple(int n, real x) { return sin(x * linspaced_vector(n, 1, n)); }

vector probabilities(vector weights) { return weights / sum(weights); }

matrix transitions(real leave_first, real leave_second) {
  return [[1 - leave_first, leave_first], [leave_second, 1 - leave_second]];
}

// The factor of a correlation matrix, from its partial correlations.
matrix correlation_factor(real a, real b, real c) {
  return [[1, 0, 0], [a, sqrt(1 - a ^ 2), 0], [b, c * sqrt(1 - b ^ 2), sqrt((1 - b ^ 2) * (1 - c ^ 2))]];
}

// The four paths of two steps through two states, numbered from 1.
int path_number(array[] int path) { return 2 * path[1] + path[2] - 2; }
