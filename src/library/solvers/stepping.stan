// Adaptive steps through the output times, for any one-step method.
//
// A step is first attempted with no derivative. Only one that passes is retraced for its derivative, so the gradient
// is that of the computed solution, and a failed step cannot put NaN into it. A method is two functions:
//   attempt(method, t, y, slope, h, tolerance, args...) gives (the next y, its slope, its error, what retrace needs)
//   retrace(method, t, y, h, what it needs, args...)    gives the next y again

void check_initial_value_problem(vector y0, real t0, array[] real ts, real relative, any absolute, real max_steps) {
  check_nonzero_size("Initial state", y0);
  check_nonzero_size("Times", ts);
  check_finite("Initial state", y0);
  check_finite("Initial time", t0);
  check_finite("Time", ts);
  check_less("Initial time", t0, ts[1]);
  for (i in 2:size(ts)) check_greater_or_equal("Time", ts[i], ts[i - 1]);
  check_positive_finite("Relative tolerance", relative);
  check_positive_finite("Absolute tolerance", absolute);
  check_positive("max_num_steps", max_steps);
}

// Stan holds the derivatives to the tolerances too, which shortens its steps. Only the state is watched here, so it is
// held more tightly, and most of all where it is small: its logarithm is often what the model uses. The floor keeps
// rounding errors from deciding the steps.
real tightened(real tolerance, real factor) { return fmax(tolerance * factor, fmin(tolerance, 1e-13)); }

// The error that each element may have between the states y and z. `tolerance` is (relative, absolute).
vector allowed_error(any tolerance, vector y, vector z) {
  return tolerance.2 + tolerance.1 * [fmax(fabs__(y[i]), fabs__(z[i])) for i in 1:size(y)]';
}

real relative_size(vector error, vector allowed) { return largest(abs(error ./ allowed)); }

// The factor by which to change a step whose error, proportional to h^order, was `excess` times that allowed.
real step_factor(real excess, int order) {
  return is_nan(excess) ? 0.2 : fmin(5, fmax(0.2, 0.9 * pow(excess, -1.0 / order)));
}

array[] vector step_through(any attempt, any retrace, any method, int order, vector y0, vector slope0, real t0,
                            array[] real ts, any tolerance, real max_steps, any... args) {
  int n = size(y0);
  // A budget that is enough for Stan must be enough for these methods, whose steps may be shorter.
  real budget = max_steps + fmin(4 * max_steps, 1e4);
  // The gradient keeps every step in memory, so the whole solve has a limit too.
  real steps_left = fmax(budget, 1e6) + size(ts);
  // A state at rest shows no error, though its derivatives may move. So no step is longer than this.
  real longest = detach__(ts[size(ts)] - t0) * fmax(pow(tolerance.1, 0.2), 8 / budget);
  array[size(ts)] vector[n] states = rep_array(zeros_vector(n), size(ts));
  vector[n] y = y0;
  vector[n] slope = detach__(slope0);
  real t = t0;
  real proposal = 0.2 * longest;
  for (i in 1:size(ts)) {
    int steps = 0;
    real most_steps = fmin(budget, steps_left);
    int going = 1;
    while (going) {
      int is_last = t + 1.01 * proposal >= ts[i];
      real h = is_last ? ts[i] - t : proposal;
      any found = detach__(attempt(method, detach__(t), detach__(y), slope, detach__(h), tolerance, args...));
      real excess = relative_size(found.3, allowed_error(tolerance, detach__(y), found.1));
      real next = detach__(h) * step_factor(excess, order);
      if (excess <= 1) {
        y = restated(found.1, retrace(method, t, y, h, found.4, args...));
        slope = found.2;
        t = is_last ? ts[i] : t + h;
        steps += 1;
      }
      int arrived = excess <= 1 && is_last;
      proposal = fmin(arrived ? fmax(next, proposal) : next, longest);
      int is_stuck = !(proposal > 4 * machine_precision() * fabs__(t) + 1e-100);
      check__(arrived || !is_stuck, "the step size shrank to nothing at time ", t, ": the solution may not exist beyond it");
      check__(arrived || steps < most_steps, "time ", ts[i], " takes more steps than max_num_steps (", max_steps, ") allows");
      going = !arrived && !is_stuck && steps < most_steps;
    }
    steps_left -= steps;
    states[i] = y;
  }
  return states;
}
