#pragma once

#include <cmath>

#ifdef _WIN32
extern "C" double lgamma_r(double x,
                           int* sign) __asm__("__lgamma_r");  // MinGW has it, but declares it nowhere
#endif

namespace stanpede {

// std::lgamma writes a global, for which threads would race.
inline double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

}  // namespace stanpede
