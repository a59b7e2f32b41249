// Owen's T function: the integral of exp(-h^2 (1 + x^2) / 2) / (2 pi (1 + x^2)) from 0 to a.

// For h >= 0 and a in [0, 1]. The integrand is even, so half of a 48-point Gauss-Legendre rule suffices.
real owens_t_integral(real h, real a) {
  array[24] real nodes = {
    0.03238017096286936, 0.0970046992094627, 0.1612223560688917, 0.22476379039468905, 0.28736248735545555,
    0.34875588629216075, 0.4086864819907167, 0.4669029047509584, 0.523160974722233, 0.5772247260839727,
    0.6288673967765136, 0.6778723796326639, 0.7240341309238146, 0.7671590325157404, 0.8070662040294426,
    0.8435882616243935, 0.8765720202742479, 0.9058791367155696, 0.9313866907065543, 0.9529877031604309,
    0.9705915925462473, 0.9841245837228269, 0.9935301722663508, 0.9987710072524261};
  array[24] real weights = {
    0.06473769681268392, 0.06446616443595009, 0.06392423858464819, 0.06311419228625402, 0.062039423159892665,
    0.06070443916589388, 0.059114839698395635, 0.057277292100403214, 0.055199503699984165, 0.05289018948519367,
    0.05035903555385447, 0.04761665849249048, 0.04467456085669428, 0.04154508294346475, 0.03824135106583071,
    0.03477722256477044, 0.03116722783279809, 0.027426509708356948, 0.02357076083932438, 0.01961616045735553,
    0.015579315722943849, 0.01147723457923454, 0.0073275539012762625, 0.0031533460523058385};
  // Past 8.6 standard deviations the integrand adds nothing.
  real end = h * a > 8.6 ? 8.6 / h : a;
  real total = sum__({weights[i] * owens_t_integrand(h, end * nodes[i]) for i in 1:24});
  return is_inf(h) ? 0.0 : end * total;
}

real owens_t_integrand(real h, real x) { return exp__(-0.5 * h * h * (1 + x * x)) / (2 * pi() * (1 + x * x)); }

real owens_t(real h, real a) {
  real height = fabs__(h);
  real slope = fabs__(a);
  real product = h == 0 ? 0.0 : height * slope;
  int is_steep = slope > 1;
  real value = owens_t_integral(is_steep ? product : height, is_steep ? 1 / slope : slope);
  if (is_steep) {
    real first = normal_upper_tail(height);
    real second = normal_upper_tail(product);
    value = 0.5 * (first + second) - first * second - value;
  }
  real signed = is_inf(a) ? detach__(h == 0 ? 0.0 : h * a) : h * a;
  real by_h = -0.5 * normal_density(h) * erf__(signed / sqrt2());
  return partials__(a < 0 ? -value : value, h, by_h, a, is_inf(a) ? 0.0 : owens_t_integrand(h, a));
}
