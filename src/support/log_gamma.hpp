#pragma once

#include <cmath>

namespace stanpede {

#ifdef _WIN32
// Windows's own. MinGW puts another in its place, which loses digits.
extern "C" double (*const system_log_gamma)(double) __asm__("__imp_lgamma");
inline double log_gamma(double x) { return system_log_gamma(x); }
#else
// std::lgamma writes a global, for which threads would race.
inline double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}
#endif

}  // namespace stanpede
