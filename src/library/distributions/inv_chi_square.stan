// The inverse gamma distribution with shape nu / 2 and scale 1 / 2.

real inv_chi_square_lpdf(real y, real nu) { return inv_gamma_lupdf(y | half_degrees_of_freedom(nu), 0.5); }

real inv_chi_square_cdf(real y, real nu) { return inv_gamma_cdf(y | half_degrees_of_freedom(nu), 0.5); }

real inv_chi_square_lcdf(real y, real nu) { return inv_gamma_lcdf(y | half_degrees_of_freedom(nu), 0.5); }

real inv_chi_square_lccdf(real y, real nu) { return inv_gamma_lccdf(y | half_degrees_of_freedom(nu), 0.5); }

real inv_chi_square_rng(real nu) { return inv_gamma_rng(half_degrees_of_freedom(nu), 0.5); }
