// The standard normal quantile function, by Wichura's rational approximations (algorithm AS 241). A slope that is
// to be differentiated calls its function again, so that no derivative is taken of an approximation.

// For |q| <= 0.425, where q = p - 1/2.
real central_normal_quantile(real q) {
  real r = 0.180625 - q * q;
  real above = 3.3871328727963666080 + r * (133.14166789178437745 + r * (1971.5909503065514427
               + r * (13731.693765509461125 + r * (45921.953931549871457 + r * (67265.770927008700853
               + r * (33430.575583588128105 + r * 2509.0809287301226727))))));
  real below = 1 + r * (42.313330701600911252 + r * (687.18700749205790830 + r * (5394.1960214247511077
               + r * (21213.794301586595867 + r * (39307.895800092710610 + r * (28729.085735721942674
               + r * 5226.4952788528545610))))));
  return q * above / below;
}

// The distance from zero beyond which a tail holds exp(log_tail), from 0.075 down to the smallest double.
real normal_tail_distance(real log_tail) {
  real root = sqrt__(-log_tail);
  real above;
  real below;
  if (root <= 5) {
    real r = root - 1.6;
    above = 1.42343711074968357734 + r * (4.63033784615654529590 + r * (5.76949722146069140550
            + r * (3.64784832476320460504 + r * (1.27045825245236838258 + r * (0.241780725177450611770
            + r * (0.0227238449892691845833 + r * 7.74545014278341407640e-4))))));
    below = 1 + r * (2.05319162663775882187 + r * (1.67638483018380384940 + r * (0.689767334985100004550
            + r * (0.148103976427480074590 + r * (0.0151986665636164571966 + r * (5.47593808499534494600e-4
            + r * 1.05075007164441684324e-9))))));
  } else {
    real r = root - 5;
    above = 6.65790464350110377720 + r * (5.46378491116411436990 + r * (1.78482653991729133580
            + r * (0.296560571828504891230 + r * (0.0265321895265761230930 + r * (0.00124266094738807843860
            + r * (2.71155556874348757815e-5 + r * 2.01033439929228813265e-7))))));
    below = 1 + r * (0.599832206555887937690 + r * (0.136929880922735805310 + r * (0.0148753612908506148525
            + r * (7.86869131145613259100e-4 + r * (1.84631831751005468180e-5 + r * (1.42151175831644588870e-7
            + r * 2.04426310338993978564e-15))))));
  }
  return is_inf(root) ? root : above / below;
}

// The same for a tail below exp(-700), by solving the asymptotic series of log_Phi for x^2.
real far_normal_tail_distance(real log_tail) {
  real half_square = -log_tail;
  for (round in 1:5) {
    real s = 0.5 / half_square;
    half_square = -log_tail - 0.5 * log__(half_square) - 0.5 * log(4 * pi()) - s * (1 - s * (2.5 - s * (37.0 / 3)));
  }
  return sqrt2() * sqrt__(half_square);
}

real normal_quantile(real q, real log_tail) {
  return fabs__(q) <= 0.425 ? central_normal_quantile(q) : (q < 0 ? -1 : 1) * normal_tail_distance(log_tail);
}

real inv_Phi(real p) {
  check_probability("Probability variable", p);
  real x = normal_quantile(p - 0.5, log__(p < 0.5 ? p : 1 - p));
  return partials__(x, p, exp__(0.5 * square(order__() > 0 ? inv_Phi(p) : x) + log_sqrt_two_pi()));
}

real std_normal_qf(real p) { return inv_Phi(p); }

real std_normal_log_qf(real log_p) {
  check_less_or_equal("Log probability variable", log_p, 0);
  real x;
  if (log_p < -700 && is_finite(log_p)) x = -far_normal_tail_distance(log_p);
  else x = normal_quantile(0.5 * expm1__(log_p + log2()), log_p < -log2() ? log_p : log1m_exp(log_p));
  return partials__(x, log_p, 1 / inverse_mills_ratio(order__() > 0 ? std_normal_log_qf(log_p) : x));
}

real inv_erfc(real x) {
  check_not_outside("x", x, 0, 2);
  real value = -normal_quantile(0.5 * x - 0.5, log__(x < 1 ? x : 2 - x) - log2()) / sqrt2();
  return partials__(value, x, -0.5 * sqrt(pi()) * exp__(square(order__() > 0 ? inv_erfc(x) : value)));
}
