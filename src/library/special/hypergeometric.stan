// Generalised hypergeometric series, with the parameters a above and b below.

// The sum of at most `limit` terms or, for wrt > 0, its derivative by that member of (a..., b..., z).
real hypergeometric_sum(array[] real a, array[] real b, real z, int limit, int wrt) {
  int p = size(a);
  int q = size(b);
  // Until every parameter plus k is positive, small terms may yet be followed by large ones.
  real unsettled = fmax(fmax(largest(-a), largest(-b)), 0);
  real term = 1;
  real term_slope = 0;
  real total = wrt == 0;
  real greatest = total;
  int k = 0;
  int is_open = 1;
  while (is_open && k + 1 < limit) {
    real ratio = z / (k + 1);
    real ratio_slope = wrt == p + q + 1 ? 1.0 / (k + 1) : 0.0;
    for (i in 1:p) {
      ratio_slope = ratio_slope * (a[i] + k) + (wrt == i ? ratio : 0.0);
      ratio *= a[i] + k;
    }
    for (j in 1:q) {
      // A series that ends here never meets this pole.
      real divisor = b[j] + k == 0 && ratio == 0 ? 1.0 : b[j] + k;
      ratio /= divisor;
      ratio_slope = (ratio_slope - (wrt == p + j ? ratio : 0.0)) / divisor;
    }
    term_slope = term_slope * ratio + term * ratio_slope;
    term *= ratio;
    real added = wrt == 0 ? term : term_slope;
    total += added;
    greatest = fmax(greatest, fabs__(added));
    k += 1;
    int is_negligible = k > unsettled && fabs__(ratio) < 1 && fabs__(added) <= 1e-17 * fabs__(total);
    is_open = is_finite(total) && !is_negligible && (term != 0 || term_slope != 0);
  }
  if (wrt == 0) {
    check__(!is_open || fabs__(z) == 1, "the hypergeometric series did not converge for z = ", z);
    check__(!(greatest > 1e8 * fmax(fabs__(total), 1e-5)), "the hypergeometric series cancels too badly for z = ", z);
  }
  return total;
}

real hypergeometric_partial_sum(array[] real a, array[] real b, real z, int limit) {
  int p = size(a);
  int q = size(b);
  real value = hypergeometric_sum(a, b, z, limit, 0);
  return partials__(value, z, hypergeometric_sum(a, b, z, limit, p + q + 1))
         + sum__({partials__(0.0, a[i], hypergeometric_sum(a, b, z, limit, i)) for i in 1:p})
         + sum__({partials__(0.0, b[j], hypergeometric_sum(a, b, z, limit, p + j)) for j in 1:q});
}

// The degree of the polynomial that a nonpositive whole parameter makes of the series, or else infinity.
real hypergeometric_degree(array[] real a) {
  return -largest({is_nonpositive_integer(a[i]) ? a[i] : negative_infinity() for i in 1:size(a)});
}

real hypergeometric_series(array[] real a, array[] real b, real z) {
  check_finite("a", a);
  check_finite("b", b);
  check_finite("z", z);
  real degree = hypergeometric_degree(a);
  check__(!(hypergeometric_degree(b) < degree), "the hypergeometric series has a pole at these lower parameters");
  int is_endless = is_inf(degree) && z != 0;
  int is_on_rim = is_endless && size(a) == size(b) + 1 && fabs__(z) == 1;
  // On the rim of convergence, the remainder after n terms is a series in 1 / n that starts with this power.
  real decay = sum(b) - sum(a) + (z < 0);
  check__(!is_endless || size(a) <= size(b) || (size(a) == size(b) + 1 && (is_on_rim ? decay > 0 : fabs__(z) < 1)),
          "the hypergeometric series diverges for z = ", z);

  int levels = is_on_rim ? 7 : 1;
  real reach = fmax(largest(abs(a)), largest(abs(b)));
  int shortest = is_on_rim ? 2 * to_int__(fmin(32 + 2 * square(reach), 1e5)) : 10000000;
  array[7] real sums = {level > levels ? 0.0
                        : hypergeometric_partial_sum(a, b, z, shortest * to_int__(exp2(level - 1) + 0.5))
                        for level in 1:7};
  // Richardson's extrapolation removes one power a round. The derivative by z starts one power sooner.
  for (round in 1:(levels - 1)) {
    real gain = exp2(decay + round - (decay > 1.01 ? 2 : 1));
    for (level in 1:(levels - round)) sums[level] = sums[level + 1] + (sums[level + 1] - sums[level]) / (gain - 1);
  }
  return sums[1];
}

real hypergeometric_1F0(real a, real z) {
  check_less("abs(z)", abs(z), 1);
  return exp(-a * log1p__(-z));
}

// For z < 0, Pfaff's transformation avoids an alternating series, and reaches beyond -1.
real hypergeometric_2F1(real a1, real a2, real b, real z) {
  int is_mapped = z < 0 && !is_nonpositive_integer(b);
  real kept = a1 < a2 ? a1 : a2;
  real other = a1 < a2 ? a2 : a1;
  real series = hypergeometric_series({kept, is_mapped ? b - other : other}, {b}, is_mapped ? z / (z - 1) : z);
  return is_mapped ? series * exp(-kept * log1p__(-z)) : series;
}

real hypergeometric_3F2(any a, any b, real z) {
  check_size_match("a", size(a), "the number of upper parameters", 3);
  check_size_match("b", size(b), "the number of lower parameters", 2);
  return hypergeometric_pFq(a, b, z);
}

real hypergeometric_pFq(any a, any b, real z) {
  any above = to_array_1d(to_vector(a));
  any below = to_array_1d(to_vector(b));
  if (known__(size(a) == 2 && size(b) == 1)) {
    return hypergeometric_2F1(above[1], above[2], below[1], z);
  } else if (known__(size(a) == 1 && size(b) == 1)) {
    // For z < 0, Kummer's transformation avoids an alternating series.
    int is_mapped = z < 0 && !is_nonpositive_integer(below[1]);
    real series = hypergeometric_series({is_mapped ? below[1] - above[1] : above[1]}, below, is_mapped ? -z : z);
    return is_mapped ? series * exp(z) : series;
  } else {
    return hypergeometric_series(above, below, z);
  }
}
