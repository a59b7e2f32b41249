// The generalised hypergeometric function, with the parameters a above and b below: by its series or, where that
// cancels or converges slowly, by following its differential equation out from a point where it does not.
//
// The parameters are real, or complex with a tiny imaginary part in one of them. The result's imaginary part then
// gives the derivative by that one (the complex-step method). An estimate is a tuple of a state, the logarithm of a
// factor that has been taken out of it, and its relative error. With D = z d/dz, the state holds F, D F,
// (D + b[1] - 1) D F, and so on.

real complex_step() { return 1e-60; }

// The part of a number that is being computed.
real sought_part(any x) { return is_complex__(x) ? imag__(x) / complex_step() : real__(x); }

real dual_size(any x) { return fabs__(real__(x)) + fabs__(sought_part(x)); }

// A power of two that brings a number of this size back into range.
real range_factor(real size) { return size > 1e90 ? exp2(-300) : size < 1e-90 && size > 0 ? exp2(300) : 1.0; }

// Near a zero of F, the error is weighed against its slope.
real relative_error(real error, any value, any slope) {
  real share = error / fmax(fabs__(sought_part(value)), 1e-5 * fabs__(sought_part(slope)));
  return error == 0 ? 0.0 : share == share ? share : positive_infinity();
}

// The degree of the polynomial that a nonpositive whole parameter makes of the series, or else infinity.
real hypergeometric_degree(array[] real a) {
  return -largest({is_nonpositive_integer(a[i]) ? a[i] : negative_infinity() for i in 1:size(a)});
}

// How many terms the higher derivatives need. A factor that is zero or nearly so ends the series, but not the series of
// its derivatives, so here it counts as 1. Gives 0 if that series diverges, overflows or cancels.
int hypergeometric_length(array[] real a, array[] real b, real z, real unsettled) {
  if (z != 0 && (size(a) > size(b) + 1 || (size(a) > size(b) && fabs__(z) >= 0.999))) return 0;
  real term = 1;  // as a share of the greatest so far
  real seen = 1;  // the same, with the true factors
  real greatest_seen = 1;
  int k = 0;
  while ((term > 1e-20 || k <= unsettled) && k < 1000000) {
    real common = fabs__(z) / (k + 1);
    for (j in 1:size(b)) common /= b[j] + k == 0 ? 1.0 : fabs__(b[j] + k);
    term *= common;
    seen *= common;
    for (i in 1:size(a)) {
      term *= fabs__(a[i] + k) < 1e-3 ? 1.0 : fabs__(a[i] + k);
      seen *= fabs__(a[i] + k);
    }
    real growth = fmax(term, 1);
    greatest_seen = fmax(greatest_seen, seen) / growth;
    seen /= growth;
    term /= growth;
    k += 1;
  }
  return greatest_seen > (z < 0 ? 1e-6 : 1e-150) ? k : 0;
}

// The sum of at most `limit` terms. Unless it `may_be_cut`, a sum that has not converged has an infinite error.
any hypergeometric_sum(any a, any b, real z, int limit, int may_be_cut) {
  int q = size(b);
  // Until every parameter plus k is positive, small terms may yet be followed by large ones.
  real unsettled = fmax(fmax(largest(-real__(a)), largest(-real__(b))), 0);
  real pole = hypergeometric_degree(real__(b));
  any term = is_complex__(a) ? complex__(1, 0) : 1.0;
  any state = {j == 0 ? term : 0 * term for j in 0:q};
  any slope = 0 * term;
  real log_scale = 0;
  real greatest = fabs__(sought_part(term));
  int least = order__() > 1 ? detach__(hypergeometric_length(a, b, z, unsettled)) : 0;
  int k = 0;
  int is_open = pole > 0;
  while (is_open && k + 1 < limit) {
    real before = dual_size(term);
    term *= z / (k + 1);
    for (i in 1:size(a)) term *= a[i] + k;
    for (j in 1:q) term /= b[j] + k;
    k += 1;
    real now = dual_size(term);
    any part = term;
    for (j in 0:q) {
      state[j + 1] += part;
      part *= j == 0 ? k : b[max(j, 1)] + (k - 1);
    }
    slope += k * term;
    greatest = fmax(greatest, fabs__(sought_part(term)));
    int is_negligible = k > unsettled && now < before && fabs__(sought_part(term)) <= 1e-18 * greatest
                        && now <= 1e-18 * dual_size(state[1]);
    // A series that is allowed a pole ends before it.
    is_open = (k < least || (now > 0 && !is_negligible)) && is_finite(now) && k < pole;
    if (now > 1e90) {
      real factor = range_factor(now);
      term *= factor;
      slope *= factor;
      greatest *= factor;
      for (j in 0:q) state[j + 1] *= factor;
      log_scale -= log__(factor);
    }
  }
  if (order__() > 1 && least == 0) {
    for (i in 1:size(a)) {
      if (a[i] < 0.5 && fabs__(a[i] - round__(a[i])) < 1e-8) state[1] += without_derivative(a[i]);
    }
  }
  int is_exact_zero = sought_part(state[1]) == 0 && greatest < 1e3 && log_scale == 0;
  real error = is_exact_zero ? 0.0 : relative_error(machine_precision() * greatest, state[1], slope);
  return (state, log_scale, (is_open && !may_be_cut) || !is_finite(dual_size(term)) ? positive_infinity() : error);
}

// Takes an estimate at `from` to `to` by Taylor series, in steps of `pace` times the longest that is safe. The
// equation is D (D + b[1] - 1) ... F = z (D + a[1]) ... F, with no more factors on the right than on the left.
any hypergeometric_march(any a, any b, real from, real to, any start, real pace) {
  int m = size(b) + 1;
  any zero = 0 * start.1[1];
  any shifts = {j == 1 || j > m ? zero : b[max(min(j, m) - 1, 1)] - 1 for j in 1:(m + 1)};
  // The right side's product, as a sum over the state's members and the left side.
  any weights = {zero + (j == 1) for j in 1:(m + 1)};
  for (i in 1:size(a)) {
    weights = {weights[j] * (a[i] - shifts[j]) + (j > 1 ? weights[max(j - 1, 1)] : zero) for j in 1:(m + 1)};
  }
  real top = size(a) == m;
  real widest = largest(abs(real__(shifts)));
  any state = start.1;
  real log_scale = start.2;
  real z = from;
  int steps = 0;
  while (z != to && steps < 1000000) {
    real rest = 1 - top * z;
    real gain = z / rest;
    // About the fastest that any solution grows or turns, against log(z).
    real rate = widest + largest({pow__(fabs__(gain * real__(weights[j])), 1.0 / (m + 1 - j)) for j in 1:m});
    real next = detach__(z * (1 + pace * fmin(0.25 / fmax(1, top * gain), 2 / rate)));
    if (fabs__(next) > fabs__(to) || next == z) next = to;
    real s = (next - z) / z;
    any terms = state;
    any earlier = zero;
    for (n in 0:39) {
      any right = zero;
      for (j in 1:m) right += weights[j] * terms[j];
      any left = gain * (right + s * earlier);
      earlier = right + top * left;
      for (j in 1:m) {
        terms[j] = ((j < m ? terms[min(j + 1, m)] : left) - (shifts[j] + n) * terms[j]) * (s / (n + 1));
        state[j] += terms[j];
      }
    }
    real factor = range_factor(largest({dual_size(state[j]) for j in 1:m}));
    for (j in 1:m) state[j] *= factor;
    log_scale -= log__(factor);
    z = next;
    steps += 1;
  }
  return (state, log_scale, z == to ? 0.0 : positive_infinity());
}

// A solution that grows faster than F would swamp it with rounding errors. Two marches at different paces show that.
any hypergeometric_continued(any a, any b, real from, real to, any start) {
  any last = start;
  real error = 0;
  for (round in 1:2) {
    any end = hypergeometric_march(a, b, from, to, (start.1, start.2), round == 1 ? 1.0 : 0.77);
    error = fabs__(sought_part(end.1[1] - last.1[1] * exp__(last.2 - end.2)));
    last = end;
  }
  return (last.1, last.2, last.3 + start.3 + relative_error(4 * error, last.1[1], last.1[min(2, size(last.1))]));
}

// At z = 1, the remainder after n terms is a series in 1 / n that starts with the power `decay`. Richardson's
// extrapolation removes one power a round.
any hypergeometric_at_one(any a, any b) {
  any decay = sum(b) - sum(a);
  real reach = fmax(largest(abs(real__(a))), largest(abs(real__(b))));
  int limit = to_int__(fmin(64 + 4 * square(reach), 2e5));
  any estimate = ({0 * decay for j in 0:size(b)}, 0.0, 0.0);
  any sums = {0 * decay for level in 1:7};
  for (level in 1:7) {
    real log_scale = estimate.2;
    estimate = hypergeometric_sum(a, b, 1, limit, 1);
    for (j in 1:7) sums[j] = j == level ? estimate.1[1] : sums[j] * exp__(log_scale - estimate.2);
    limit *= 2;
  }
  for (round in 1:6) {
    any gain = exp((decay + (round - 1)) * log2());
    if (real__(gain) < 1e18) {
      for (level in 1:(7 - round)) sums[level] = sums[level + 1] + (sums[level + 1] - sums[level]) / (gain - 1);
    } else {
      sums[1] = sums[8 - round];
      break;
    }
  }
  estimate.1[1] = real__(decay) > 0 ? sums[1] : sums[1] * positive_infinity();
  return estimate;
}

// How many terms are worth summing: within a radius of convergence, the equation is the quicker way to the rim.
int hypergeometric_limit(array[] real a, array[] real b, real z) {
  real degree = hypergeometric_degree(a);
  // Beyond the rim, the derivative by the parameter that ends a polynomial diverges.
  if (size(a) > size(b) && fabs__(z) > 1 && degree < 1e5) return to_int__(degree) + 3;
  if (size(a) <= size(b) || is_finite(degree)) return 1000000;
  return fabs__(z) < 1 ? 10000 : 1;
}

// exp(log_factor) times the function or its derivative, and the relative error.
tuple(real, real) hypergeometric_estimate(any a, any b, real z, real log_factor) {
  int has_rim = size(a) == size(b) + 1;
  int can_march = (size(a) <= size(b) || (has_rim && z < 1)) && is_inf(hypergeometric_degree(real__(b)));
  any best = ({is_complex__(a) ? complex__(0, 0) : 0.0 for j in 0:size(b)}, 0.0, positive_infinity());
  if (has_rim && z == 1 && sum(real__(b)) > sum(real__(a))) {
    best = hypergeometric_at_one(a, b);
  } else {
    any start = best;
    real from = z;
    for (attempt in 1:1000) {
      start = hypergeometric_sum(a, b, from, hypergeometric_limit(real__(a), real__(b), from), 0);
      if (attempt == 1) best = start;
      if (start.3 < (attempt == 1 ? 1e-13 : 1e-14) || !can_march) break;
      from = fabs__(from) > (has_rim ? 1 : 1e12) ? (z < 0 ? -1 : 1) * (has_rim ? 0.5 : 1e12) : 0.5 * from;
    }
    if (from != z) {
      any continued = hypergeometric_continued(a, b, from, z, start);
      if (continued.3 < best.3) best = continued;
    }
  }
  real root = exp__(0.5 * (best.2 + log_factor));
  return (sought_part(best.1[1]) * root * root, best.3);
}
