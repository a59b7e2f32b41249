#include "support/random.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace stanpede {

void RandomStream::refill() {
  const philox4x64_ctr_t counter = {{used_ / block_.size(), draw_, owner_, 0}};
  const philox4x64_key_t key = {{seed_, 0}};
  const philox4x64_ctr_t bits = philox4x64(counter, key);
  std::copy(bits.begin(), bits.end(), block_.begin());
}

// Box and Muller's transform gives two at a time.
double RandomStream::normal() {
  has_spare_normal_ = !has_spare_normal_;
  if (!has_spare_normal_) return spare_normal_;
  const double radius = std::sqrt(-2 * std::log(uniform()));
  const double angle = 2 * std::numbers::pi * uniform();
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

uint32_t fresh_seed() { return std::random_device()() >> 1U; }

}  // namespace stanpede
