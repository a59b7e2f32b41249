#include "support/random.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace stanpede {

// Philox 4x64 with 10 rounds, from Salmon, Moraes, Dror and Shaw (2011).
void RandomStream::refill() {
  using Wide = unsigned __int128;
  constexpr std::array<uint64_t, 2> kMultipliers = {0xD2E7470EE14C6C93, 0xCA5A826395121157};
  constexpr std::array<uint64_t, 2> kKeySteps = {0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B};
  std::array<uint64_t, 4> words = {used_ / block_.size(), draw_, owner_, 0};
  std::array<uint64_t, 2> key = {seed_, 0};
  for (int round = 0; round < 10; ++round) {
    const Wide first = Wide{kMultipliers[0]} * words[0];
    const Wide second = Wide{kMultipliers[1]} * words[2];
    words = {static_cast<uint64_t>(second >> 64U) ^ words[1] ^ key[0], static_cast<uint64_t>(second),
             static_cast<uint64_t>(first >> 64U) ^ words[3] ^ key[1], static_cast<uint64_t>(first)};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  block_ = words;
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
