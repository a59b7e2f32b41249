real pi() { return 3.14159265358979323846; }
real e() { return 2.71828182845904523536; }
real sqrt2() { return 1.41421356237309504880; }
real log2() { return 0.69314718055994530942; }
real log10() { return 2.30258509299404568402; }
real machine_precision() { return 2.220446049250313e-16; }
real positive_infinity() { return 1.0 / 0.0; }
real negative_infinity() { return -1.0 / 0.0; }
real not_a_number() { return fabs__(0.0 / 0.0); }

real log_sqrt_two_pi() { return 0.91893853320467274178; }
real euler_gamma() { return 0.57721566490153286061; }
