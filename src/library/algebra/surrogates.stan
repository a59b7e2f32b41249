// How a derivative is stated for a whole container.

// `value`, with all the derivatives of `stand_in`, which must be right to the order order__(). The usual stand-in is
// a step of refinement from the detached result, repeated that many times: each step gains one order.
real with_surrogate(real value, real stand_in) { return partials__(value, stand_in, 1.0); }

complex with_surrogate(complex value, complex stand_in) {
  return complex__(with_surrogate(real__(value), real__(stand_in)), with_surrogate(imag__(value), imag__(stand_in)));
}

// The same for a stand-in that has only the first derivative right. To need more is an internal error.
real linearised(real value, real stand_in) { return partials__(value, stand_in, order__() > 1 ? missing_derivative__() : 1.0); }

// How far x is from its present value: zero, with the derivatives of x.
real change_in(real x) { return with_surrogate(0.0, x); }
complex change_in(complex z) { return with_surrogate(to_complex(), z); }
