#include "support/random.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace stanpede {
namespace {

constexpr size_t kLayers = 256;
constexpr double kTailStart = 3.6541528853610088;  // with which the top layer comes out at the others' area

double bell(double x) { return std::exp(-x * x / 2); }

// Boxes of one area that cover the bell, from the bottom up. The lowest stands for the tail too.
struct Ziggurat {
  Ziggurat() {
    const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(kTailStart / std::numbers::sqrt2);
    const double area = kTailStart * bell(kTailStart) + tail;
    edges = {area / bell(kTailStart), kTailStart};
    heights = {0, bell(kTailStart)};
    for (size_t layer = 2; layer < kLayers; ++layer) {
      heights[layer] = heights[layer - 1] + area / edges[layer - 1];
      edges[layer] = std::sqrt(-2 * std::log(heights[layer]));
    }
    heights[kLayers] = 1;
  }

  std::array<double, kLayers + 1> edges;
  std::array<double, kLayers + 1> heights;
};

}  // namespace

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

// Marsaglia and Tsang's ziggurat. One uniform picks the layer and the place in it, and 99% end there.
double RandomStream::normal() {
  static const Ziggurat ziggurat;
  const auto& [edges, heights] = ziggurat;
  while (true) {
    const double choice = uniform() * kLayers;
    const auto layer = static_cast<size_t>(choice);
    const double x = (2 * (choice - static_cast<double>(layer)) - 1) * edges[layer];
    if (std::abs(x) < edges[layer + 1]) return x;
    if (layer > 0) {
      if (std::lerp(heights[layer], heights[layer + 1], uniform()) < bell(x)) return x;
      continue;
    }
    while (true) {
      const double excess = -std::log(uniform()) / kTailStart;
      if (uniform() < bell(excess)) return std::copysign(kTailStart + excess, x);
    }
  }
}

uint32_t fresh_seed() { return std::random_device()() >> 1U; }

}  // namespace stanpede
