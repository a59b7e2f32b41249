// How a derivative is stated for a whole container.

// `value`, with all the derivatives of `stand_in`, which must be right to the order order__(). The usual stand-in is
// a step of refinement from the detached result, repeated that many times: each step gains one order.
real restated(real value, real stand_in) { return partials__(value, stand_in, 1.0); }

complex restated(complex value, complex stand_in) {
  return complex__(restated(real__(value), real__(stand_in)), restated(imag__(value), imag__(stand_in)));
}

// The same for a stand-in that has only the first derivative right. To need more is an internal error.
real linearised(real value, real stand_in) { return partials__(value, stand_in, order__() > 1 ? unstated__() : 1.0); }

// How far x is from its present value: zero, with the derivatives of x.
real change_in(real x) { return restated(0.0, x); }
complex change_in(complex z) { return restated(to_complex(), z); }
