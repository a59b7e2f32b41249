// Integrals by Takahasi and Mori's double exponential rule: after a change of variable from x to t, the integrand dies
// away so fast that the trapezoidal rule doubles its digits with each halving of the step. The rule adds up jets, so
// each derivative meets the tolerance too.
//
// An integrand is (theta, order, places, a, b, f, args...): the inputs among what follows, and the order of its jets.
// The negative part of the range is reflected, so a point is y = sign * x, at least 0. A part of the range is
// (sign, its least y, its greatest y). It is cut into pieces (cuts.stan), within which the integrand is smooth. A
// piece is (its part, its least y, its greatest y).

// A node is (the part, y, the distances to the part's two ends). Stan's xc is the nearer end less x.
real integrand_at(any node, real a, real b, any f, any... args) {
  real sign = node.1.1;
  real x = sign * node.2;
  int is_lower = node.3 < node.4;
  real end = sign * (is_lower ? node.1.2 : node.1.3);
  real xc = with_surrogate(sign * (is_lower ? -node.3 : node.4), (end == a ? a : end == b ? b : 0.0) - x);
  return f(x, is_finite(b - a) ? xc : not_a_number(), args...);
}

real integrand_by_inputs(vector theta, any node, any places, any... call) {
  return substituted__(integrand_at, node, (theta, places), call...);
}

any node_at(any part, real y) { return (part, y, detach__(y - part.2), detach__(part.3 - y)); }

vector integrand_jet(any node, vector theta, int order, any... rest) {
  any terms = jet(theta, order, integrand_by_inputs, node, rest...);
  // As in Stan. Where the value has underflowed, a derivative is often 0 * infinity.
  return [k > 1 && terms[1] == 0 && is_nan(terms[k]) ? 0.0 : terms[k] for k in 1:size(terms)]';
}

// The node that is `gap` from an end of a piece: from its upper end if `inward` is -1. Its y is `shift` from that end.
any node_beside(any part, real end, real inward, real gap, real shift) {
  return (part, end + inward * shift, (end - part.2) + inward * gap, (part.3 - end) - inward * gap);
}

// Each derivative of a power divides it by x once more, and must not overflow.
real least_gap(int order) { return pow__(10, -280.0 / (1 + max(order, 1))); }

real clamped(real x, real low, real high) {
  real raised = x > low ? x : low;
  return raised < high ? raised : high;
}

// The power law through two values, at a place that is 0 for the first and 1 for the second, times exp(log_factor).
real power_law(vector theta, int order, vector first, vector second, real place, real log_factor) {
  real unit = fabs__(first[1]) > 1e-290 ? first[1] : 1.0;
  real value = from_jet(first / unit, order, theta);
  real ratio = from_jet(second / unit, order, theta) / value;
  return unit * value * exp__(log_factor + (unit == first[1] && ratio > 1e-50 && ratio < 1e50 ? place * log__(ratio) : 0.0));
}

// The term at u = pi / 2 sinh(t), whose slope is du. The step is left out.
//
// No double lies nearer to an end than its last digit, or than 1e-308 to zero, and a singularity may have much of its
// area there. Nor do doubles reach infinity. Such a node takes its value from a power law through two that can be had.
// `margin` moves those two with each halving of the step, so that the sums settle only if the law holds.
vector quadrature_term(real u, real du, any piece, real margin, vector negligible, vector theta, int order, any... rest) {
  any part = piece.1;
  real width = piece.3 - piece.2;
  int is_bounded = is_finite(width);
  real odds = exp__(is_bounded ? -2 * fabs__(u) : u);
  real share = 1 / (1 + odds);
  real gap = is_bounded ? width * odds * share : odds;
  real pace = is_bounded ? 2 * share * du : du;  // of log(gap)
  real inward = is_bounded && u > 0 ? -1.0 : 1.0;
  real end = inward > 0 ? piece.2 : piece.3;

  real least = least_gap(order) * square(square(square(margin)));
  real safe_gap = clamped(gap, least * fmin(width, 1), is_bounded ? width : 1e-20 / least);
  real digits = margin * machine_precision() * end;
  real shift = clamped(safe_gap, digits, 0.5 * width);
  shift = inward * ((end + inward * shift) - end);
  any first = integrand_jet(node_beside(part, end, inward, safe_gap, shift), theta, order, rest...);
  vector[size(first)] term = first * (gap * pace);

  real miss = fabs__(shift - gap);
  if (miss >= 1e-15 * gap && !is_within(first * fmin(miss, shift), negligible)) {
    real other_shift = gap > safe_gap ? 1e-10 * shift
                                      : fmin(fmax(shift + 15 * digits, gap < safe_gap ? 1e10 * safe_gap : 0.0), 0.75 * width);
    other_shift = inward * ((end + inward * other_shift) - end);
    real log_gap = is_bounded ? log__(width * share) - 2 * fabs__(u) : u;
    real place = (gap == safe_gap ? log__(gap / shift) : log_gap - log__(shift)) / log__(other_shift / shift);
    // The law may be in x, in xc or in both, so the node has the same place between their two values.
    real other_gap = gap == safe_gap ? gap : safe_gap * exp__((log_gap - log__(safe_gap)) / place);
    any second = integrand_jet(node_beside(part, end, inward, other_gap, other_shift), theta, order, rest...);
    term = pace * jet(theta, order, power_law, order, first, second, is_finite(place) ? place : 0.0, log_gap);
  } else if (gap > safe_gap) {
    term = zeros_vector(size(first));
  }
  return term;
}

// The error that each element of a jet may have. A derivative that is zero but for rounding never settles by itself.
vector allowed_errors(vector magnitudes, real tolerance) {
  return tolerance * magnitudes + (1e-14 * magnitudes[1] + 1e-300);
}

// Adds the terms at t = start, start + stride and so on, on one side of the middle, until they have died away. `sums` is
// the sum, the sum of the magnitudes, and what may have been left out. Gives those, and whether the terms did end.
any add_side(any sums, real side, real start, real stride, real h, real tolerance, any piece, any... integrand) {
  any total = sums.1;
  any magnitudes = sums.2;
  any last = zeros_vector(size(total));
  // Up to here, where a node is 1e-18 of the piece from its end or else 1e17 out, small terms do not end the sum.
  real core = is_finite(piece.3) ? 3.25 : 3.9;
  real t = start;
  real growth = exp__(side * start);
  real shrinkage = 1 / growth;
  real factor = exp__(side * stride);
  real inverse = 1 / factor;
  int has_hope = 1;
  int going = 1;
  while (going) {
    any negligible = 1e-3 * allowed_errors(magnitudes, tolerance);
    any term = quadrature_term(0.25 * pi() * (growth - shrinkage), 0.25 * pi() * (growth + shrinkage), piece, 0.25 / h,
                               negligible, integrand...);
    // Far out, an integrand is often 0 * infinity. That does no harm if it had died away.
    int is_usable = is_finite(sum__(term));
    check__(is_usable || t > 1.5, "the integrand, or a derivative of it, is not finite somewhere between ",
            piece.1.1 * piece.2, " and ", piece.1.1 * piece.3);
    if (is_usable) {
      last = abs(term);
      total += h * term;
      magnitudes += h * last;
    }
    has_hope = is_usable ? t < 14 : t > 1.5;
    going = is_usable && has_hope && (t < core || (magnitudes[1] == 0 && t < 6) || !is_within(last, negligible));
    t += stride;
    growth *= factor;
    shrinkage *= inverse;
  }
  return ((total, magnitudes, sums.3 + last), has_hope);
}

// The integral over a piece, that of its magnitude, the estimated error, and whether that is small enough. `elsewhere` is
// the magnitude that other pieces have had.
any integrate_piece(any piece, real tolerance, vector elsewhere, any... integrand) {
  any zeros = zeros_vector(size(elsewhere));
  any sums = (zeros, zeros, zeros);
  int is_whole = piece.2 == piece.1.2 && piece.3 == piece.1.3;
  real h = 0.5;
  int has_settled = 0;
  int has_hope = 1;
  while (has_hope && !has_settled && h > 2e-4) {
    int is_first = h == 0.5;
    any before = sums.1;
    h *= 0.5;
    sums = (0.5 * sums.1, 0.5 * sums.2, zeros);
    real side = 1;
    while (has_hope && side > -2) {
      any found = add_side(sums, side, is_first && side > 0 ? 0.0 : h, is_first ? h : 2 * h, h, tolerance, piece, integrand...);
      sums = found.1;
      has_hope = found.2;
      side -= 2;
    }
    sums.3 += abs(sums.1 - before);
    // Two coarse sums may agree to a few digits by chance. While every term is zero, a narrow peak may yet turn up.
    has_settled = !is_first && is_within(sums.3, allowed_errors(sums.2 + 1e-3 * elsewhere, fmin(tolerance, 1e-6)))
                  && (sums.2[1] > 0 || !is_whole || h < 0.01);
  }
  return (sums.1, sums.2, sums.3, has_settled);
}

// The jet of the integral between fixed limits, and the effect of each input that parts switches which coincide (coincidences.stan).
any integrate_range(real a, real b, real tolerance, real absolute, vector theta, int order, any... rest) {
  int m = jet_size(order, size(theta));
  vector[m] total = zeros_vector(m);
  vector[m] magnitudes = zeros_vector(m);
  vector[m] errors = zeros_vector(m);
  vector[size(theta)] partings = zeros_vector(size(theta));
  // As in Stan, a range that crosses zero is split there.
  any part = b > 0 ? (1.0, fmax(a, 0), b) : (-1.0, -b, -a);
  real low = part.2;
  int cuts_left = most_cuts();
  int idle_pieces = 0;
  int is_steep = 0;
  int going = a < b;
  while (going) {
    if (low == part.2) is_steep = may_have_narrow_peaks(part, rest...);
    // An endless range may have no last cut.
    int is_last = cuts_left <= 0 || (idle_pieces >= 16 && is_inf(part.3));
    any cut = is_last ? (part.3, part.3) : next_cut(part, low, is_steep, rest...);
    any found = integrate_piece((part, low, cut.1), tolerance, magnitudes, theta, order, rest...);
    total += found.1;
    magnitudes += found.2;
    errors += found.3;
    cuts_left -= found.4 ? 1 : 200;  // a piece that does not settle is that much more work
    idle_pieces = found.2[1] < 1e-17 * magnitudes[1] ? idle_pieces + 1 : 0;
    low = cut.1;
    going = low < part.3 || (part.1 > 0 && a < 0);
    if (order > 0 && has_moving_switches(part, rest...) && going) {
      // A switch may also lie at zero, between the parts.
      any sides = low < part.3 ? cut : (0.0, -just_above(0, (-1.0, 0.0, -a)));
      total += jet(theta, order, area_moved_by_switch, part, sides, rest...);
      partings = fmax(partings, partings_at_cut(theta, part, sides.1, rest...));
    }
    if (low == part.3) {
      part = (-1.0, 0.0, -a);
      low = 0;
      idle_pieces = 0;
    }
  }
  any allowed = fmax(2 * allowed_errors(magnitudes, tolerance), absolute);
  check__(errors[1] <= allowed[1], "the integral's estimated error, ", errors[1], ", exceeds the relative tolerance times ",
          "the integral of its magnitude, ", magnitudes[1], ". It may diverge, or need a larger tolerance");
  check__(is_within(errors, allowed) && is_finite(sum__(total)), "the integral of a derivative of the integrand does not meet ",
          "the relative tolerance. It may diverge, or need a larger tolerance");
  int stride = order > 0 ? jet_size(max(order - 1, 0), size(theta)) : 0;
  return (total, [partings[j] > 0 ? fmax(partings[j], fabs__(total[j * stride + 1]) / magnitudes[1]) : 0.0 for j in 1:size(theta)]');
}

any integrate_task(any task, real a, real b, any... rest) {
  return integrate_range(a, b, task.1, task.2, task.3.1, task.4, task.3.2, a, b, rest...);
}

// That jet, with the derivatives of a range in which no switches coincide, and the nudges of the inputs that part them.
any integrate_apart(real tolerance, real absolute, any inputs, int order, any... call) {
  any theta = inputs.1;
  vector[jet_size(order, size(theta))] terms = zeros_vector(jet_size(order, size(theta)));
  vector[size(theta)] effects = zeros_vector(size(theta));
  vector[size(theta)] nudges = effects;
  int level = 0;
  int going = 1;
  while (going) {
    nudges = nudges_of(nudge_sizes(theta, effects, level, coinciding_share(1)), level);
    any nudged = (theta + nudges, inputs.2);
    any found = substituted__(integrate_task, (tolerance, absolute, nudged, order), nudged, call...);
    terms = [k == 1 && level > 0 ? terms[1] : found.1[k] for k in 1:size(terms)]';
    effects = fmax(effects, found.2);
    level += 1;
    going = sum__(found.2) > 0 && is_worth_trying(theta, effects, level, coinciding_share(1));
  }
  return (terms, nudges);
}

// The area between y and `moved`, which is y with derivatives. It is zero, with derivatives that are right to the fourth
// order by Gauss's rule of two nodes.
real area_swept(any part, real y, real moved, any... call) {
  real change = with_surrogate(0.0, moved);
  if (order__() <= 1) return partials__(0.0, moved, integrand_at(node_at(part, y), call...));
  else return 0.5 * change * sum__({integrand_at(node_at(part, y + (0.5 + (k - 1.5) / sqrt__(3)) * change), call...) for k in 1:2});
}

// What moving the lower limit (side 1) or the upper one (side -1) adds to the integral.
real area_moved_by_limit(real limit, real side, real a, real b, any... rest) {
  if (order__() == 0 || !has_inputs(limit) || is_inf(limit)) return 0;
  // The integrand may be singular at the limit itself.
  real gap = fmin(machine_precision() * fabs__(limit) + least_gap(order__()), 0.5 * (b - a));
  return -side * area_swept(detach__((1.0, a, b)), detach__(limit + side * gap), limit, a, b, rest...);
}

real area_moved_by_limits(int unused, real a, real b, any... rest) {
  return area_moved_by_limit(a, 1, a, b, rest...) + area_moved_by_limit(b, -1, a, b, rest...);
}

real integral(any f, real a, real b, real tolerance, real absolute, any... args) {
  check_less_or_equal("Lower limit", a, b);
  check__(a < b || is_finite(a), "both limits are ", a);
  check_nonnegative("Relative tolerance", tolerance);
  check_nonnegative("Absolute tolerance", absolute);
  any inputs = inputs__(a, b, args...);
  int order = has_inputs(a, b, args...) ? order__() : 0;
  if (order > 0 && has_moving_switches(detach__((1.0, a, b)), inputs.2, a, b, f, args...)) {
    any found = detach__(integrate_apart(tolerance, absolute, inputs, order, a, b, f, args...));
    return from_jet(found.1, order, inputs.1) + substituted__(area_moved_by_limits, 0, (inputs.1 + found.2, inputs.2), a, b, f, args...);
  } else {
    any terms = detach__(integrate_task((tolerance, absolute, inputs, order), a, b, f, args...)).1;
    return from_jet(terms, order, inputs.1) + area_moved_by_limits(0, a, b, f, args...);
  }
}

real integrate_1d(any f, real a, real b, any theta, any x_r, any x_i, real tolerance) {
  return integral(f, a, b, tolerance, 0, theta, x_r, x_i);
}

real integrate_1d(any f, real a, real b, any theta, any x_r, any x_i) {
  return integrate_1d(f, a, b, theta, x_r, x_i, sqrt(machine_precision()));
}

real integrate_1d_double_exponential_tol(any f, real a, real b, real tolerance, real absolute, int max_refinements, any... args) {
  check_nonnegative("Maximum number of refinements", max_refinements);
  return integral(f, a, b, tolerance, absolute, args...);
}

real integrate_1d_double_exponential(any f, real a, real b, any... args) {
  return integral(f, a, b, sqrt(machine_precision()), 0, args...);
}

// Stan's Gauss-Kronrod rule gives the integrand no xc.
real without_complement(real x, real xc, any f, any... args) { return f(x, not_a_number(), args...); }

real integrate_1d_gauss_kronrod_tol(any f, real a, real b, real tolerance, real absolute, int max_depth, any... args) {
  check_nonnegative("Maximum depth", max_depth);
  return integral(without_complement, a, b, tolerance, absolute, f, args...);
}

real integrate_1d_gauss_kronrod(any f, real a, real b, any... args) {
  return integral(without_complement, a, b, sqrt(machine_precision()), 0, f, args...);
}
