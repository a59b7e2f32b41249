// Roots of systems of equations, by Powell's dogleg: Newton's step where it helps, and steepest descent where not.
//
// Each residual is measured against the terms of its own equation, and each unknown by its effect on the residuals.
// So neither has to be of any particular size.

vector system_residual(vector x, any f, any... args) {
  any residual = f(x, args...);
  check_size_match("The system's result", size(residual), "the unknowns", size(x));
  return [residual[i] for i in 1:size(x)]';
}

matrix system_jacobian(vector x, any... system) {
  int n = size(x);
  any columns = {jvp__(system_residual, x, basis_vector(n, j), system...) for j in 1:n};
  return [[is_finite(columns[j, i]) ? columns[j, i] : 0.0 for j in 1:n] for i in 1:n];
}

// For each equation, the sum of the magnitudes of its linear terms.
vector term_sizes(matrix J, vector x) {
  return [sum__({fabs__(J[i, j] * x[j]) for j in 1:cols(J)}) for i in 1:rows(J)]';
}

vector reciprocals_or_zero(vector sizes) { return [sizes[i] > 1e-300 ? 1 / sizes[i] : 0.0 for i in 1:size(sizes)]'; }

int is_within(vector x, vector bounds) { return sum__({!(fabs__(x[i]) <= bounds[i]) for i in 1:size(x)}) == 0; }

// The weights of the rows that suit the choice of pivots, and the factors of the weighted Jacobian.
any weighted_factors(matrix J, vector sizes) {
  any weights = reciprocals_or_zero([sizes[i] > 1e-300 ? sizes[i] : 1e-30 * sum__(abs(J[i])) for i in 1:rows(J)]');
  return (weights, factored(diag_pre_multiply(weights, J)));
}

vector newton_step(any factors, vector residual) { return -divided_by(factors.2, factors.1 .* residual); }

// The point at this distance along the path from 0 through the steepest descent's minimum to Newton's step.
vector dogleg_step(vector cauchy, vector newton, vector scales, real radius) {
  any first = scales .* cauchy;
  any second = scales .* (newton - cauchy);
  real along = dot_product(first, second);
  real room = square(radius) - dot_self(first);
  real share = room / (sqrt__(square(along) + dot_self(second) * room) + along);
  return room <= 0 ? cauchy * (radius / sqrt__(dot_self(first))) : is_finite(share) ? cauchy + share * (newton - cauchy) : cauchy;
}

// The point after a move, its residual, and the factor by which the weighted sum of squares has changed. That is NaN if an
// unknown would move by more than its limit.
any try_move(vector move, vector x, vector residual, vector weights, vector limits, any... system) {
  if (!is_within(move, limits)) return (x, residual, not_a_number());
  any there = system_residual(x + move, system...);
  return (x + move, there, dot_self(weights .* there) / dot_self(weights .* residual));
}

// Shortens Newton's step, which has failed, until the residual falls. Gives the last move tried, as try_move does.
any dogleg_search(matrix J, vector newton, vector x, vector residual, vector weights, any... rest) {
  any A = diag_pre_multiply(weights, J);
  any scales = [sqrt__(dot_self(A[:, j])) for j in 1:size(x)]';
  any descent = -(A' * (weights .* residual)) .* reciprocals_or_zero(scales);
  any downhill = descent .* reciprocals_or_zero(scales);
  any cauchy = downhill * (dot_self(descent) / dot_self(A * downhill));
  real radius = sqrt__(is_finite(sum__(newton)) ? dot_self(scales .* newton) : 4 * dot_self(scales .* cauchy)) / 2;
  any found = (x, residual, 1.0);
  int going = is_finite(radius);
  while (going) {
    any move = dogleg_step(cauchy, newton, scales, radius);
    found = try_move(move, x, residual, weights, rest...);
    radius = (found.3 < 100 ? 0.5 : 0.25) * fmin(radius, sqrt__(dot_self(scales .* move)));
    going = !(found.3 < 1) && !is_within(move, machine_precision() * abs(x)) && radius > 1e-150;
  }
  return found;
}

// Where Newton's step does not cancel the residual although the Jacobian stays the same along it, what is left is
// rounding error.
int is_linear_along(vector step, vector x, vector residual, vector weights, any... system) {
  any change = jvp__(system_residual, x + 0.5 * step, step, system...);
  return dot_self(weights .* (change + residual)) <= 1e-4 * dot_self(weights .* residual);
}

// Goes on to full precision, whatever the tolerance. Gives the last point, its residual, the factors of the Jacobian
// there, and whether it is a root.
//
// The first search lets an unknown grow tenfold in a step, since a wilder one may leave the system's domain. The second
// is more cautious, and starts beside the guess, where the Jacobian may be singular. The third has no limit.
any search_for_root(vector guess, int search, real tolerance, real max_steps, any... system) {
  int n = size(guess);
  any units = [guess[j] == 0 ? 1.0 : fabs__(guess[j]) for j in 1:n]';
  vector[n] x = guess + (search == 2) * [1e-3 * (1 + 0.5 * sin__(j)) * units[j] for j in 1:n]';
  vector[n] residual = system_residual(x, system...);
  vector[n] extents = abs(x);
  any factors = (units, append_row(identity_matrix(n), rep_matrix(0.0, !is_small(n), n)));
  int steps = 0;
  int is_root = 0;
  int going = is_finite(sum__(residual));
  while (going) {
    any J = system_jacobian(x, system...);
    any sizes = term_sizes(J, x);
    factors = weighted_factors(J, sizes + abs(residual));
    is_root = is_root || is_within(residual, 4 * machine_precision() * sizes);
    going = !is_root;
    if (going) {
      any newton = newton_step(factors, residual);
      any weights = reciprocals_or_zero(sizes + (is_finite(sum__(newton)) ? term_sizes(J, newton) : abs(residual)));
      any limits = [search == 1 ? 10 * (fabs__(x[j]) + 1) : search == 2 ? 0.5 * (fabs__(x[j]) + units[j]) : 1e300
                    for j in 1:n]';
      any found = try_move(newton, x, residual, weights, limits, system...);
      if (!(found.3 < 1)) found = dogleg_search(J, newton, x, residual, weights, limits, system...);
      steps += 1;
      going = found.3 < 1 && steps < max_steps;
      if (found.3 > 0.25 || !going) {
        real share = dot_self(residual) <= square(tolerance) ? fmax(tolerance, 1e-6) : 1e-10;
        any widest = term_sizes(J, extents);
        if (is_within(residual, share * widest)) is_root = is_linear_along(newton, x, residual, weights, system...);
        // A multiple root at zero is approached for ever.
        if (!going && is_within(residual, 1e-30 * widest)) is_root = 1;
      }
      if (is_root) {
        if (is_finite(sum__(newton))) x += newton;
        going = 1;
      } else if (found.3 < 1) {
        x = found.1;
        residual = found.2;
        extents = fmax(extents, abs(x));
      }
    }
  }
  return (x, residual, factors, is_root);
}

any find_root(vector guess, real tolerance, real max_steps, any... system) {
  int n = size(guess);
  any found = (guess, guess, (guess, rep_matrix(0.0, n + !is_small(n), n)), 0);
  int searches = 0;
  while (!found.4 && searches < 3) {
    searches += 1;
    found = search_for_root(guess, searches, tolerance, max_steps, system...);
  }
  check__(found.4, "no root was found. The search ended where the norm of the system is ", norm2(found.2),
          " and the first unknown is ", found.1[1], ". Try another guess, or more than ", max_steps, " steps");
  return found;
}

vector solve_powell_tol(any f, vector guess, real step_tolerance, real function_tolerance, real max_steps, any... args) {
  check_nonzero_size("Initial guess", guess);
  check_finite("Initial guess", guess);
  check_nonnegative("Step tolerance", step_tolerance);
  check_nonnegative("Function tolerance", function_tolerance);
  check_positive("max_num_steps", max_steps);
  any found = detach__(find_root(detach__(guess), function_tolerance, max_steps, f, args...));
  if (order__() > 0 && has_inputs(args...))
    check__(is_finite(sum__(newton_step(found.3, ones_vector(size(guess))))),
            "the system's Jacobian is singular at the root, which so has no derivative");
  // The implicit function theorem: each of Newton's steps makes one more order of the root's derivatives right.
  // One that is not differentiated costs nothing, and shows an outer solver the system's switches.
  vector[size(guess)] root = found.1;
  for (sweep in 1:max(order__(), 1)) root = with_surrogate(found.1, root + newton_step(found.3, system_residual(root, f, args...)));
  return root;
}

vector solve_powell(any f, vector guess, any... args) { return solve_powell_tol(f, guess, 1e-10, 1e-6, 200, args...); }

vector solve_newton(any f, vector guess, any... args) { return solve_powell(f, guess, args...); }

vector solve_newton_tol(any f, vector guess, any... args) { return solve_powell_tol(f, guess, args...); }

vector algebra_solver(any f, vector guess, vector theta, any x_r, any x_i) {
  return solve_powell_tol(f, guess, 1e-10, 1e-6, 1000, theta, x_r, x_i);
}

vector algebra_solver(any f, vector guess, vector theta, any x_r, any x_i, real step_tolerance, real function_tolerance,
                      real max_steps) {
  return solve_powell_tol(f, guess, step_tolerance, function_tolerance, max_steps, theta, x_r, x_i);
}

vector algebra_solver_newton(any f, any... args) { return algebra_solver(f, args...); }
