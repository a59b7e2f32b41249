// The parts of complex numbers, and their operators. Broadcasting extends them to containers.

complex to_complex() { return complex__(0.0, 0.0); }
complex to_complex(real x) { return complex__(x, 0.0); }
complex to_complex(real x, real y) { return complex__(x, y); }
real get_real(complex z) { return real__(z); }
real get_imag(complex z) { return imag__(z); }
complex conj(complex z) { return complex__(real__(z), -imag__(z)); }

// These two leave a real argument as it is, for code that serves both kinds.
any conjugate(any z) {
  if (is_complex__(z)) return conj(z);
  else return z;
}

any real_part(any z) {
  if (is_complex__(z)) return real__(z);
  else return z;
}

real abs(complex z) { return hypot(real__(z), imag__(z)); }
real arg(complex z) { return atan2(imag__(z), real__(z)); }
real norm(complex z) { return square(real__(z)) + square(imag__(z)); }

complex polar(real r, real theta) {
  return r >= 0 && !is_inf(theta) ? complex__(r * cos(theta), r * sin(theta)) : to_complex(not_a_number());
}

complex proj(complex z) { return is_inf(real__(z)) || is_inf(imag__(z)) ? to_complex(positive_infinity()) : z; }

complex minus(complex z) { return complex__(-real__(z), -imag__(z)); }
complex add(complex z, complex w) { return complex__(real__(z) + real__(w), imag__(z) + imag__(w)); }
complex subtract(complex z, complex w) { return complex__(real__(z) - real__(w), imag__(z) - imag__(w)); }

complex multiply(complex z, complex w) { return product_by_parts(z, w); }

any product_by_parts(any z, any w) {
  return complex__(real__(z) * real__(w) - imag__(z) * imag__(w), real__(z) * imag__(w) + imag__(z) * real__(w));
}

complex divide(complex z, complex w) {
  // Scaled, so that the divisor's squares stay in range.
  real scale = detach__(fabs__(real__(w)) + fabs__(imag__(w)));
  complex unit = complex__(real__(w) / scale, imag__(w) / scale);
  complex turned = z * conj(unit);
  real divisor = norm(unit) * scale;
  return scale == 0 ? complex__(real__(z) / 0.0, imag__(z) / 0.0)
                    : complex__(real__(turned) / divisor, imag__(turned) / divisor);
}

complex elt_multiply(complex z, complex w) { return z * w; }
complex elt_divide(complex z, complex w) { return z / w; }

int logical_eq(complex z, complex w) { return real__(z) == real__(w) && imag__(z) == imag__(w); }
int logical_neq(complex z, complex w) { return !logical_eq(z, w); }
