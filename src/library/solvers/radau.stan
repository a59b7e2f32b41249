// The three-stage Radau IIA method, of order 5, for stiff systems F(t, y, y') = 0 (Hairer and Wanner, Solving Ordinary
// Differential Equations II). The unknowns of a step are the slopes at its three stages, end to end in one vector.

row_vector radau_times() { return [(4 - sqrt(6)) / 10, (4 + sqrt(6)) / 10, 1]; }

matrix radau_weights() {
  real r = sqrt(6);
  return [[(88 - 7 * r) / 360, (296 - 169 * r) / 1800, (-2 + 3 * r) / 225],
          [(296 + 169 * r) / 1800, (88 + 7 * r) / 360, (-2 - 3 * r) / 225],
          [(16 - r) / 36, (16 + r) / 36, 1.0 / 9]];
}

matrix by_stage(vector slopes) { return to_matrix(slopes, 3, size(slopes) %/% 3, 0); }

vector stage_slope(vector slopes, int s) { return by_stage(slopes)[s]'; }

vector stage_state(vector slopes, int s, vector y, real h) { return y + h * blend(radau_weights()[s], by_stage(slopes)); }

vector residual_by_state(vector y, real t, vector slope, any F, any... args) {
  any residual = F(t, y, slope, args...);
  check_size_match("The system's result", size(residual), "the state", size(y));
  return [residual[i] for i in 1:size(y)]';
}

vector residual_by_slope(vector slope, real t, vector y, any... system) { return residual_by_state(y, t, slope, system...); }

vector stage_residuals(vector slopes, real t, vector y, real h, any... system) {
  return to_vector([residual_by_state(stage_state(slopes, s, y, h), t + radau_times()[s] * h, stage_slope(slopes, s),
                                      system...)' for s in 1:3]');
}

// F's Jacobians at one stage, by the state and by the slope, side by side. For an ODE the second is the identity.
matrix stage_jacobians(int is_ode, real t, vector y, vector slope, vector residual, any... system) {
  any by_state = difference_jacobian(residual_by_state, y, residual, t, slope, system...);
  if (is_ode) return append_col(by_state, identity_matrix(size(y)));
  else return append_col(by_state, difference_jacobian(residual_by_slope, slope, residual, t, y, system...));
}

// The Jacobian of all the stages' residuals by all their slopes.
matrix collocation_jacobian(array[] matrix J, real h) {
  int n = dim__(J, 2);
  matrix[3, 3] a = radau_weights();
  return [[h * a[i %/% n + 1, j %/% n + 1] * J[i %/% n + 1, i % n + 1, j % n + 1]
           + (i %/% n == j %/% n ? J[i %/% n + 1, i % n + 1, n + j % n + 1] : 0.0) for j in 0:(3 * n - 1)]
          for i in 0:(3 * n - 1)];
}

// An error of order 4, from how far the stages' slopes, extrapolated back, miss the slope at the start. The solve
// damps the stiff components, which the method damps too.
vector radau_error(matrix J, vector slopes, vector slope, real h) {
  int n = size(slope);
  real damping = 0.27488882959567734 * h;
  vector[n] miss = blend([(2 + 3 * sqrt(6)) / 6, (2 - 3 * sqrt(6)) / 6, 1.0 / 3], by_stage(slopes)) - slope;
  matrix[n, n] mass = J[:, (n + 1):(2 * n)];
  return (mass + damping * J[:, 1:n]) \ (damping * (mass * miss));
}

any attempt_radau_step(int is_ode, real t, vector y, vector slope, real h, any tolerance, any... system) {
  int n = size(y);
  vector[3 * n] slopes = to_vector(rep_matrix(slope, 3));
  array[3] matrix[n, 2 * n] J = rep_array(rep_matrix(0.0, n, 2 * n), 3);
  any V = factored_identity(3 * n);
  vector[3 * n] allowed = to_vector(rep_matrix(allowed_error(tolerance, y, y + h * slope), 3));
  // The equations of a DAE are singular for a step of no length, which leaves everything as it is.
  int is_empty = !is_ode && h == 0;
  real change = is_empty ? 0.0 : positive_infinity();
  int iterations = 0;
  while (change > 0.01 && iterations < 8) {
    vector[3 * n] residuals = stage_residuals(slopes, t, y, h, system...);
    // Once the corrections are small, the Jacobian stays as it is.
    if (change * tolerance.1 > 1e-5) {
      J = {stage_jacobians(is_ode, t + radau_times()[s] * h, stage_state(slopes, s, y, h), stage_slope(slopes, s),
                           stage_slope(residuals, s), system...) for s in 1:3};
      V = factored(collocation_jacobian(J, h));
    }
    vector[3 * n] correction = divided_by(V, residuals);
    slopes -= correction;
    change = relative_size(h * correction, allowed);
    iterations += 1;
  }
  vector[n] error = is_empty ? zeros_vector(n) : change <= 0.01 ? radau_error(J[1], slopes, slope, h)
                                                                : rep_vector(not_a_number(), n);
  return (stage_state(slopes, 3, y, h), stage_slope(slopes, 3), error, (slopes, V));
}

vector retrace_radau_step(int is_ode, real t, vector y, real h, any found, any... system) {
  return stage_state(implicit_root(stage_residuals, found.1, found.2, 2, t, y, h, system...), 3, y, h);
}

array[] vector radau(int is_ode, any F, vector y0, vector slope0, real t0, array[] real ts, real relative, any absolute,
                     real max_steps, any... args) {
  check_initial_value_problem(y0, t0, ts, relative, absolute, max_steps);
  // The estimate is of a lower order than the solution, so it may be held to a looser tolerance.
  real slack = fmax(pow(relative, -0.2) / 3, 1);
  return step_through(attempt_radau_step, retrace_radau_step, is_ode, 4, y0, slope0, t0, ts,
                      (slack * relative, tightened(slack * absolute, 0.01)), max_steps, F, args...);
}
