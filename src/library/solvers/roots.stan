// Roots of systems of equations, by Powell's dogleg: Newton's step where it helps, and steepest descent where not.

// The step of length at most `radius` along the path from the steepest descent's minimum to Newton's.
vector dogleg_step(matrix J, vector newton, vector residual, real radius) {
  int n = size(residual);
  vector[n] descent = -(J' * residual);
  vector[n] cauchy = descent * fmin(dot_self(descent) / dot_self(J * descent), radius / norm2(descent));
  vector[n] leg = newton - cauchy;
  real along = dot_product(cauchy, leg);
  real room = fmax(square(radius) - dot_self(cauchy), 0);
  real share = (sqrt(square(along) + dot_self(leg) * room) - along) / dot_self(leg);
  return norm2(newton) <= radius ? newton : is_finite(share) ? cauchy + share * leg : cauchy;
}

// Goes on to full precision, whatever the tolerance. Gives the last point, the factored Jacobian near it, and
// the norm of its residual.
any dogleg_search(any g, vector guess, real max_steps, any... args) {
  int n = size(guess);
  vector[n] x = guess;
  vector[n] residual = g(x, args...);
  any V = factored_identity(n);
  real radius = 100 * fmax(norm2(x), 1);
  int steps = 0;
  int searching = 1;
  while (searching) {
    matrix[n, n] J = difference_jacobian(g, x, residual, args...);
    V = factored(J);
    vector[n] newton = -divided_by(V, residual);
    real before = norm2(residual);
    int improved = 0;
    int trying = before > 0;
    while (trying) {
      vector[n] move = dogleg_step(J, newton, residual, radius);
      vector[n] there = g(x + move, args...);
      real gain = (before - norm2(there)) / (before - norm2(residual + J * move));
      radius = gain > 0.5 ? fmax(radius, 2 * norm2(move)) : gain > 0.1 ? radius : 0.5 * norm2(move);
      improved = norm2(there) < before;
      trying = !improved && norm2(move) > 1e-15 * norm2(x) + 1e-100 && is_finite(radius);
      if (improved) {
        x += move;
        residual = there;
      } else {
        radius = 0.5 * norm2(move);
      }
    }
    steps += 1;
    searching = improved && steps < max_steps && sum__({!(fabs__(newton[i]) <= 1e-11 * fabs__(x[i])) for i in 1:n}) > 0;
  }
  return (x, V, norm2(residual));
}

vector system_residual(vector x, any f, any... args) {
  any residual = f(x, args...);
  check_size_match("The system's result", size(residual), "the unknowns", size(x));
  return [residual[i] for i in 1:size(x)]';
}

vector solve_powell_tol(any f, vector guess, real step_tolerance, real function_tolerance, real max_steps, any... args) {
  check_nonzero_size("Initial guess", guess);
  check_finite("Initial guess", guess);
  check_nonnegative("Step tolerance", step_tolerance);
  check_nonnegative("Function tolerance", function_tolerance);
  check_positive("max_num_steps", max_steps);
  any found = detach__(dogleg_search(system_residual, detach__(guess), max_steps, f, args...));
  check__(found.3 <= function_tolerance, "no root was found: the norm of the system ended at ", found.3,
          ", above the function tolerance ", function_tolerance, ". Try another guess, or more steps");
  return implicit_root(system_residual, found.1, found.2, 3, f, args...);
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
