// Explicit Runge-Kutta pairs of orders 5 and 4, with seven stages. The last is at the solution, so its slope is the
// next step's first. A pair has four fields beyond those of every method.

row_vector stage_weights(any method) { return method.5; }  // of the earlier stages in each, row by row
row_vector error_weights(any method) { return method.6; }
int stage_at_end(any method) { return method.7; }  // other than the last
// What Hermite's cubic lacks for order 4, as a multiple of s^2 (1 - s)^2. Of all such weights, these have the least error at s = 1/2.
row_vector bulge_weights(any method) { return method.8; }

any dormand_prince() {
  return (5, 2, 1, [0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1],
          [0.2,
           3.0 / 40, 9.0 / 40,
           44.0 / 45, -56.0 / 15, 32.0 / 9,
           19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729,
           9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656,
           35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84],
          [71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40], 6,
          [-1.1270175653863, 0, 2.6754244843516, -5.6855269615886, 3.5219323679208, -1.7672812570758, 2.3824689317783]);
}

any cash_karp() {
  return (5, 2, 1, [0, 0.2, 0.3, 0.6, 1, 0.875, 1],
          [0.2,
           3.0 / 40, 9.0 / 40,
           0.3, -0.9, 1.2,
           -11.0 / 54, 2.5, -70.0 / 27, 35.0 / 27,
           1631.0 / 55296, 175.0 / 512, 575.0 / 13824, 44275.0 / 110592, 253.0 / 4096,
           37.0 / 378, 0, 250.0 / 621, 125.0 / 594, 0, 512.0 / 1771],
          [-277.0 / 64512, 0, 6925.0 / 370944, -6925.0 / 202752, -277.0 / 14336, 277.0 / 7084, 0], 5,
          [-1.0011709601874, 0, 2.2825238434647, -0.3881023348236, 0.137587822014, -3.5308383704677, 2.5]);
}

// The sum of the first `count` vectors, with the weights that follow the first `skipped`.
vector blend(row_vector weights, int skipped, int count, array[] vector slopes) {
  return [sum__({weights[skipped + s] * slopes[s, k] for s in 1:count}) for k in 1:dim__(slopes, 2)]';
}

// Each stage's state, and each one's slope.
any explicit_stages(any method, vector y, vector first, real h, any residual, any... args) {
  array[7] vector[size(y)] states = rep_array(y, 7);
  array[7] vector[size(y)] slopes = rep_array(first, 7);
  for (s in 2:7) {
    any state = y + h * blend(stage_weights(method), ((s - 1) * (s - 2)) %/% 2, s - 1, slopes);
    states[s] = state;
    slopes[s] = residual(s, state, zeros_vector(size(y)), args...);
  }
  return (states, slopes);
}

any explicit_step(any method, array[] vector z, real h, any tolerance, any... equations) {
  any stages = explicit_stages(method, z[1], z[2], h, equations...);
  any states = stage_states(stages);
  any slopes = stage_slopes(stages);
  real excess = h * error_ratio(blend(error_weights(method), 0, 7, slopes), z[1], states[7], tolerance);
  // Near a steady state the steps grow to the limit of stability, where errors stay and do not decay. A step that is
  // shorter by a hair has a far smaller error there. Two stages at one time show how near that limit is.
  int is_at_limit = h * h * sum__(square(slopes[7] - slopes[stage_at_end(method)])) > 6 * sum__(square(states[7] - states[stage_at_end(method)]));
  return ({states[7], slopes[7]}, excess, is_at_limit && excess < 1 ? fmin(30 * excess, 1) : excess, 0, stages);
}

vector replay_explicit_step(any method, vector y, real h, row_vector times, any... system) {
  any first = state_residual(1, y, zeros_vector(size(y)), times, system...);
  return stage_states(explicit_stages(method, y, first, h, state_residual, times, system...))[7];
}
