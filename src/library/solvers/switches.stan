// The times at which a system changes its form, as where an infusion starts. No step may cross one.

vector residual_for_switches(real t, any state, any... system) { return residual_at((t, state.1, state.2), system...); }

any switches_at(real t, vector y, any... system) { return switches__("time", residual_for_switches, t, (y, y), system...); }

// 0 for a system without switches, 1 if their times are fixed, and 2 if those may depend on the inputs.
int switch_kind(real t, vector y, any... system) {
  any found = switches_at(detach__(t), detach__(y), system...);
  return known__(found.1 == 0) ? 0 : 1 + has_inputs(found.2);
}

real switch_distance(real t, vector y, any... system) { return switches_at(t, y, system...).2; }

// Zero at the switch that has just passed. A comparison that the time does not move has no part in it.
real switch_surface(any t_and_y, any... system) { return jvp__(switch_distance, t_and_y.1, 1.0, t_and_y.2, system...); }

real just_after(real t) { return t + (4 * machine_precision() * fabs__(t) + 1e-150); }

// What is compared may cross its level and come back, as a sum of two waves does. This gives the first probe from `start` at which an
// outcome has changed, or else `end`.
real first_unlike(real start, real end, vector y, any... system) {
  any at_start = switches_at(start, y, system...);
  if (at_start.4) {
    return end;
  } else {
    any probe = first_probe();
    real trial = start;
    int going = 1;
    while (going) {
      probe = next_probe(probe, (end - start) * pace_of_comparisons(trial, switch_distance, y, system...));
      trial = probe.1 < 1 ? start + probe.1 * (end - start) : end;
      going = probe.1 < 1 && switches_at(trial, y, system...).3 == at_start.3;
    }
    return trial;
  }
}

// By bisection, the last time that is like `start` and the first that is not. Both are infinite if all up to `end` are like it.
any next_switch(real start, real end, vector y, any... system) {
  real last = detach__(first_unlike(start, end, y, system...));
  int at_start = 0;
  real low = negative_infinity();
  real high = positive_infinity();
  real trial = start;
  while (trial > low && trial < high && high - low > 1e-30 * (end - start)) {
    int outcomes = detach__(switches_at(trial, y, system...)).1;
    if (trial == start) at_start = outcomes;
    if (outcomes == at_start) low = trial;
    else high = trial;
    trial = trial == start ? last : low + 0.5 * (high - low);
  }
  return (is_inf(high) ? high : low, high);
}

// A stage's time, kept between two switches. Without switches or events, the window is known to be endless.
real within(real t, any window, real margin) {
  if (known__(window.1 == negative_infinity())) return t;
  else return with_surrogate(fmin(fmax(t, window.1 + margin), window.2 - margin), t);
}

// How far the switch that has just passed moves back for a unit of its surface. The steps also stop where what is
// compared only turns round. There the surface is not steep, and nothing moves. `span` is a typical length of time.
real delay_of_switch(real steepness, real t, real span) {
  return steepness * square(fmax(fabs__(t), span)) > 1e14 ? -1 / steepness : 0.0;
}

real switch_delay(real t, vector y, real span, any... system) {
  return delay_of_switch(detach__(jvp__(switch_surface, (t, y), (1.0, zeros_vector(size(y))), system...)), t, span);
}

// The time `before` of that switch, with the derivatives that Newton's method gives it.
real switch_time(real before, real after, vector y, real span, any... system) {
  real delay = switch_delay(after, y, span, system...);
  real time = after;
  for (sweep in 1:order__()) time = with_surrogate(after, time + delay * switch_surface((time, y), system...));
  return with_surrogate(before, time);
}

// The sensitivities after the rate has fallen by `fall`, at a time that each direction moves by `delay` times its shift.
array[,] vector with_jumps(array[,] vector dz, vector fall, real delay, array[] real shifts) {
  return {{[dz[j, p, k] + (p > 1 || shifts[j] == 0 || delay == 0 ? 0.0 : fall[k] * (delay * shifts[j])) for k in 1:size(fall)]'
           for p in 1:dim__(dz, 2)} for j in 1:size(dz)};
}

// An ODE's sensitivities jump at a switch whose time depends on the inputs.
array[,] vector across_switch(real t, array[] vector z, array[,] vector dz, real span, any seeds, any... system) {
  int n = size(z[1]);
  any fall = z[2] - residual_at((t, z[1], zeros_vector(n)), system...);
  real delay = switch_delay(t, z[1], span, system...);
  any shifts = {along_direction(switch_surface, (t, z[1]), (0.0, zeros_vector(n)), seeds, j, system...) for j in 1:size(dz)};
  return with_jumps(dz, fall, delay, shifts);
}
