// `value`, with the derivative of `stand_in`. This is how a derivative is stated for a whole container: write the
// first-order change of the result as an expression in the arguments, with everything else in it detached.
real restated(real value, real stand_in) { return partials__(value, stand_in, 1.0); }

complex restated(complex value, complex stand_in) {
  return complex__(restated(real__(value), real__(stand_in)), restated(imag__(value), imag__(stand_in)));
}
