// The three-stage Radau IIA method, of order 5, for stiff systems (Hairer and Wanner, Solving Ordinary Differential
// Equations II, section IV.8). The unknowns of a step are the slopes at its three stages.
//
// Newton's method finds them with the Jacobians of the step's start, or of an earlier step. In the eigenvectors of the method's weights, its
// linear system falls into a real and a complex one of the state's size. The sensitivities share their factors.

any radau(int is_ode) { return (4, 4, is_ode, radau_times()); }

row_vector radau_times() { return [(4 - sqrt__(6)) / 10, (4 + sqrt__(6)) / 10, 1]; }

// Row by row.
row_vector radau_weights() {
  real r = sqrt__(6);
  return [(88 - 7 * r) / 360, (296 - 169 * r) / 1800, (-2 + 3 * r) / 225,
          (296 + 169 * r) / 1800, (88 + 7 * r) / 360, (-2 - 3 * r) / 225,
          (16 - r) / 36, (16 + r) / 36, 1.0 / 9];
}

real radau_real_eigenvalue() { return 0.274888829595677368; }
complex radau_complex_eigenvalue() { return complex__(0.162555585202161316, 0.184949324407140784); }

// The rows of the inverse of the eigenvectors: the real one, and the two parts of the complex one.
row_vector radau_to_eigenvectors() {
  return [4.17871859155190473, 0.327682820761062387, 0.523376445499449548,
          -2.08935929577595236, -0.163841410380531194, 0.238311777250275226,
          0.251436317472893438, -1.28596347492780271, 0.298019602414112462];
}

// For each stage, the weights of the real solution and of the two parts of the complex one.
row_vector radau_from_eigenvectors() {
  return [0.0944387624889752415, -0.282510590041908416, 0.060058388210294849,
          0.250213122965333311, 0.408258704587599864, -0.765884225514523876,
          1, 2, 0];
}

// F's Jacobian by the state, or else by the slope. It only steers Newton's method, so an infinite element may be 0.
matrix residual_jacobian(int by_state, any point, any... system) {
  int n = size(point.2);
  any columns = {jvp__(residual_at, point, (0.0, by_state ? basis_vector(n, j) : zeros_vector(n),
                                            by_state ? zeros_vector(n) : basis_vector(n, j)), system...) for j in 1:n};
  return [[is_finite(columns[j, i]) ? columns[j, i] : 0.0 for j in 1:n] for i in 1:n];
}

// The Jacobian by the slope, and the factors of the real and of the complex system.
any radau_factors(int is_ode, any point, real h, any... system) {
  any J = residual_jacobian(1, point, system...);
  any M = is_ode ? -identity_matrix(rows(J)) : residual_jacobian(0, point, system...);
  complex shift = h * radau_complex_eigenvalue();
  return (is_ode ? rep_matrix(0.0, 0, 0) : M, factored(M + h * radau_real_eigenvalue() * J),
          factored(complex__(M + real__(shift) * J, imag__(shift) * J)));
}

// Zeros of the same shapes.
any blank_radau_factors(int is_ode, int n) {
  any M = rep_matrix(0.0, is_ode ? 0 : n, is_ode ? 0 : n);
  if (is_small(n)) return (M, rep_matrix(0.0, n, n), complex__(rep_matrix(0.0, n, n), rep_matrix(0.0, n, n)));
  else return (M, rep_matrix(0.0, n + 1, n), rep_matrix(0.0, n + 1, 2 * n));
}

array[] vector radau_states(vector y, real h, array[] vector slopes) {
  return {y + h * blend(radau_weights(), 3 * s - 3, 3, slopes) for s in 1:3};
}

// What Newton's method takes from the stages' slopes.
array[] vector radau_correction(array[] vector slopes, any factors, vector y, real h, any residual, any... args) {
  any states = radau_states(y, h, slopes);
  any residuals = {residual(s, states[s], slopes[s], args...) for s in 1:3};
  any turned = {blend(radau_to_eigenvectors(), 3 * s - 3, 3, residuals) for s in 1:3};
  any pair = divided_by(factors.3, complex__(turned[2], turned[3]));
  any solved = {divided_by(factors.2, turned[1]), real__(pair), imag__(pair)};
  return {blend(radau_from_eigenvectors(), 3 * s - 3, 3, solved) for s in 1:3};
}

// The stages' slopes, the number of iterations, and whether they converged.
any radau_slopes(any guess, any factors, vector y, real h, any tolerance, int most_iterations, any... equations) {
  any slopes = guess;
  real wanted = fmax(0.03, 10 * machine_precision() / tolerance.1);
  real change = positive_infinity();
  int iterations = 0;
  int has_converged = 0;
  int going = 1;
  while (going) {
    any correction = radau_correction(slopes, factors, y, h, equations...);
    slopes = {slopes[s] - correction[s] for s in 1:3};
    real before = change;
    any moved = [fabs__(correction[1, k]) + fabs__(correction[2, k]) + fabs__(correction[3, k]) for k in 1:size(y)]';
    change = 0.5 * h * error_ratio(moved, y, y + h * slopes[3], tolerance);
    iterations += 1;
    // At a rate r of convergence, what remains is r / (1 - r) times the last change.
    has_converged = change <= wanted || (iterations > 1 && change * change <= wanted * (before - change));
    going = !has_converged && iterations < most_iterations && (change < before || (iterations == 2 && is_finite(change)));
  }
  return (slopes, iterations, has_converged);
}

// The slope at a time after that of z.
vector extrapolated_slope(array[] vector z, real time) { return z[2] + time * (z[3] + time * z[4]); }

// The state at the step's end, and the parabola through the stages' slopes about that time.
array[] vector radau_expansion(vector y, array[] vector slopes, real h) {
  real a = radau_times()[1] - 1;
  real b = radau_times()[2] - 1;
  real pace = h > 0 ? 1 / h : 0.0;
  return {y, slopes[3], pace * blend([b / (a * (b - a)), a / (b * (a - b)), -(a + b) / (a * b)], 0, 3, slopes),
          pace * pace * blend([1 / (a * (a - b)), 1 / (b * (b - a)), 1 / (a * b)], 0, 3, slopes)};
}

// That parabola at the step's start.
vector radau_slope_at_start(array[] vector slopes) { return blend([(2 + 3 * sqrt__(6)) / 6, (2 - 3 * sqrt__(6)) / 6, 1.0 / 3], 0, 3, slopes); }

// An error of order 4, from how far that parabola misses the slope at the start. The solve damps the stiff
// components, which the method damps too.
vector radau_error(int is_ode, any factors, array[] vector slopes, vector at_start, real h) {
  any miss = radau_slope_at_start(slopes) - at_start;
  return h * radau_real_eigenvalue() * divided_by(factors.2, is_ode ? miss : factors.1 * miss);
}

// The derivatives of a replayed step start from zero. A generic direction that does so too shows how many iterations
// they need.
any radau_step(any method, any factors, int starts_from_zero, array[] vector z, real h, any tolerance, any... equations) {
  any guess = {starts_from_zero ? zeros_vector(size(z[1])) : extrapolated_slope(z, radau_times()[s] * h) for s in 1:3};
  any found = radau_slopes(guess, factors, z[1], h, tolerance, starts_from_zero ? 14 : 8, equations...);
  any states = radau_states(z[1], h, found.1);
  // The solution's own error is of order 6, and so is smaller than the estimate by a power of it.
  real slack = fmax(pow(tolerance.1, -0.2) / 3, 1);
  real excess = error_ratio(radau_error(solves_ode(method), factors, found.1, z[2], h), z[1], states[3], tolerance) / slack;
  if (!found.3) excess = not_a_number();
  return (radau_expansion(states[3], found.1, h), excess, excess, found.2, (states, found.1));
}

// By the implicit function theorem: each sweep of Newton's method brings the derivatives nearer to the root's.
vector sweep_radau_step(int is_ode, vector y, real h, row_vector times, array[] vector root, int iterations, any... system) {
  any factors = detach__(radau_factors(is_ode, (times[2], radau_states(y, h, root)[2], root[2]), h, system...));
  any slopes = root;
  for (sweep in 1:(min(iterations, 14) * order__())) {
    any correction = radau_correction(slopes, factors, y, h, state_residual, times, system...);
    slopes = {with_surrogate(root[s], slopes[s] - correction[s]) for s in 1:3};
  }
  return radau_states(y, h, slopes)[3];
}

// Large factors are made again in the reverse pass, so that a step keeps only vectors.
vector replay_radau_step(any method, vector y, any... rest) {
  if (is_small(size(y))) return sweep_radau_step(solves_ode(method), y, rest...);
  else return checkpointed__(sweep_radau_step, solves_ode(method), y, rest...);
}
