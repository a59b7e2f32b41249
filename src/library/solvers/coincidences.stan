// Switches and events that fall on the same moment, although the inputs move them differently, as two equal lags do.
//
// The rate's jump there does not show how much of it is due to each. So the derivatives come from a second solve, with the
// inputs nudged just far enough to part them. Where the solution has a derivative, that is it. Where it has a kink, it is the
// derivative on one side. The values are those of the first solve.

real distance_to_switches(any point, any... system) { return switch_distance(point.1, point.2, system...); }
real distance_to_events(any point, any... system) { return event_distance(point, 1, system...); }
real distance_to_both(any point, any... system) { return distance_to_switches(point, system...) + distance_to_events(point, system...); }

// Moments coincide if they are nearer than about this share of the time. A DAE needs room for a step between them.
real coinciding_share(int is_ode) { return is_ode ? 1e-12 : 1e-10; }

// x is a point and the inputs.
real change_of_distance(any x, any along, any... rest) { return jvp__(with_inputs, x, along, rest...); }

// For the direction of each sensitivity dy: 0 if the comparisons that are zero at the point move together, and else about how far
// they move, as a share of `time`.
//
// The distance is looked at from `reach` away, where those comparisons have equal weights, of 1 / reach^2. Along their mean
// movement, its curvature is their variance with those weights. The other comparisons add to that, but no less at 4 * reach.
vector partings_of(any distance, any point, vector velocity, real reach, real time, array[] vector dy, any seeds, any... system) {
  int count = is_generic(seeds) ? 1 : size(dy);
  any zeros = zeros_vector(size(velocity));
  any theta = seeded_inputs(seeds);
  any places = seeded_places(seeds);
  any onward = ((1.0, velocity, zeros), zeros_vector(size(theta)));
  any near = ((point.1 + reach, point.2 + reach * velocity, point.3), theta);
  real steepness = jvp__(change_of_distance, near, onward, onward, distance, places, system...);
  // This ratio is the number of the comparisons.
  int are_several = square(change_of_distance(near, onward, distance, places, system...)) / (2 * steepness) > 1.1;
  vector[count] shares = zeros_vector(count);
  int j = 1;
  while (are_several && j <= count) {
    any own = [sum__({d == j ? dy[d, k] : 0.0 for d in 1:count}) for k in 1:size(velocity)]';
    real shift = -jvp__(change_of_distance, near, ((0.0, own, zeros), direction(seeds, j)), onward, distance, places, system...) / steepness;
    any along = ((shift, own + shift * velocity, zeros), direction(seeds, j));
    any variances = {jvp__(change_of_distance, ((point.1 + s * s * reach, point.2 + (s * s * reach) * velocity, point.3), theta), along,
                           along, distance, places, system...) / steepness for s in 1:2};
    int do_part = variances[1] > 8 * fabs__(variances[2]) && variances[1] > square(1e-11 * shift);
    shares = [d == j && do_part ? sqrt__(square(shift) + variances[1]) / time : shares[d] for d in 1:count]';
    j += 1;
  }
  return shares;
}

// Each is looked at from the side on which its surface is taken. An ODE takes a switch and an event in turn, however near they are.
vector partings_at_switch(real t, array[] vector z, array[] vector dy, any watch, any... rest) {
  real time = fabs__(t) + watched_span(watch);
  real reach = coinciding_share(watches_ode(watch)) * time;
  any point = point_of_expansion(watch, t, z);
  if (watches_ode(watch)) return partings_of(distance_to_switches, point, z[2], reach, time, dy, rest...);
  else return partings_of(distance_to_both, point, z[2], reach, time, dy, rest...);
}

// `after` is the time just after the event, and shows how well that can be located.
vector partings_at_event(any crossing, real after, array[] vector dy, any watch, any... rest) {
  any point = point_before(crossing);
  real time = fabs__(after) + watched_span(watch);
  real reach = -fmax(coinciding_share(watches_ode(watch)) * time, 5000 * (after - point.1));
  if (watches_ode(watch)) return partings_of(distance_to_events, point, velocity_before(crossing), reach, time, dy, rest...);
  else return partings_of(distance_to_both, point, velocity_before(crossing), reach, time, dy, rest...);
}

// The sizes of the nudges at a level, from 1 on. `effects` is the share by which each input's direction changes a coinciding
// moment or the result, whichever is more. It is 0 for an input that parts nothing.
vector nudge_sizes(vector theta, vector effects, int level, real least_share) {
  real share = 10 * least_share * pow__(10, level);
  return [effects[j] > 0 ? input_scale(theta[j]) * fmin(fmin(share, 1), fmin(share, 1e-6) / effects[j]) : 0.0 for j in 1:size(theta)]';
}

// Whether a level has anything to add to the last.
int is_worth_trying(vector theta, vector effects, int level, real least_share) {
  return level <= 1 || sum__(nudge_sizes(theta, effects, level, least_share) - nudge_sizes(theta, effects, level - 1, least_share)) > 0;
}

// Multiples of the golden ratio keep any number of nudges apart.
vector nudges_of(vector sizes, int turn) {
  return [sizes[j] * (0.4 * exp__(fmod__(0.618033988749895 * (j + turn), 1))) for j in 1:size(sizes)]';
}

any step_through_task(any task, any... system) {
  return step_through(task.1, task.2, task.3, task.4, task.5, task.6, task.7, task.8, task.9, task.10, task.11, system...);
}

// What step_through gives, but from a solve in which nothing coincides.
//
// The effects of the inputs are those that their sensitivities show. A generic direction shows only their sum. So then each
// input is first nudged by a share of itself, which mostly serves. If it does not, as at zero, each has a solve for its effect.
any step_apart(any method, int order, int switches, int events, int directions, any seeds, vector slope0, real t0,
               array[] real ts, any tolerance, real max_steps, any... system) {
  any theta = seeded_inputs(seeds);
  int count = size(theta);
  int n = size(slope0);
  if (known__(count == 0) || (switches < 2 && !events)) {
    return step_through(method, order, switches, events, directions, seeds, slope0, t0, ts, tolerance, max_steps, system...);
  } else {
    real least_share = coinciding_share(solves_ode(method));
    int rough_levels = is_generic(seeds) ? 3 : 0;
    int first_level = is_generic(seeds) ? rough_levels + count + 1 : 1;
    array[size(ts)] vector[n] states = rep_array(zeros_vector(n), size(ts));
    array[size(ts)] vector[n] slopes = states;
    array[size(ts), directions] vector[n] sensitivities = rep_array(zeros_vector(n), size(ts), directions);
    array[size(ts)] vector[n] replayed = states;
    vector[count] nudges = zeros_vector(count);
    vector[count] effects = zeros_vector(count);
    int solves = 0;
    int going = 1;
    while (going) {
      int alone = is_generic(seeds) && solves > rough_levels && solves < first_level ? solves - rough_levels : 0;
      any inputs = (theta + nudges, seeded_places(seeds));
      any nudged_seeds = is_generic(seeds) ? generic_seed(inputs, alone) : one_seed_each(inputs);
      any found = substituted__(step_through_task, (method, order, switches, events, directions, nudged_seeds, slope0, t0, ts, tolerance,
                                                    max_steps), inputs, system...);
      if (solves == 0) states = found.1;
      slopes = found.2;
      sensitivities = found.3;
      replayed = found.4;
      solves += 1;
      going = alone > 0 || sum__(found.5) > 0;
      if (going) {
        any measured = detach__([found.5[d] > 0 ? fmax(found.5[d], effect_on_solution(found.1, found.3, d, tolerance)) : 0.0
                                 for d in 1:size(found.5)]');
        effects = detach__([fmax(effects[j], is_generic(seeds) ? (j == alone ? measured[1] : 0.0) : measured[j]) for j in 1:count]');
        int level = solves - first_level + 1;
        any sizes = detach__(level > 0 ? nudge_sizes(theta, effects, level, least_share)
                                       : (solves <= rough_levels ? 10 * least_share * pow__(10, solves) : 0.0) * abs(theta));
        nudges = detach__(nudges_of(sizes, solves));
        going = detach__(is_worth_trying(theta, effects, level, least_share));
      }
    }
    return (states, slopes, sensitivities, with_surrogate(states, replayed));
  }
}

// The largest share by which the direction d changes the state at an output time.
real effect_on_solution(array[] vector states, array[,] vector sensitivities, int d, any tolerance) {
  return tolerance.1 * largest({error_ratio(sensitivities[i, d], states[i], states[i], tolerance) for i in 1:size(states)});
}
