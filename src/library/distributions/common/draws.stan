// The samplers that the rngs are built on.

real std_exponential_rng() { return -log(uniform__()); }

real std_logistic_rng() { return logit(uniform__()); }

// `unit` times the log of a gamma variate of unit scale. For a tiny shape, the variate itself underflows.
// Marsaglia and Tsang's method, which needs a shape of 1 or more. A smaller one is raised by 1 and corrected.
real log_std_gamma_rng(real alpha, real unit) {
  real d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
  real log_cube = 0;
  int accepted = 0;
  while (!accepted) {
    real x = std_normal_rng();
    real w = x / sqrt(9 * d);
    if (w > -1) {
      log_cube = 3 * log1p(w);
      accepted = log(uniform__()) < 0.5 * x * x + d * (log_cube - w * (3 + w * (3 + w)));
    }
  }
  real log_draw = unit * (log(d) + log_cube);
  return alpha < 1 ? log_draw - std_exponential_rng() / (alpha / unit) : log_draw;
}

real log_std_gamma_rng(real alpha) { return log_std_gamma_rng(alpha, 1); }

// For variates that are compared with each other: at the very smallest shapes, even their logs would all overflow.
real log_gamma_unit(real largest_shape) { return largest_shape < 1e-100 ? 1e-100 : 1.0; }

// A count from 0 to `most`, whose mass is proportional to exp(log_mass(k, args...)), in constant expected time.
// Stadlober's ratio of uniforms, whose hat covers the Poisson, binomial and hypergeometric distributions.
int ratio_of_uniforms_rng(real average, real spread, real mode, real most, any log_mass, any... args) {
  real width = 2 * sqrt((2 * square(spread) + 1) / e()) + 3 - 2 * sqrt(3 / e());
  real log_peak = log_mass(mode, args...);
  real k = 0;
  int accepted = 0;
  while (!accepted) {
    real u = uniform__();
    k = floor(average + 0.5 + width * (uniform__() - 0.5) / u);
    if (k >= 0 && k <= most) accepted = 2 * log(u) <= log_mass(k, args...) - log_peak;
  }
  return to_int__(k);
}
