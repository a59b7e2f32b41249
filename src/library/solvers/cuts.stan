// Where an integral's range is cut: at each switch of the integrand, which may be a jump or a kink, and at each turning
// point of its exponents and divisors, which may be a narrow peak. The rule's nodes crowd at the ends of a piece, so
// they then find a peak of any width.

int most_cuts() { return 2000; }

// Cuts that are nearer to each other than this count as one.
real just_above(real y, any part) { return fmax(just_after(y), 1e-30 * fmin(part.3, 1)); }

real integrand_of_y(real y, any part, any... call) { return integrand_at(node_at(part, y), call...); }

// The integrand as the system of a differential equation, whose time is y (switches.stan).
vector integrand_as_rate(real y, vector state, vector slope, any... rest) { return [integrand_of_y(y, rest...)]'; }

int has_moving_switches(any part, any places, any... call) {
  return switch_kind(part.2, [0]', [0]', integrand_as_rate, part, call...) == 2;
}

// A narrow peak has steep flanks, on which one of these probes falls. The rule needs no help with a broad one.
int may_have_narrow_peaks(any part, any places, any... call) {
  real width = part.3 - part.2;
  int is_steep = is_inf(width);
  real place = 1.0 / 16;
  while (place < 1 && !is_steep) {
    is_steep = !(turning_points__(integrand_of_y, part.2 + place * width, part, call...).2 * width < 100);
    place += 1.0 / 8;
  }
  return is_steep;
}

// A hash that changes at each cut.
int form_at(real y, int is_steep, any... rest) {
  any switches = switches_at(y, [0]', [0]', integrand_as_rate, rest...);
  return is_steep ? switches.1 + turning_points__(integrand_of_y, y, rest...).1 : switches.3;
}

// By bisection, the first y that is unlike those just above `low`, and the last that is like them. Both are the part's end if
// there is no such place.
any next_cut(any part, real low, int is_steep, any places, any... call) {
  real start = just_above(low, part);
  real end = part.3 * (1 - 4 * machine_precision());
  int at_start = 0;
  real like = 0;
  real unlike = positive_infinity();
  real trial = start;
  int going = start < end && !known__(form_at(start, 1, part, call...) == 0);
  while (going) {
    int form = form_at(trial, is_steep, part, call...);
    if (trial == start) at_start = form;
    if (form == at_start) like = trial;
    else unlike = trial;
    if (is_finite(unlike)) {
      trial = unlike > 4 * like ? sqrt__(like) * sqrt__(unlike) : like + 0.5 * (unlike - like);
      going = trial > like && trial < unlike;
    } else if (is_finite(end)) {
      going = trial < end;
      // A slope may turn round and back again.
      trial = is_steep ? fmin(like + (end - start) / 16 + machine_precision() * end, end) : end;
    } else {
      trial = 1 + like * (2 + 1e-3 * like);
      going = trial < 1e100;
    }
    if (going && is_inf(unlike)) trial = first_unlike(like, trial, [0]', [0]', integrand_as_rate, part, call...);
  }
  // Far out, an overflow changes the form too.
  int is_found = is_finite(unlike) && (is_finite(end) || is_finite(integrand_of_y(just_after(unlike), part, call...)));
  return is_found ? (unlike, like) : (part.3, part.3);
}

// What the integral gains as the inputs move a switch, for the integrand is not the same on its two sides.
real area_between_forms(any part_and_cut, any... call) {
  any part = part_and_cut.1;
  real after = just_above(part_and_cut.2.1, part);
  real moved = switch_time(after, after, [0]', is_inf(part.3) ? 1.0 : part.3, [0]', integrand_as_rate, part, call...);
  return sum__({(k == 1 ? 1 : -1) * area_swept(part, k == 1 ? part_and_cut.2.2 : after, moved, call...) for k in 1:2});
}

// The point's state is the part, which stands still.
real distance_to_cuts(any point, any... call) {
  return switch_distance(point.1, [0]', [0]', integrand_as_rate, (point.2[1], point.2[2], point.2[3]), call...);
}

// Several switches may fall on the cut at y (coincidences.stan).
vector partings_at_cut(vector theta, any part, real y, any places, any... call) {
  real size_of_y = y + fmin(part.3, 1);
  any zeros = zeros_vector(3);
  return partings_of(distance_to_cuts, (y, [part.1, part.2, part.3]', zeros), zeros, coinciding_share(1) * size_of_y, size_of_y,
                     rep_array(zeros, size(theta)), one_seed_each((theta, places)), call...);
}

real area_moved_by_switch(vector theta, any part, any cut, any places, any... call) {
  return substituted__(area_between_forms, (part, cut), (theta, places), call...);
}
