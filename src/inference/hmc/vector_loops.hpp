// The two loops in which the sampler spends most of its time.
#pragma once

#include <span>

namespace stanpede::inference {

// Eight partial sums, so that no addition waits for the last.
inline double dot_product(std::span<const double> a, std::span<const double> b) {
  const size_t size = a.size();
  double sum = 0;
#pragma omp simd simdlen(8) reduction(+ : sum)
  for (size_t i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

inline void add_multiple(double factor, std::span<const double> added, std::span<double> sum) {
  const size_t size = sum.size();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) sum[i] += factor * added[i];
}

}  // namespace stanpede::inference
