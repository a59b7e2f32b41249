// Aids for functions that state their first derivatives, and find their higher ones in another way.

// x, as an argument of a method whose caller states the first derivative by it.
real held_at_first_order(real x) { return order__() > 1 ? x : detach__(x); }

// Zero, whose derivative by x is not a number.
real without_derivative(real x) { return partials__(0.0, x, not_a_number()); }

// Whether second or higher derivatives by x may be taken.
int needs_curvature(real x) { return order__() > 1 && size(inputs__(x).1) > 0; }
