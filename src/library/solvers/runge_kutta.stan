// Explicit Runge-Kutta pairs of orders 5 and 4. A tableau is (the stages' times, their weights in later stages, the
// weights of the solution, those of its error). The solution uses the first six stages.

any dormand_prince() {
  return ([0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1],
          [[0, 0, 0, 0, 0, 0],
           [0.2, 0, 0, 0, 0, 0],
           [3.0 / 40, 9.0 / 40, 0, 0, 0, 0],
           [44.0 / 45, -56.0 / 15, 32.0 / 9, 0, 0, 0],
           [19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729, 0, 0],
           [9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656, 0],
           [35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84]],
          [35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84],
          [71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40]);
}

any cash_karp() {
  return ([0, 0.2, 0.3, 0.6, 1, 0.875],
          [[0, 0, 0, 0, 0, 0],
           [0.2, 0, 0, 0, 0, 0],
           [3.0 / 40, 9.0 / 40, 0, 0, 0, 0],
           [0.3, -0.9, 1.2, 0, 0, 0],
           [-11.0 / 54, 2.5, -70.0 / 27, 35.0 / 27, 0, 0],
           [1631.0 / 55296, 175.0 / 512, 575.0 / 13824, 44275.0 / 110592, 253.0 / 4096, 0]],
          [37.0 / 378, 0, 250.0 / 621, 125.0 / 594, 0, 512.0 / 1771],
          [-277.0 / 64512, 0, 6925.0 / 370944, -6925.0 / 202752, -277.0 / 14336, 277.0 / 7084]);
}

// The weighted sum of the first rows of `slopes`.
vector blend(row_vector weights, matrix slopes) {
  return [sum__({weights[s] * slopes[s, i] for s in 1:size(weights)}) for i in 1:cols(slopes)]';
}

vector ode_rate(real t, vector y, any f, any... args) {
  any rate = f(t, y, args...);
  check_size_match("The system's result", size(rate), "the state", size(y));
  return [rate[i] for i in 1:size(y)]';
}

matrix stage_slopes(any tableau, int stages, real t, vector y, real h, any... system) {
  matrix[stages, size(y)] slopes = rep_matrix(0.0, stages, size(y));
  for (s in 1:stages) slopes[s] = ode_rate(t + tableau.1[s] * h, y + h * blend(tableau.2[s], slopes), system...)';
  return slopes;
}

any attempt_explicit_step(any tableau, real t, vector y, vector slope, real h, any tolerance, any... system) {
  any slopes = stage_slopes(tableau, size(tableau.1), t, y, h, system...);
  return (y + h * blend(tableau.3, slopes), slope, h * blend(tableau.4, slopes), 0);
}

vector retrace_explicit_step(any tableau, real t, vector y, real h, int unused, any... system) {
  return y + h * blend(tableau.3, stage_slopes(tableau, 6, t, y, h, system...));
}

array[] vector runge_kutta(any tableau, any f, vector y0, real t0, array[] real ts, real relative, real absolute,
                           real max_steps, any... args) {
  check_initial_value_problem(y0, t0, ts, relative, absolute, max_steps);
  any tolerance = (tightened(relative, 0.1), tightened(absolute, 1e-4));
  return step_through(attempt_explicit_step, retrace_explicit_step, tableau, 5, y0, zeros_vector(size(y0)), t0, ts,
                      tolerance, max_steps, f, args...);
}
