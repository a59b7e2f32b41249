// Events: the moments at which a comparison of the state changes its outcome, so that the rate may jump.
//
// No step may cross one, since its stages would mix two forms of the system. The steps close in on it from one side,
// each aimed just short of where the present slope would meet it, and the state is then put across what is left of
// the gap. The derivatives gain the effect of moving that moment.
//
// Events are sought on chords between two points (t, y, y'). An ODE's y' is zero there, so that its residual is its
// rate. A `watch` says how to seek them.

any watch_for_events(any method, int order, any tolerance, real span, real noise) {
  return (solves_ode(method), order > 1, tolerance, span, noise);
}

int watches_ode(any watch) { return watch.1; }
// Where the rate is continuous, only the second and higher derivatives jump.
int watches_kinks(any watch) { return watch.2; }
any watched_tolerance(any watch) { return watch.3; }
real watched_span(any watch) { return watch.4; }
// How many times its tolerance the state may move by its error alone.
real watched_noise(any watch) { return watch.5; }

any events_at(any point, int counts_kinks, any... system) {
  if (counts_kinks) return switches__("jumps and kinks", residual_for_switches, point.1, (point.2, point.3), system...);
  else return switches__("jumps", residual_for_switches, point.1, (point.2, point.3), system...);
}

int has_events(int order, real t, vector y, any... system) {
  return !known__(detach__(events_at((t, y, y), order > 1, system...)).1 == 0);
}

int outcomes_at(any point, any watch, any... system) { return events_at(point, watches_kinks(watch), system...).1; }

real event_distance(any point, int counts_kinks, any... system) { return events_at(point, counts_kinks, system...).2; }

// Zero at the event that a point is beside. x is the point, and then the state's velocity.
real event_surface(any x, any... system) {
  return jvp__(event_distance, (x.1, x.2, x.3), (1.0, x.4, zeros_vector(size(x.2))), 1, system...);
}

// A gap to an event that is too short to matter, among steps of about h. A DAE's steps cannot be as short as an ODE's.
real negligible_time(any watch, real t, real h) {
  real share = watches_ode(watch) ? fmin(fmax(1e-3 * watched_tolerance(watch).1, 1e-12), 1e-9) : 1e-9;
  return fmax(share * fmin(h, 0.01 * watched_span(watch)), 16 * machine_precision() * fabs__(t));
}

any point_of_expansion(any watch, real t, array[] vector z) {
  return (t, z[1], watches_ode(watch) ? zeros_vector(size(z[1])) : z[2]);
}

// The time stops at the chord's end, where a switch in time may lie.
any on_chord(any from, any to, real share) {
  return (fmin(from.1 + share * (to.1 - from.1), to.1), from.2 + share * (to.2 - from.2), from.3 + share * (to.3 - from.3));
}

// A little past its end, since a replayed step may round otherwise.
real chord_reach() { return 1 + 1e-9; }

real share_of(real part, real whole) { return part == 0 ? 0.0 : part / whole; }

// The share of a chord that is several times the rounding error of a place on it, which is between `low` and `high`.
real rounding_margin(any from, any to, real low, real high) {
  any before = on_chord(from, to, low);
  any after = on_chord(from, to, high);
  real of_state = largest({share_of(after.2[k] - before.2[k], to.2[k] - from.2[k]) for k in 1:size(from.2)});
  return fmin(fmax(8 * fmax(of_state, share_of(after.1 - before.1, to.1 - from.1)), 1e-13), 1);
}

// Whether a change of outcome at that share of a chord is that of a comparison of a DAE's slopes.
int is_caused_by_slope(any from, any to, real share, any watch, any... system) {
  if (watches_ode(watch)) return 0;
  else return fabs__(jvp__(event_distance, on_chord(from, to, share), (0.0, zeros_vector(size(from.2)), to.3 - from.3),
                           watches_kinks(watch), system...)) > 1e6;
}

// A change of the state that is small but not lost to rounding, and that crosses nearly any surface.
vector nudge_of(vector y) { return [1e-13 * y[k] * (1 + 0.6 * sin__(k * (k + 1.0))) for k in 1:size(y)]'; }

// Whether the chord moves across the surface at a point by no more than the state's relative error could, as it does
// where two elements that are compared stay equal.
int runs_along_surface(any from, any to, any place, any watch, any... system) {
  any nudge = nudge_of(place.2);
  any paces = {jvp__(event_distance, (place.1, place.2 + nudge, place.3),
                     (s * (to.1 - from.1), s ? to.2 - from.2 : nudge, zeros_vector(size(nudge))), watches_kinks(watch), system...)
               for s in 0:1};
  return fabs__(paces[1]) > 1e-3 && 1e-13 * fabs__(paces[2]) <= watched_noise(watch) * watched_tolerance(watch).1 * fabs__(paces[1]);
}

// A state that has settled on a kink, or runs along it, crosses it to and fro by no more than its own error. Such
// crossings are left to error control, as are kinks in a DAE's slopes. So is a jump there that is within the tolerance, as
// in y > 1e-12 ? y : 0.
int is_harmless(any from, any to, real share, real margin, int by_slope, any watch, any... system) {
  int n = size(from.2);
  any tolerance = watched_tolerance(watch);
  any noise = [watched_noise(watch) * (item(tolerance.2, 0, k) + tolerance.1 * fabs__(from.2[k])) for k in 1:n]';
  any quiet = [by_slope || fabs__(to.2[k] - from.2[k]) > noise[k] ? 0.0 : to.2[k] - from.2[k] for k in 1:n]';
  any place = on_chord(from, to, share);
  // Two points on each side, near and far.
  any reaches = [-1000, -1, 1, 1000];
  any offsets = {fmax(margin * reaches[s], -share) for s in 1:4};
  int runs_along = !by_slope && runs_along_surface(from, to, place, watch, system...);
  any points = {(place.1, place.2 + (runs_along ? reaches[s] * nudge_of(place.2) : offsets[s] * quiet),
                 place.3 + (by_slope * offsets[s]) * (to.3 - from.3)) for s in 1:4};
  any outcomes = {outcomes_at(points[s], watch, system...) for s in 1:4};
  if (outcomes[2] == outcomes[3] || (by_slope && watches_kinks(watch))) return 0;
  any f = {residual_at(points[s], system...) for s in 1:4};
  real span = watches_ode(watch) ? watched_span(watch) : fmax(watched_span(watch), 1);
  any beside = [(outcomes[1] == outcomes[2] ? fabs__(f[2, k] - f[1, k]) : 0.0)
                + (outcomes[3] == outcomes[4] ? fabs__(f[4, k] - f[3, k]) : 0.0) for k in 1:n]';
  return sum__({!(fabs__(f[3, k] - f[2, k]) <= 0.1 * beside[k] + noise[k] / span) for k in 1:n}) == 0;
}

// By bisection, the first event on a chord whose ends have the outcomes `first` and `last`. It gives that event's share of
// the chord, which is infinite if there is none, its margin, and whether a slope causes it.
any first_event(any from, any to, int first, int last, int takes_any, any watch, any... system) {
  int like = first;
  real low = 0;
  real margin = 0;
  int by_slope = 0;
  int is_found = 0;
  int passed = 0;
  int going = first != last && is_finite(sum__(to.2) + sum__(to.3));
  while (going) {
    real high = chord_reach();
    int unlike = last;
    real trial = 0.5 * (low + high);
    while (trial > low && trial < high && high - low > 1e-18) {
      int outcomes = outcomes_at(on_chord(from, to, trial), watch, system...);
      if (outcomes == like) {
        low = trial;
      } else {
        high = trial;
        unlike = outcomes;
      }
      trial = 0.5 * (low + high);
    }
    margin = rounding_margin(from, to, low, high);
    by_slope = is_caused_by_slope(from, to, low + margin, watch, system...);
    passed += 1;
    is_found = (takes_any && !by_slope) || passed > 100 + 10 * size(from.2)
               || !is_harmless(from, to, low, margin, by_slope, watch, system...);
    if (!is_found) low = high;
    like = unlike;
    going = !is_found && like != last;
  }
  return (is_found ? low : positive_infinity(), margin, is_found && by_slope);
}

// The event that the present slope would meet by the time `horizon`, among steps of about h. It gives the length of the step
// that should come next, and the points just before and after the event. That length is 0 once the gap is negligible, and
// infinite if there is no event. The time stops at `last_time`, before a switch. The state goes a little further, or rounding
// could hide an event that falls on that switch.
any event_ahead(real t, array[] vector z, real horizon, real last_time, real h, any watch, any... system) {
  any from = point_of_expansion(watch, t, z);
  real negligible = negligible_time(watch, t, h);
  real length = fmax(fmin(horizon, last_time + 2 * negligible) - t, 0);
  any to = (fmin(t + length, last_time), z[1] + length * z[2], from.3);
  any ends = {outcomes_at(on_chord(from, to, s * chord_reach()), watch, system...) for s in 0:1};
  any event = first_event(from, to, ends[1], ends[2], 0, watch, system...);
  real share = event.1;
  real margin = event.2;
  real gap = (share - margin) * length;
  // The slope's error falls with the gap, so each step can take a larger share of it.
  real room = gap - fmax(gap * fmin(fmax(gap / h, 1e-3), 0.1), 0.5 * negligible);
  return (is_inf(share) ? share : gap <= negligible || share <= 2 * margin ? 0.0 : room,
          on_chord(from, to, fmax(share - margin, 0)), on_chord(from, to, share + margin));
}

// A path is a step's first point, its last time, and its polynomial.
any on_path(real share, any path) {
  any from = path.1;
  any powers = path.3;
  real time = from.1 + share * (path.2 - from.1);
  return (with_surrogate(fmin(time, path.2), time),
          from.2 + share * (powers[1] + share * (powers[2] + share * (powers[3] + share * powers[4]))), from.3);
}

real distance_on_path(real share, any path, any watch, any... system) {
  return event_distance(on_path(share, path), watches_kinks(watch), system...);
}

// For a step from the expansion z: about what share of it comes before its first event, which is infinite if it has none,
// whether a slope causes that event, and a time beyond it. The state may cross a level and come back between two stages, so
// probes along its path follow those.
any event_in_step(any method, array[] vector z, int knows_slope, row_vector times, any stages, real t, real h, int takes_any,
                  any watch, any... system) {
  any states = stage_states(stages);
  any slopes = stage_slopes(stages);
  int count = size(times);
  any from = point_of_expansion(watch, t, {z[1], knows_slope ? z[2] : slopes[1]});
  int first = outcomes_at(from, watch, system...);
  any path = (from, times[count], step_polynomial(method, z, knows_slope, stages, h));
  any probe = first_probe();
  any found = (positive_infinity(), 0, t);
  int seen = first;
  int s = 1;
  while (probe.1 < 1 && is_inf(found.1)) {
    int stage = min(s, count);
    if (s > count) probe = next_probe(probe, pace_of_comparisons(probe.1, distance_on_path, path, watch, system...));
    any to = s > count ? on_path(probe.1, path) : point_of_expansion(watch, times[stage], {states[stage], slopes[stage]});
    int last = outcomes_at(on_chord(from, to, chord_reach()), watch, system...);
    if (last != seen && last != first) {
      any event = first_event(from, to, first, last, takes_any, watch, system...);
      found = (event.1 * (s > count ? probe.1 : stage_shares(method)[stage] + 1e-9), event.3, to.1);
      seen = last;
    }
    s += 1;
  }
  return found;
}

// What the derivatives need to know of an event between two points, which the state nears with about that slope.
any crossing_of(any before, any after, vector slope, any watch, any... system) {
  any zeros = zeros_vector(size(slope));
  any velocity = watches_ode(watch) ? detach__(residual_at(before, system...)) : slope;
  // A DAE's sensitivities only steer its steps, for which a jump of about the right size will do.
  any fall = watches_ode(watch) ? velocity - detach__(residual_at(after, system...)) : velocity;
  any x = (before.1, before.2, before.3, velocity);
  real steepness = detach__(jvp__(event_surface, x, (1.0, velocity, zeros, zeros), system...));
  return (before, velocity, fall, delay_of_switch(steepness, before.1, fmax(watched_span(watch), 1e8 * (after.1 - before.1))));
}

any point_before(any crossing) { return crossing.1; }
vector velocity_before(any crossing) { return crossing.2; }
vector fall_of_rate(any crossing) { return crossing.3; }
// How far the event moves back for a unit of its surface.
real event_delay(any crossing) { return crossing.4; }

// The sensitivities just after an event: the saltation matrix times those before it.
array[,] vector across_event(any crossing, array[,] vector dz, any seeds, any... system) {
  any before = point_before(crossing);
  any x = (before.1, before.2, before.3, velocity_before(crossing));
  any zeros = zeros_vector(size(before.2));
  any shifts = {along_direction(event_surface, x, (0.0, dz[j, 1], zeros, zeros), seeds, j, system...) for j in 1:size(dz)};
  return with_jumps(dz, fall_of_rate(crossing), event_delay(crossing), shifts);
}

// The time and the state at an event, with their derivatives, from those at a fixed time just before it. Each step of
// Newton's method for the time gains an order, and the state follows by a replayed step of no length. A DAE's step
// must have a length, so it goes back by `lag`. That leaves an error, which one more step removes.
any replay_to_event(any method, real clock, vector y, any crossing, real lag, any window, any... system) {
  any before = point_before(crossing);
  any velocity = velocity_before(crossing);
  real time = with_surrogate(before.1, clock);
  vector[size(y)] state = with_surrogate(before.2, y);
  for (sweep in 1:(order__() + !solves_ode(method))) {
    real shift = event_delay(crossing) * change_in(event_surface((time, state, before.3, velocity), system...));
    state = with_surrogate(before.2, replay_step(method, state, shift - lag, stage_times(method, time, shift - lag, window),
                                                 rep_array(velocity, 3), 2, system...));
    time += shift;
  }
  return (time, state);
}

// A burst is the time of some event and the number of events since. It starts again while they come at a pace at which
// the steps could still get through the interval between two outputs.
any with_event(any burst, real t, real interval) { return t - burst.1 > 1e-4 * interval ? (t, 1) : (burst.1, burst.2 + 1); }
