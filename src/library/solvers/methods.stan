// What the stepping asks of a one-step method: a Runge-Kutta pair, or Radau's.
//
// An expansion z holds the state, its slope, and any further coefficients of a polynomial for the slope about the
// present time. A step takes one expansion to the next. Methods and steps are tuples, whose fields are named here.

int error_order(any method) { return method.1; }
int expansion_size(any method) { return method.2; }
int solves_ode(any method) { return method.3; }
row_vector stage_shares(any method) { return method.4; }  // of the step's length

any expansion_after(any step) { return step.1; }
real error_over_allowed(any step) { return step.2; }
real error_over_wanted(any step) { return step.3; }
int newton_iterations(any step) { return step.4; }
any stages_of(any step) { return step.5; }
any sensitivities_after(any step) { return step.6; }  // only an attempt has them

any stage_states(any stages) { return stages.1; }
any stage_slopes(any stages) { return stages.2; }

int is_explicit(any method) { return expansion_size(method) == 2; }

array[] vector expansion(any method, vector y, vector slope) {
  return {[p == 1 ? y[k] : p == 2 ? slope[k] : 0.0 for k in 1:size(y)]' for p in 1:expansion_size(method)};
}

any one_step(any method, any factors, int starts_from_zero, any... rest) {
  if (is_explicit(method)) return explicit_step(method, rest...);
  else return radau_step(method, factors, starts_from_zero, rest...);
}

// The state after a step that has passed, again, to be differentiated.
vector replay_step(any method, vector y, real h, row_vector times, array[] vector slopes, int iterations, any... system) {
  if (is_explicit(method)) return replay_explicit_step(method, y, h, times, system...);
  else return replay_radau_step(method, y, h, times, slopes, iterations, system...);
}

// The coefficients of the powers 1 to 4 of a step's share, in a polynomial of order 4 for the state's change from z. It is Hermite's
// cubic through the step's ends, and a bulge that the stages show.
array[] vector step_polynomial(any method, array[] vector z, int knows_slope, any stages, real h) {
  any slopes = stage_slopes(stages);
  any change = stage_states(stages)[size(slopes)] - z[1];
  any last = h * slopes[size(slopes)];
  any first = h * (is_explicit(method) ? z[2] : knows_slope ? z[2] : radau_slope_at_start(slopes));
  any bulge = is_explicit(method) ? h * blend(bulge_weights(method), 0, 7, slopes) : 2.5 * (h * radau_slope_at_start(slopes) - first);
  return {first, 3 * change - 2 * first - last + bulge, first + last - 2 * change - 2 * bulge, bulge};
}

// They keep a little way from the window's ends, where two copies of a comparison may round to different outcomes.
row_vector stage_times(any method, real t, real h, any window) {
  return [within(t + stage_shares(method)[s] * h, window, 1e-9 * detach__(h)) for s in 1:size(stage_shares(method))];
}

// The largest ratio of an error to that which is allowed between the states y and w. `tolerance` is (relative,
// absolute), and the second may be a vector.
real error_ratio(vector error, vector y, vector w, any tolerance) {
  return largest({fabs__(error[k]) / (item(tolerance.2, 0, k) + tolerance.1 * larger_magnitude(y[k], w[k])) for k in 1:size(y)});
}

real larger_magnitude(real x, real y) { return fabs__(x) < fabs__(y) ? fabs__(y) : fabs__(x); }

// A step of the state, whose expansion is z, and then of each sensitivity through the state's stages. It gives what a
// step does, with the worst of their errors and iterations, and then the sensitivities' expansions.
any attempt(any method, any factors, row_vector times, array[] vector z, array[,] vector dz, real h, any tolerance, any seeds,
            any... system) {
  any own = one_step(method, factors, 0, z, h, tolerance, state_residual, times, system...);
  if (known__(size(dz) == 0)) {
    return (expansion_after(own), error_over_allowed(own), error_over_wanted(own), newton_iterations(own), stages_of(own), dz);
  } else if (has_curvature(seeds, size(dz))) {
    any first = one_step(method, factors, 1, dz[1], h, tolerance, sensitivity_residual, times, stages_of(own), seeds, 1, system...);
    any second = one_step(method, factors, 1, dz[2], h, tolerance, curvature_residual, times, stages_of(own), stages_of(first), seeds,
                          system...);
    return with_worst(own, {without_stages(first), without_stages(second)});
  } else {
    return with_worst(own, {without_stages(one_step(method, factors, is_generic(seeds), dz[j], h, tolerance, sensitivity_residual, times,
                                                    stages_of(own), seeds, j, system...)) for j in 1:size(dz)});
  }
}

any with_worst(any own, any others) {
  real excess = error_over_allowed(own);
  real aim = error_over_wanted(own);
  int iterations = newton_iterations(own);
  for (j in 1:size(others)) {
    excess = outranks(error_over_allowed(others[j]), excess) ? error_over_allowed(others[j]) : excess;
    aim = outranks(error_over_wanted(others[j]), aim) ? error_over_wanted(others[j]) : aim;
    iterations = max(iterations, newton_iterations(others[j]));
  }
  return (expansion_after(own), excess, aim, iterations, stages_of(own), {expansion_after(others[j]) for j in 1:size(others)});
}

any without_stages(any step) {
  return (expansion_after(step), error_over_allowed(step), error_over_wanted(step), newton_iterations(step));
}
