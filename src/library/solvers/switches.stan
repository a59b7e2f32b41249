// The times at which a system changes its form, as where an infusion starts. No step may cross one.

vector residual_for_switches(real t, any state, any... system) { return residual_at((t, state.1, state.2), system...); }

any switches_at(real t, vector y, any... system) { return switches__(residual_for_switches, t, (y, y), system...); }

// 0 for a system without switches, 1 if their times are fixed, and 2 if those may depend on the inputs.
int switch_kind(real t, vector y, any... system) {
  any found = switches_at(detach__(t), detach__(y), system...);
  return known__(found.1 == 0) ? 0 : 1 + has_inputs(found.2);
}

real switch_surface(any t_and_y, any... system) { return switches_at(t_and_y.1, t_and_y.2, system...).2; }

real just_after(real t) { return t + (4 * machine_precision() * fabs__(t) + 1e-150); }

// By bisection, the last time that is like `start` and the first that is not. Both are infinite if `end` is like it.
any next_switch(real start, real end, vector y, any... system) {
  int at_start = 0;
  real low = negative_infinity();
  real high = positive_infinity();
  real trial = start;
  while (trial > low && trial < high && high - low > 1e-30 * (end - start)) {
    int outcomes = detach__(switches_at(trial, y, system...)).1;
    if (trial == start) at_start = outcomes;
    if (outcomes == at_start) low = trial;
    else high = trial;
    trial = trial == start ? end : low + 0.5 * (high - low);
  }
  return (is_inf(high) ? high : low, high);
}

// A stage's time, kept between two switches. Without switches, the window is known to be endless.
real within(real t, any window) {
  if (known__(window.2 == positive_infinity())) return t;
  else return restated(fmin(fmax(t, window.1), window.2), t);
}

// How far the switch that has just passed moves back for a unit of its surface. The steps also stop where what is
// compared only turns round. There the surface is not steep, and nothing moves. `span` is a typical length of time.
real switch_delay(real t, vector y, real span, any... system) {
  real steepness = detach__(jvp__(switch_surface, (t, y), (1.0, zeros_vector(size(y))), system...));
  return fabs__(steepness) * fmax(fabs__(t), span) > 1e7 ? -1 / steepness : 0.0;
}

// The time `before` of that switch, with the derivatives that Newton's method gives it.
real switch_time(real before, real after, vector y, real span, any... system) {
  real delay = switch_delay(after, y, span, system...);
  real time = after;
  for (sweep in 1:order__()) time = restated(after, time + delay * switch_surface((time, y), system...));
  return restated(before, time);
}

// What an ODE's sensitivities gain at a switch whose time depends on the inputs.
matrix jump_at_switch(real t, matrix z, row_vector rate_before, real span, any seeding, any... system) {
  any y = z[1]';
  any fall = rate_before - residual_at((t, y, zeros_vector(cols(z))), system...)';
  real delay = switch_delay(t, y, span, system...);
  any shifts = {along_direction(switch_surface, (t, y), (0.0, zeros_vector(cols(z))), seeding, j, system...)
                for j in 1:(rows(z) - 1)};
  return [[j == 1 || shifts[j - 1] == 0 || delay == 0 ? 0.0 : fall[k] * (delay * shifts[j - 1]) for k in 1:cols(z)]
          for j in 1:rows(z)];
}
