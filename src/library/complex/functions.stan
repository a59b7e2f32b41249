// Elementary functions of a complex number. The sign of a zero picks the side of a branch cut, as in C++; the
// formulas that keep it are Kahan's.

// `value`, with the complex derivative `slope` by z.
complex holomorphic(complex value, complex z, complex slope) {
  return complex__(partials__(real__(value), real__(z), real__(slope), imag__(z), -imag__(slope)),
                   partials__(imag__(value), real__(z), imag__(slope), imag__(z), real__(slope)));
}

// i * conj(z), which turns a hyperbolic function into its circular twin and back.
complex swapped(complex z) { return complex__(imag__(z), real__(z)); }

complex shifted_by(real x, complex z) { return complex__(x + real__(z), imag__(z)); }

real with_sign_of(real y, real magnitude) { return y < 0 || 1 / y < 0 ? -magnitude : magnitude; }

complex exp(complex z) {
  real r = exp(real__(z));
  return complex__(r * cos(imag__(z)), r * sin(imag__(z)));
}

complex log(complex z) { return complex__(log(abs(z)), arg(z)); }

complex log10(complex z) { return complex__(log10(abs(z)), arg(z) / log10()); }

complex pow(complex z, complex w) {
  if (known__(real__(w) == 2 && imag__(w) == 0)) return z * z;
  else return z == to_complex() ? power_of_zero(z, w) : exp(w * log(z));
}

// Only a whole power has derivatives at zero, and only those of its own order are not zero.
complex power_of_zero(complex z, complex w) {
  complex value = to_complex(w == to_complex());
  complex product = to_complex(1);
  for (k in 1:order__()) {
    product *= z;
    if (w == to_complex(k)) value = product;
  }
  return value;
}

complex sqrt(complex z) {
  // The slope is differentiated through these, so on the axes they must take one side, which `fabs` does not.
  real larger = sqrt(0.5 * abs(z) + 0.5 * (real__(z) < 0 ? -real__(z) : real__(z)));
  real smaller = larger == 0 ? 0.0 : 0.5 * with_sign_of(imag__(z), imag__(z)) / larger;
  complex root = complex__(real__(z) < 0 ? smaller : larger, with_sign_of(imag__(z), real__(z) < 0 ? larger : smaller));
  return holomorphic(root, z, inv_or_zero(2 * root));
}

complex sinh(complex z) { return complex__(sinh(real__(z)) * cos(imag__(z)), cosh(real__(z)) * sin(imag__(z))); }

complex cosh(complex z) { return complex__(cosh(real__(z)) * cos(imag__(z)), sinh(real__(z)) * sin(imag__(z))); }

complex tanh(complex z) {
  // Beyond 300 the result no longer changes, and the squares would overflow.
  real x = fabs__(real__(z)) > 300 ? with_sign_of(real__(z), 300) : real__(z);
  real divisor = square(sinh(x)) + square(cos(imag__(z)));
  complex value = complex__(sinh(x) * cosh(x) / divisor, sin(imag__(z)) * cos(imag__(z)) / divisor);
  complex secant = 1 / cosh(complex__(x, imag__(z)));
  return holomorphic(value, z, secant * secant);
}

complex sin(complex z) { return swapped(sinh(swapped(z))); }
complex cos(complex z) { return conj(cosh(swapped(z))); }
complex tan(complex z) { return swapped(tanh(swapped(z))); }

complex asin(complex z) {
  complex below = sqrt(shifted_by(1, -z));
  complex above = sqrt(shifted_by(1, z));
  return complex__(atan2(real__(z), real__(below * above)), asinh(imag__(conj(below) * above)));
}

complex acos(complex z) {
  complex below = sqrt(shifted_by(1, -z));
  complex above = sqrt(shifted_by(1, z));
  return complex__(2 * atan2(real__(below), real__(above)), asinh(imag__(conj(above) * below)));
}

complex acosh(complex z) {
  complex below = sqrt(shifted_by(-1, z));
  complex above = sqrt(shifted_by(1, z));
  return complex__(asinh(real__(conj(below) * above)), 2 * atan2(imag__(below), real__(above)));
}

complex atanh(complex z) {
  real x = fabs__(real__(z));
  real y = imag__(z);
  complex value = complex__(with_sign_of(real__(z), 0.25 * log1p__(4 * x / (square(1 - x) + square(y)))),
                            0.5 * atan2(2 * y, (1 - x) * (1 + x) - square(y)));
  return holomorphic(value, z, 1 / (shifted_by(1, -z) * shifted_by(1, z)));
}

complex asinh(complex z) { return swapped(asin(swapped(z))); }
complex atan(complex z) { return swapped(atanh(swapped(z))); }
