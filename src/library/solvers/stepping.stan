// Adaptive steps through the output times. The error of the sensitivities is controlled along with the state's.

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

// The time in which the largest of the state changes by a hundredth, or else by its tolerance.
real first_step(real t, array[] vector z, real span, any tolerance) {
  any top = rep_vector(largest(abs(z[1])), size(z[1]));
  real pace = error_ratio(z[2], top, top, tolerance);
  real step = pace * span > 1e-5 ? fmax(0.01 * error_ratio(top, top, top, tolerance), 1) / pace : 1e-4 * span;
  return fmax(fmin(step, 0.1 * span), 100 * machine_precision() * fabs__(t));
}

// The factor by which to change a step whose error, proportional to h^order, was `excess` times that wanted.
real step_factor(real excess, int order) {
  return is_nan(excess) ? 0.2 : fmin(fmax(0.9 * exp__(log__(excess + 1e-30) * (-1.0 / order)), 0.2), 8);
}

// At each output time: the state, its slope, its sensitivities, and the state as it was replayed. Then the partings of
// what has coincided (coincidences.stan). `order` is that of the derivatives that are wanted.
any step_through(any method, int order, int switches, int events, int directions, any seeds, vector slope0, real t0,
                 array[] real ts, any tolerance, real max_steps, vector y0, any... rest) {
  int n = size(y0);
  int is_ode = solves_ode(method);
  int replays = is_generic(seeds);
  int has_sensitivities = !known__(directions == 0);
  int has_switches = switches > 0;
  // An output time and a switch that fall together may move apart. Then the output is taken a negligible time earlier.
  int stops_short = has_switches && order > 0 && (has_inputs(ts) || (replays && switches == 2));
  real t = detach__(t0);
  real span = detach__(ts[1]) - t;
  real since = has_switches ? just_after(t) : t;  // the first time of the system's present form
  any coming = (positive_infinity(), positive_infinity());  // the last time of that form, and the first of the next

  any z = detach__(expansion(method, y0, slope0));
  any dz = rep_array(z, 0);
  if (has_sensitivities)
    dz = detach__({expansion(method, initial_sensitivity(seeds, j, y0, rest...), zeros_vector(n)) for j in 1:directions});
  int knows_slopes = 0;
  real proposal = 0;
  vector[n] y = y0;
  real clock = t0;  // t, with its derivatives

  // The factors of all but the smallest systems serve for as long as the step keeps its length and Newton's method is quick.
  int keeps_factors = !is_explicit(method) && !known__(n <= 4);
  any factors = blank_radau_factors(is_ode, is_explicit(method) ? 0 : n);
  real factored_step = 0;

  real whole_span = detach__(ts[size(ts)]) - t;
  real noise = order > 1 ? 1 : 100;
  int follows_events = events;
  real limit = positive_infinity();  // of the next step, after a try that held an event
  real beyond = t;  // a time at which that try was beyond the event. Later, the state may have come back.
  int must_settle = 0;  // a DAE's algebraic variables may jump where it changes its form, which takes a step of its own
  any burst = (t, 0);  // the time of some recent event, and the number since
  vector[is_generic(seeds) ? 1 : directions] partings = zeros_vector(is_generic(seeds) ? 1 : directions);

  array[size(ts)] vector[n] states = rep_array(z[1], size(ts));
  array[size(ts)] vector[n] slopes = states;
  array[size(ts), directions] vector[n] sensitivities = rep_array(z[1], size(ts), directions);
  array[size(ts)] vector[n] replayed = rep_array(y0, size(ts));
  for (i in 1:size(ts)) {
    real goal = detach__(ts[i]);
    real interval = goal - t;
    int steps = 0;
    // A step of no length gives a repeated time its derivative.
    int going = t < goal || (replays && is_ode);
    while (going) {
      if (is_ode && !knows_slopes) {
        any point = (since, z[1], zeros_vector(n));
        z = detach__(expansion(method, z[1], residual_at(point, y0, rest...)));
        if (has_sensitivities)
          dz = detach__({expansion(method, dz[j, 1], sensitivity_rate(point, dz[:, 1], seeds, j, y0, rest...)) for j in 1:directions});
        knows_slopes = 1;
      }
      if (proposal == 0) proposal = detach__(first_step(t, z, span, tolerance));

      // Steps of one length to the goal.
      real parts = ceil__((goal - t) / (1.01 * proposal));
      real end = parts > 1 ? t + (goal - t) / parts : goal;
      if (has_switches && is_inf(coming.1)) coming = next_switch(fmax(t, since), fmax(just_after(end), since), z[1], y0, rest...);
      int is_at_switch = has_switches && coming.1 <= just_after(end);
      if (is_at_switch && just_after(coming.1) < end) end = fmax(coming.1, t);
      any window = has_switches || events ? (since, coming.1) : (negative_infinity(), positive_infinity());

      any watch = watch_for_events(method, order, tolerance, whole_span, noise);
      real now = fmax(t, since);
      real negligible = negligible_time(watch, t, proposal);
      if (stops_short && is_at_switch && end == goal) {
        goal = fmax(coming.1 - negligible, t);
        end = goal;
        is_at_switch = 0;
        going = is_ode || t < goal;
        if (!going) continue;
      }
      if (may_have_pulses(t, z[1], y0, rest...)) {
        int begins_form = t - since < 0.01 * (end - t);
        real room = detach__(fmax(room_before_pulse(point_of_expansion(watch, now, z), z[2], end - t, coming.1, begins_form,
                                                    tolerance, y0, rest...), 1e-10 * whole_span + 100 * machine_precision() * fabs__(t)));
        if (room < 0.9 * (end - t)) {
          end = t + room;
          is_at_switch = 0;
        }
      }
      int is_nearing = 0;
      if (events && follows_events && burst.2 > 1000 + 10 * n) {
        // The state slides along a threshold. Error control can chatter along it, which serves if the jump is slight. It gives an
        // explicit method about the right state in any case, but not the right derivatives.
        follows_events = noise < 1e-6 / tolerance.1;
        noise = 1e-6 / tolerance.1;
        burst = (t, 0);
        going = follows_events || (order == 0 && is_explicit(method));
        check__(going, "the rate switches back and forth without end at time ", t, ", as where it drives the state towards a threshold ",
                "from both sides: replace that jump by a smooth function, such as inv_logit");
        continue;
      } else if (events && follows_events) {
        real horizon = fmin(end + 1e-3 * proposal, beyond > now ? beyond + 2 * negligible : positive_infinity());
        any ahead = detach__(event_ahead(now, z, horizon, coming.1, proposal, watch, y0, rest...));
        real room = must_settle ? negligible : fmin(ahead.1, limit);
        is_nearing = is_finite(ahead.1);
        if (room == 0) {
          if (order > 0) {
            any crossing = crossing_of(ahead.2, ahead.3, z[2], watch, y0, rest...);
            if (has_sensitivities) {
              partings = detach__(fmax(partings, partings_at_event(crossing, ahead.3.1, dz[:, 1], watch, seeds, y0, rest...)));
              dz = detach__(across_event(crossing, dz, seeds, y0, rest...));
            }
            // Where a DAE has only just changed its form, the clock moves with that change already.
            real lag = is_ode ? 0.0 : 2 * negligible;
            if (replays && (is_ode || t - since > lag)) {
              any moved = replay_to_event(method, clock, y, crossing, lag, window, y0, rest...);
              clock = with_surrogate(t, moved.1);
              y = moved.2;
            }
          }
          since = ahead.3.1;
          z = expansion(method, ahead.3.2, z[2]);
          if (replays) y = with_surrogate(z[1], y);
          coming = (positive_infinity(), positive_infinity());
          knows_slopes = 0;
          must_settle = !is_ode;
          factored_step = 0;
          limit = positive_infinity();
          beyond = t;
          burst = with_event(burst, t, interval);
          continue;
        } else if (t + room < end) {
          end = t + room;
          is_at_switch = 0;
        }
      }
      real h = end - t;

      if (!is_explicit(method) && (!keeps_factors || !(fabs__(h - factored_step) < 0.02 * h))) {
        factors = detach__(radau_factors(is_ode, (within(t, window, 0), z[1], z[2]), h, y0, rest...));
        factored_step = h;
      }
      any times = stage_times(method, t, h, window);
      any step = detach__(attempt(method, factors, times, z, dz, h, tolerance, seeds, y0, rest...));
      int passes = error_over_allowed(step) <= 1;
      real growth = step_factor(error_over_wanted(step), error_order(method));
      // Rounding may have lengthened a short step, and the next try must be shorter all the same.
      real next = (passes ? h : fmin(h, proposal)) * growth;
      if (keeps_factors && passes && newton_iterations(step) <= 4 && growth < 1.4) next = h;
      else factored_step = 0;

      // A step that holds an event is tried again, shorter. If it is negligible already, the state only grazes the event.
      int is_forced = 0;
      if (events && follows_events) {
        any held = detach__(event_in_step(method, z, knows_slopes, times, stages_of(step), now, h, is_nearing, watch, y0, rest...));
        int holds_event = is_finite(held.1);
        if (holds_event) beyond = held.3;
        is_forced = (holds_event || must_settle) && h <= 1.5 * negligible && !is_nan(error_over_allowed(step));
        int is_supported = order == 0 || must_settle || !((passes || is_forced) && held.2);
        check__(is_supported, "the system switches on a derivative of the state at time ", t,
                ", where the solution's own derivatives cannot be found: give that derivative an algebraic variable, and compare that");
        if (holds_event || is_forced) next = passes || is_forced ? proposal : fmax(next, 0.5 * proposal);
        passes = is_forced || (passes && !holds_event && !must_settle);
        limit = holds_event && !passes ? fmax(h * fmin(fmax(0.9 * held.1, 0.1), fmin(growth, 0.9)), negligible) : positive_infinity();
      }

      if (passes) {
        if (replays) {
          real arrival = end == goal ? ts[i] : clock + h;
          if (is_at_switch && end < goal)
            arrival = switches == 2 ? switch_time(end, coming.2, expansion_after(step)[1], span, y0, rest...) : end;
          y = with_surrogate(expansion_after(step)[1],
                             replay_step(method, y, arrival - clock, stage_times(method, clock, arrival - clock, window),
                                         stage_slopes(stages_of(step)), newton_iterations(step), y0, rest...));
          clock = with_surrogate(end, arrival);
        }
        // Over the last, shortest steps to an event, rounding would swamp the slope of an algebraic variable.
        int keeps_slope = !is_ode && events && is_nearing && knows_slopes && h < fmin(1e-8 * whole_span, 0.3 * (t - since));
        z = keeps_slope ? expansion(method, expansion_after(step)[1], z[2]) : expansion_after(step);
        dz = sensitivities_after(step);
        knows_slopes = !is_at_switch;
        if (is_at_switch) {
          since = coming.2;
          coming = (positive_infinity(), positive_infinity());
          if (has_sensitivities && (switches == 2 || (events && !is_ode)))
            partings = detach__(fmax(partings, partings_at_switch(since, z, dz[:, 1], watch, seeds, y0, rest...)));
          if (!is_ode) {
            z = expansion(method, z[1], z[2]);
            if (has_sensitivities) dz = {expansion(method, dz[j, 1], dz[j, 2]) for j in 1:directions};
          }
          if (is_ode && switches == 2 && has_sensitivities) dz = detach__(across_switch(since, z, dz, span, seeds, y0, rest...));
        }
        if (events && !is_ode) must_settle = is_at_switch;
        if (is_forced) {
          z = expansion(method, z[1], zeros_vector(n));
          if (has_sensitivities) dz = {expansion(method, dz[j, 1], zeros_vector(n)) for j in 1:directions};
          knows_slopes = 0;
          coming = (positive_infinity(), positive_infinity());
          burst = with_event(burst, t, interval);
        }
        // A step that was cut short says little about the next.
        if (growth >= 1 || h < 0.5 * proposal) next = fmax(next, proposal);
        t = end;
        steps += 1;
      } else if (!is_ode && !knows_slopes && !is_nan(error_over_allowed(step))) {
        // A DAE's slopes follow from the step that has failed for want of them.
        z = expansion(method, z[1], extrapolated_slope(expansion_after(step), -h));
        dz = {expansion(method, dz[j, 1], extrapolated_slope(sensitivities_after(step)[j], -h)) for j in 1:directions};
      }
      proposal = next;
      int arrived = passes && t == goal;
      int is_stuck = !(proposal > 4 * machine_precision() * fabs__(t) + 1e-100);
      check__(arrived || !is_stuck, "the step size shrank to nothing at time ", t, ": the solution may not exist beyond it");
      check__(arrived || steps < max_steps, "time ", goal, " takes more steps than max_num_steps (", max_steps, ") allows");
      going = !arrived && !is_stuck && steps < max_steps;
    }
    states[i] = z[1];
    slopes[i] = z[2];
    sensitivities[i] = dz[:, 1];
    replayed[i] = y;
  }
  return (states, slopes, sensitivities, replayed, partings);
}

// The solution at the output times, with its derivatives.
//
// For a first derivative by few inputs, each has its own sensitivities, and nothing is kept of the steps. Otherwise
// the steps are chosen for the state and its first two derivatives along one generic direction, as far as they are
// wanted. Those that pass are replayed, so that the compiler differentiates them.
array[] vector integrate(any method, int prefers_reverse, vector y0, vector slope0, real t0,
                         array[] real ts, real relative, any absolute, real max_steps, any... rest) {
  check_initial_value_problem(y0, t0, ts, relative, absolute, max_steps);
  any tolerance = (relative, absolute);
  any inputs = inputs__(y0, rest...);
  int count = size(inputs.1);
  int switches = switch_kind(t0, y0, y0, rest...);
  int order = has_inputs(t0, ts, y0, rest...) ? order__() : 0;
  int events = has_events(order, t0, y0, y0, rest...);
  // The slopes after a DAE's switch or event are not known, and its sensitivities would need them.
  int jumps_blindly = !solves_ode(method) && (switches == 2 || events);
  if (order == 0) {
    any found = detach__(step_through(method, 0, switches, events, 0, one_seed_each(inputs), slope0, t0, ts, tolerance, max_steps,
                                      y0, rest...));
    return found.1;
  } else if (order > 1 || prefers_reverse || jumps_blindly || !known__(count <= most_forward_inputs())) {
    return step_apart(method, order, switches, events, min(order, 2), generic_seed(inputs, 0), slope0, t0, ts, tolerance, max_steps,
                      y0, rest...).4;
  } else if (has_inputs(t0)) {
    // To start later is to start from where the solution was earlier.
    any rate = detach__(residual_at((just_after(t0), y0, zeros_vector(size(y0))), y0, rest...));
    return by_sensitivities(method, switches, events, slope0, t0, ts, tolerance, max_steps, with_surrogate(y0, y0 - t0 * rate), rest...);
  } else {
    return by_sensitivities(method, switches, events, slope0, t0, ts, tolerance, max_steps, y0, rest...);
  }
}

array[] vector by_sensitivities(any method, int switches, int events, vector slope0, real t0, array[] real ts, any tolerance,
                                real max_steps, any... system) {
  any inputs = inputs__(system...);
  int count = size(inputs.1);
  any found = detach__(step_apart(method, 1, switches, events, count, one_seed_each(inputs), slope0, t0, ts, tolerance, max_steps,
                                  system...));
  any scaled = {inputs.1[j] / input_scale(inputs.1[j]) for j in 1:count};
  return {[partials__(found.1[i, k], sum__({found.3[i, j, k] * scaled[j] for j in 1:count}), 1.0, ts[i], found.2[i, k])
           for k in 1:size(slope0)]' for i in 1:size(ts)};
}
