// A system of differential equations, extended by its sensitivities.
//
// A system is (y0, F, args...), and says that F(t, y, y', args...) = 0. An ODE's F is its rate less y'. The extended
// state z is a matrix: its first row is y, and each other row the derivative of y along one direction of the inputs.
// A `seeding` is (the inputs, as inputs__ gives them for the system, and whether there is one generic direction in
// place of one for each input).

int has_inputs(any... values) { return !known__(size(inputs__(values...).1) == 0); }

// Directions are scaled to their inputs, so that the absolute tolerance suits the sensitivities too.
real input_scale(real input) { return fmax(fabs__(detach__(input)), 1); }

vector direction(any seeding, int j) {
  any theta = seeding.1.1;
  if (seeding.2) return [input_scale(theta[k]) * (1 + 0.6 * sin__(k * (k + 1.0))) for k in 1:size(theta)]';
  else return [k == j ? input_scale(theta[k]) : 0.0 for k in 1:size(theta)]';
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
any along_direction(any g, any x, any dx, any seeding, int j, any... system) {
  return jvp__(with_inputs, (x, seeding.1.1), (dx, direction(seeding, j)), g, seeding.1.2, system...);
}

// `first`, above the rows of `rest`.
matrix stacked(vector first, array[] vector rest) {
  return [[j == 0 ? first[k] : rest[j, k] for k in 1:size(first)] for j in 0:size(rest)];
}

matrix extended_start(int directions, any seeding, vector y0, any... rest) {
  if (known__(directions == 0)) return to_matrix(y0');
  else return stacked(y0, {along_direction(initial_state, 0, 0, seeding, j, y0, rest...) for j in 1:directions});
}

matrix extended_residual(real t, matrix z, matrix slopes, any seeding, any... system) {
  any point = (t, z[1]', slopes[1]');
  any residual = residual_at(point, system...);
  if (known__(rows(z) == 1)) return to_matrix(residual');
  else return stacked(residual, {along_direction(residual_at, point, (0.0, z[j + 1]', slopes[j + 1]'), seeding, j, system...)
                                 for j in 1:(rows(z) - 1)});
}

// For an ODE.
matrix extended_rate(real t, matrix z, any... seeded_system) {
  return extended_residual(t, z, rep_matrix(0.0, rows(z), cols(z)), seeded_system...);
}
