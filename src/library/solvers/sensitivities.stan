// The sensitivities of a system of differential equations: the derivatives of its state along directions of its inputs.
//
// A system is (y0, F, args...), and says that F(t, y, y', args...) = 0. An ODE's F is its rate less y'. The `seeds` are
// the directions: one for each input, or else one generic direction that moves them all, or just the input `alone`.

any one_seed_each(any inputs) { return (inputs, 0, 0); }
any generic_seed(any inputs, int alone) { return (inputs, 1, alone); }
vector seeded_inputs(any seeds) { return seeds.1.1; }
any seeded_places(any seeds) { return seeds.1.2; }
int is_generic(any seeds) { return seeds.2; }

int has_inputs(any... values) { return !known__(size(inputs__(values...).1) == 0); }

// Directions are scaled to their inputs, so that the absolute tolerance suits the sensitivities too.
real input_scale(real input) { return fmax(fabs__(detach__(input)), 1); }

vector direction(any seeds, int j) {
  any theta = seeded_inputs(seeds);
  int alone = is_generic(seeds) ? seeds.3 : j;
  return [is_generic(seeds) && alone == 0 ? input_scale(theta[k]) * (1 + 0.6 * sin__(k * (k + 1.0)))
                                          : k == alone ? input_scale(theta[k]) : 0.0 for k in 1:size(theta)]';
}

// A point is (t, y, y').
vector residual_at(any point, vector y0, any F, any... args) {
  any residual = F(point.1, point.2, point.3, args...);
  check_size_match("The system's result", size(residual), "the state", size(y0));
  return [residual[i] for i in 1:size(y0)]';
}

vector initial_state(int unused, vector y0, any... rest) { return y0; }

any with_inputs(any x_and_theta, any g, any places, any... system) {
  return substituted__(g, x_and_theta.1, (x_and_theta.2, places), system...);
}

// The derivative of g(x, system...) as x moves by dx and the inputs along direction j.
any along_direction(any g, any x, any dx, any seeds, int j, any... system) {
  return jvp__(with_inputs, (x, seeded_inputs(seeds)), (dx, direction(seeds, j)), g, seeded_places(seeds), system...);
}

vector initial_sensitivity(any seeds, int j, any... system) { return along_direction(initial_state, 0, 0, seeds, j, system...); }

// Sensitivity j obeys the system, linearised about a point of the solution.
vector sensitivity_residual_at(any point, vector dy, vector dslope, any seeds, int j, any... system) {
  return along_direction(residual_at, point, (0.0, dy, dslope), seeds, j, system...);
}

// A method sees the state and each sensitivity alike, as equations for each of its stages.
vector state_residual(int stage, vector y, vector slope, row_vector times, any... system) {
  return residual_at((times[stage], y, slope), system...);
}

vector sensitivity_residual(int stage, vector dy, vector dslope, row_vector times, any stages, any... rest) {
  return sensitivity_residual_at((times[stage], stage_states(stages)[stage], stage_slopes(stages)[stage]), dy, dslope, rest...);
}

// The second derivative along the generic direction obeys the sensitivity's equation, differentiated once more.
// x is (y, y', dy, dy', the inputs).
vector generic_residual(any x, real t, vector along, any places, any... system) {
  return jvp__(with_inputs, ((t, x.1, x.2), x.5), ((0.0, x.3, x.4), along), residual_at, places, system...);
}

vector curvature_residual_at(any point, vector dy, vector dslope, vector ddy, vector ddslope, any seeds, any... system) {
  any along = direction(seeds, 1);
  return jvp__(generic_residual, (point.2, point.3, dy, dslope, seeded_inputs(seeds)), (dy, dslope, ddy, ddslope, along), point.1, along,
               seeded_places(seeds), system...);
}

vector curvature_residual(int stage, vector ddy, vector ddslope, row_vector times, any stages, any first, any... rest) {
  return curvature_residual_at((times[stage], stage_states(stages)[stage], stage_slopes(stages)[stage]),
                               stage_states(first)[stage], stage_slopes(first)[stage], ddy, ddslope, rest...);
}

// Whether there are just two sensitivities: the first and second derivatives along the generic direction.
int has_curvature(any seeds, int directions) { return is_generic(seeds) && known__(directions == 2); }

// The slope of sensitivity j of an ODE, given the values of all.
vector sensitivity_rate(any point, array[] vector dy, any seeds, int j, any... system) {
  if (has_curvature(seeds, size(dy)) && j == 2) return curvature_residual_at(point, dy[1], point.3, dy[2], point.3, seeds, system...);
  else return sensitivity_residual_at(point, dy[j], point.3, seeds, j, system...);
}
