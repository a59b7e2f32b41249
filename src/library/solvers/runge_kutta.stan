// Explicit Runge-Kutta pairs of orders 5 and 4, with seven stages. The last is at the solution, so its slopes are the
// next step's first. After the three fields of every method come the stages' times, the weights of earlier stages in
// each, row by row, the weights of the error, and an earlier stage that is at the step's end too.

any dormand_prince() {
  return (5, 1, 1, [0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1],
          [0.2,
           3.0 / 40, 9.0 / 40,
           44.0 / 45, -56.0 / 15, 32.0 / 9,
           19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729,
           9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656,
           35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84],
          [71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40], 6);
}

any cash_karp() {
  return (5, 1, 1, [0, 0.2, 0.3, 0.6, 1, 0.875, 1],
          [0.2,
           3.0 / 40, 9.0 / 40,
           0.3, -0.9, 1.2,
           -11.0 / 54, 2.5, -70.0 / 27, 35.0 / 27,
           1631.0 / 55296, 175.0 / 512, 575.0 / 13824, 44275.0 / 110592, 253.0 / 4096,
           37.0 / 378, 0, 250.0 / 621, 125.0 / 594, 0, 512.0 / 1771],
          [-277.0 / 64512, 0, 6925.0 / 370944, -6925.0 / 202752, -277.0 / 14336, 277.0 / 7084, 0], 5);
}

// The sum of the first `count` matrices, with the weights that follow the first `skipped`.
matrix blend(row_vector weights, int skipped, int count, array[] matrix slopes) {
  return [[sum__({weights[skipped + s] * slopes[s, j, k] for s in 1:count}) for k in 1:dim__(slopes, 3)]
          for j in 1:dim__(slopes, 2)];
}

matrix stage_state(any method, int s, matrix z, real h, array[] matrix slopes) {
  return z + h * blend(method.5, ((s - 1) * (s - 2)) %/% 2, s - 1, slopes);
}

// The solution, and each stage's slopes.
any explicit_stages(any method, real t, matrix z, matrix first, real h, any window, any... seeded_system) {
  array[7] matrix[rows(z), cols(z)] slopes = rep_array(first, 7);
  any state = z;
  for (s in 2:7) {
    state = stage_state(method, s, z, h, slopes);
    slopes[s] = extended_rate(within(t + method.4[s] * h, window), state, seeded_system...);
  }
  return (state, slopes);
}

any attempt_explicit_step(any method, real t, matrix z, array[] matrix trend, real h, any window, any tolerance,
                          any... seeded_system) {
  any found = explicit_stages(method, t, z, trend[1], h, window, seeded_system...);
  real excess = h * error_ratio(blend(method.6, 0, 7, found.2), z, found.1, tolerance);
  // Near a steady state the steps grow to the limit of stability, where errors stay and do not decay. A step that is
  // shorter by a hair has a far smaller error there. Two stages at one time show how near that limit is.
  int is_at_limit = h * h * sum__(square(found.2[7] - found.2[method.7]))
                    > 6 * sum__(square(found.1 - stage_state(method, method.7, z, h, found.2)));
  return (found.1, {found.2[7]}, excess, 0, is_at_limit && excess < 1 ? fmin(30 * excess, 1) : excess);
}

vector retrace_explicit_step(any method, real t, vector y, real h, any window, int unused, any... system) {
  any z = to_matrix(y');
  return explicit_stages(method, t, z, extended_rate(within(t, window), z, 0, system...), h, window, 0, system...).1[1]';
}
