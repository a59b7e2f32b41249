// Looking between the stages of a step, for what they could miss: a narrow pulse of the rate, or a comparison that changes
// its outcome and soon changes it back.

// See passes/ad/pace.hpp.
real pace_of_rate(any point, vector velocity, any... system) {
  return pace__(residual_at, point, (1.0, velocity, zeros_vector(size(velocity))), system...);
}

// The compiler must not know t or y, or it would see only the branches that are taken there.
int may_have_pulses(real t, vector y, any... system) { return !known__(detach__(pace_of_rate((t, y, y), y, system...) == 0)); }

// The longest step, up to h, that passes no pulse unseen. `last_time` is the last time of the system's present form. As a form
// begins, an exponent may stand still for a moment, as that of Weibull's density does. So the pace is then taken at later
// times too.
real room_before_pulse(any point, vector slope, real h, real last_time, int begins_form, any tolerance, any... system) {
  // A slope that does no more than the state's error may be noise.
  any velocity = [fabs__(slope[k]) * h > 100 * (item(tolerance.2, 0, k) + tolerance.1 * fabs__(point.2[k])) ? slope[k] : 0.0
                  for k in 1:size(slope)]';
  real room = h;
  real ahead = 0;
  while (ahead < room) {
    room = fmin(room, ahead + 1 / pace_of_rate((fmin(point.1 + ahead, last_time), point.2, point.3), velocity, system...));
    ahead = begins_form ? fmax(4 * ahead, 1e-8 * h) : room;
  }
  return room;
}

real slope_of_distance(real x, any distance, any... args) { return jvp__(distance, x, 1.0, args...); }

// One over the stride from x in which a comparison's difference would change by its own size. The nearest comparison has
// the greatest share in it, however many there are. `distance` is that of switches__, as a function of x.
real pace_of_comparisons(real x, any distance, any... args) {
  return sqrt__(0.5 * fabs__(jvp__(slope_of_distance, x, 1.0, distance, args...)) + square(pace__(distance, x, 1.0, args...)));
}

// A probe is a share of some stretch, the stride that led to it, and the least stride. Strides grow gradually, since a pace may
// be small by chance. The least one carries a probe across a threshold. It grows with each use, since a difference may be
// nothing but rounding.
any first_probe() { return (0.0, 1.0 / 48, 1e-7); }

any next_probe(any probe, real pace) {
  real stride = fmax(fmin(1 / pace, fmin(3 * probe.2, 0.25)), probe.3);
  return (fmin(probe.1 + stride, 1), stride, stride == probe.3 ? fmin(1.5 * probe.3, 1.0 / 64) : probe.3);
}
