// Adaptive steps through the output times, for any one-step method. The error of the sensitivities is controlled
// along with the state's.
//
// A method is a tuple and two functions. The tuple starts with the order of its error estimate, the number of terms
// in its trend, and whether the system is an ODE. A trend is a polynomial for the slopes near the present time.
//   attempt(method, t, z, trend, h, window, tolerance, seeding, system...)
//     gives (the next z, its trend, the error over that allowed, what retrace needs, the error over that wanted)
//   retrace(method, t, y, h, window, what it needs, system...)
//     gives the next y again, to be differentiated

// Up to so many inputs, each has its own sensitivities.
int most_forward_inputs() { return 32; }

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

// The largest ratio of an error to that which is allowed between the states z and w. `tolerance` is (relative,
// absolute), and the second may be a vector.
real error_ratio(matrix error, matrix z, matrix w, any tolerance) {
  return largest({largest({fabs__(error[j, k])
                           / (item(tolerance.2, 0, k) + tolerance.1 * larger_magnitude(z[j, k], w[j, k]))
                           for k in 1:cols(z)}) for j in 1:rows(z)});
}

real larger_magnitude(real x, real y) { return fabs__(x) < fabs__(y) ? fabs__(y) : fabs__(x); }

// The time in which the state changes by a hundredth, or else by its tolerance.
real first_step(matrix z, matrix slopes, any tolerance) {
  real pace = error_ratio(slopes, z, z, tolerance);
  return pace > 1e-5 ? fmax(0.01 * error_ratio(z, z, z, tolerance), 1) / pace : 1e-6;
}

// The factor by which to change a step whose error, proportional to h^order, was `excess` times that wanted.
real step_factor(real excess, int order) {
  return is_nan(excess) ? 0.2 : fmin(fmax(0.9 * exp__(log__(excess + 1e-30) / -order), 0.2), 8);
}

array[] matrix constant_trend(any method, matrix slopes) {
  return {[[p == 1 ? slopes[j, k] : 0.0 for k in 1:cols(slopes)] for j in 1:rows(slopes)] for p in 1:method.2};
}

matrix trend_at(array[] matrix trend, real time) {
  return [[sum__({trend[p, j, k] * (p == 1 ? 1.0 : p == 2 ? time : time * time) for p in 1:size(trend)})
           for k in 1:dim__(trend, 3)] for j in 1:dim__(trend, 2)];
}

// At each output time: the extended state, its slope, and the state as it was retraced.
any step_through(any attempt, any retrace, any method, int switches, int directions, any seeding, vector slope0, real t0,
                 array[] real ts, any tolerance, real max_steps, vector y0, any... rest) {
  int n = size(y0);
  int is_ode = method.3;
  int retraces = seeding.2;
  real t = detach__(t0);
  real span = detach__(ts[1]) - t;
  int has_switches = switches > 0;
  real since = has_switches ? just_after(t) : t;  // the first time of the system's present form
  any coming = (positive_infinity(), positive_infinity());  // the last time of that form, and the first of the next

  any z = detach__(extended_start(directions, seeding, y0, rest...));
  any trend = detach__(constant_trend(method, is_ode ? extended_rate(since, z, seeding, y0, rest...)
                                                     : stacked(slope0, rep_array(zeros_vector(n), directions))));
  int knows_slopes = is_ode;
  real proposal = fmin(detach__(first_step(z, trend[1], tolerance)), 0.1 * span);
  vector[n] y = y0;
  real clock = t0;  // t, with its derivatives

  array[size(ts)] matrix[1 + directions, n] states = rep_array(z, size(ts));
  array[size(ts)] row_vector[n] slopes = rep_array(z[1], size(ts));
  array[size(ts)] vector[n] retraced = rep_array(y0, size(ts));
  for (i in 1:size(ts)) {
    real goal = detach__(ts[i]);
    int steps = 0;
    // A step of no length gives a repeated time its derivative.
    int going = t < goal || (retraces && is_ode);
    while (going) {
      real end = t + 1.01 * proposal >= goal ? goal : t + proposal;
      if (has_switches && is_inf(coming.1))
        coming = next_switch(fmax(t, since), fmax(just_after(end), since), z[1]', y0, rest...);
      int is_at_switch = has_switches && coming.1 <= just_after(end);
      if (is_at_switch && just_after(coming.1) < end) end = fmax(coming.1, t);
      any window = has_switches ? (since, coming.1) : (negative_infinity(), positive_infinity());

      any found = detach__(attempt(method, t, z, trend, end - t, window, tolerance, seeding, y0, rest...));
      int passes = found.3 <= 1;
      real next = (end - t) * step_factor(found.5, method.1);
      if (passes) {
        if (retraces) {
          real arrival = end == goal ? ts[i] : clock + (end - t);
          if (switches == 2 && is_at_switch && end < goal) arrival = switch_time(end, coming.2, found.1[1]', span, y0, rest...);
          y = restated(found.1[1]', retrace(method, clock, y, arrival - clock, window, found.4, y0, rest...));
          clock = restated(end, arrival);
        }
        z = found.1;
        trend = found.2;
        knows_slopes = is_ode || !is_at_switch;
        if (is_at_switch) {
          since = coming.2;
          coming = (positive_infinity(), positive_infinity());
          if (is_ode && switches == 2 && !known__(directions == 0))
            z += detach__(jump_at_switch(since, z, trend[1, 1], span, seeding, y0, rest...));
          if (is_ode) trend = detach__(constant_trend(method, extended_rate(since, z, seeding, y0, rest...)));
        }
        // A step that was cut short says little about the next.
        if (end - t < 0.99 * proposal) next = fmax(next, proposal);
        t = end;
        steps += 1;
      } else if (!knows_slopes && !is_nan(found.3)) {
        trend = constant_trend(method, trend_at(found.2, t - end));
      }
      proposal = next;
      int arrived = passes && t == goal;
      int is_stuck = !(proposal > 4 * machine_precision() * fabs__(t) + 1e-100);
      check__(arrived || !is_stuck, "the step size shrank to nothing at time ", t, ": the solution may not exist beyond it");
      check__(arrived || steps < max_steps, "time ", goal, " takes more steps than max_num_steps (", max_steps, ") allows");
      going = !arrived && !is_stuck && steps < max_steps;
    }
    states[i] = z;
    slopes[i] = trend[1, 1];
    retraced[i] = y;
  }
  return (states, slopes, retraced);
}

// The solution at the output times, with its derivatives.
//
// For a first derivative by few inputs, each has its own sensitivities, and nothing is kept of the steps. Otherwise
// the steps are chosen for the state and one generic direction, and those that pass are retraced, so that the
// compiler differentiates them.
array[] vector integrate(any attempt, any retrace, any method, int prefers_reverse, vector y0, vector slope0, real t0,
                         array[] real ts, real relative, any absolute, real max_steps, any... rest) {
  check_initial_value_problem(y0, t0, ts, relative, absolute, max_steps);
  any tolerance = (relative, absolute);
  any inputs = inputs__(y0, rest...);
  int count = size(inputs.1);
  int switches = switch_kind(t0, y0, y0, rest...);
  // The slopes after a DAE's switch are not known, and its sensitivities would need them.
  int jumps_blindly = !method.3 && switches == 2;
  if (order__() == 0 || !has_inputs(t0, ts, y0, rest...)) {
    any found = detach__(step_through(attempt, retrace, method, switches, 0, (inputs, 0), slope0, t0, ts, tolerance, max_steps, y0, rest...));
    return {found.1[i, 1]' for i in 1:size(ts)};
  } else if (order__() > 1 || prefers_reverse || jumps_blindly || known__(count > most_forward_inputs())) {
    return step_through(attempt, retrace, method, switches, 1, (inputs, 1), slope0, t0, ts, tolerance, max_steps, y0, rest...).3;
  } else if (has_inputs(t0)) {
    // To start later is to start from where the solution was earlier.
    any rate = detach__(residual_at((just_after(t0), y0, zeros_vector(size(y0))), y0, rest...));
    return by_sensitivities(attempt, method, switches, slope0, t0, ts, tolerance, max_steps, restated(y0, y0 - t0 * rate), rest...);
  } else {
    return by_sensitivities(attempt, method, switches, slope0, t0, ts, tolerance, max_steps, y0, rest...);
  }
}

array[] vector by_sensitivities(any attempt, any method, int switches, vector slope0, real t0, array[] real ts, any tolerance,
                                real max_steps, any... system) {
  any inputs = inputs__(system...);
  int count = size(inputs.1);
  any found = detach__(step_through(attempt, attempt, method, switches, count, (inputs, 0), slope0, t0, ts, tolerance, max_steps, system...));
  any scaled = {inputs.1[j] / input_scale(inputs.1[j]) for j in 1:count};
  return {[partials__(found.1[i, 1, k], sum__({found.1[i, j + 1, k] * scaled[j] for j in 1:count}), 1.0, ts[i], found.2[i, k])
           for k in 1:size(slope0)]' for i in 1:size(ts)};
}
