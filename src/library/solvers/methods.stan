// What the stepping asks of a one-step method: a Runge-Kutta pair, or Radau's.
//
// A method is a tuple. It starts with the order of its error estimate, the number of vectors in an expansion, whether
// the system is an ODE, and the stages' times as shares of the step. An expansion z holds the state, its slope, and
// any further coefficients of a polynomial for the slope about the present time.
//
// A step takes an expansion, and gives (the next one, the error over that allowed, the error over that wanted, the
// number of Newton's iterations, (the stages' states, their slopes)).

int is_explicit(any method) { return method.2 == 2; }

array[] vector expansion(any method, vector y, vector slope) {
  return {[p == 1 ? y[k] : p == 2 ? slope[k] : 0.0 for k in 1:size(y)]' for p in 1:method.2};
}

any one_step(any method, any factors, int starts_from_zero, any... rest) {
  if (is_explicit(method)) return explicit_step(method, rest...);
  else return radau_step(method, factors, starts_from_zero, rest...);
}

// The state after a step that has passed, again, to be differentiated.
vector retrace_step(any method, vector y, real h, row_vector times, array[] vector slopes, int iterations, any... system) {
  if (is_explicit(method)) return retrace_explicit_step(method, y, h, times, system...);
  else return retrace_radau_step(method, y, h, times, slopes, iterations, system...);
}

row_vector stage_times(any method, real t, real h, any window) {
  return [within(t + method.4[s] * h, window) for s in 1:size(method.4)];
}

// The largest ratio of an error to that which is allowed between the states y and w. `tolerance` is (relative,
// absolute), and the second may be a vector.
real error_ratio(vector error, vector y, vector w, any tolerance) {
  return largest({fabs__(error[k]) / (item(tolerance.2, 0, k) + tolerance.1 * larger_magnitude(y[k], w[k])) for k in 1:size(y)});
}

real larger_magnitude(real x, real y) { return fabs__(x) < fabs__(y) ? fabs__(y) : fabs__(x); }

// A step of the state, whose expansion is z, and then of each sensitivity through the state's stages. It gives what a
// step does, with the worst of their errors and iterations, and then the sensitivities' expansions.
any attempt(any method, any factors, row_vector times, array[] vector z, array[,] vector dz, real h, any tolerance, any seeding,
            any... system) {
  any own = one_step(method, factors, 0, z, h, tolerance, state_residual, times, system...);
  if (known__(size(dz) == 0)) {
    return (own.1, own.2, own.3, own.4, own.5, dz);
  } else if (has_curvature(seeding, size(dz))) {
    any first = one_step(method, factors, 1, dz[1], h, tolerance, sensitivity_residual, times, own.5, seeding, 1, system...);
    any second = one_step(method, factors, 1, dz[2], h, tolerance, curvature_residual, times, own.5, first.5, seeding, system...);
    return with_worst(own, {without_stages(first), without_stages(second)});
  } else {
    return with_worst(own, {without_stages(one_step(method, factors, seeding.2, dz[j], h, tolerance, sensitivity_residual, times, own.5,
                                                    seeding, j, system...)) for j in 1:size(dz)});
  }
}

any with_worst(any own, any others) {
  real excess = own.2;
  real aim = own.3;
  int iterations = own.4;
  for (j in 1:size(others)) {
    excess = outranks(others[j].2, excess) ? others[j].2 : excess;
    aim = outranks(others[j].3, aim) ? others[j].3 : aim;
    iterations = max(iterations, others[j].4);
  }
  return (own.1, excess, aim, iterations, own.5, {others[j].1 for j in 1:size(others)});
}

any without_stages(any step) { return (step.1, step.2, step.3, step.4); }
