// The operators by their names. Broadcasting extends them to containers.

int add(int x, int y) { return x + y; }
real add(real x, real y) { return x + y; }
int subtract(int x, int y) { return x - y; }
real subtract(real x, real y) { return x - y; }
int multiply(int x, int y) { return x * y; }
real multiply(real x, real y) { return x * y; }
int divide(int x, int y) { return x %/% y; }
real divide(real x, real y) { return x / y; }
int elt_multiply(int x, int y) { return x * y; }
real elt_multiply(real x, real y) { return x * y; }
int elt_divide(int x, int y) { return x %/% y; }
real elt_divide(real x, real y) { return x / y; }
int modulus(int x, int y) { return x % y; }
int minus(int x) { return -x; }
real minus(real x) { return -x; }
any plus(any x) { return x; }
any transpose(any x) { return x'; }
real fma(real x, real y, real z) { return x * y + z; }

int logical_negation(real x) { return x == 0; }
int logical_and(real x, real y) { return x != 0 && y != 0; }
int logical_or(real x, real y) { return x != 0 || y != 0; }
int logical_eq(real x, real y) { return x == y; }
int logical_neq(real x, real y) { return x != y; }
int logical_lt(real x, real y) { return x < y; }
int logical_lte(real x, real y) { return x <= y; }
int logical_gt(real x, real y) { return x > y; }
int logical_gte(real x, real y) { return x >= y; }
