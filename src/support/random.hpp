// Counter-based random numbers: a stream is named, not advanced to, so no draw depends on the order of the
// work.
#pragma once

#include <array>
#include <cstdint>

namespace stanpede {

// Each use of random numbers has streams of its own. The values are part of what a seed means. They stay
// below 256: the higher bits number the streams of generated quantities.
enum RandomPurpose : uint32_t {
  kForTransformedData = 0,
  kForGeneratedQuantities = 1,
  kForInitialPoints = 2,
  kForTransitions = 3,
  kForStepSizeSearch = 4,
  kForCorrections = 5,
  kForApproximations = 16,
  kForResampling = 17,
};

// Philox 4x64-10. The state is plain data, and a copy goes on as the original would.
class RandomStream {
 public:
  RandomStream() = default;
  RandomStream(uint64_t seed, uint32_t purpose, uint32_t chain, uint64_t draw)
      : seed_(seed), owner_(uint64_t{purpose} << 32U | chain), draw_(draw) {}

  // In (0, 1): never either end.
  double uniform() {
    const uint64_t place = used_++ % block_.size();
    if (place == 0) refill();
    return (static_cast<double>(block_[place] >> 12U) + 0.5) * 0x1p-52;
  }

  double normal();

 private:
  void refill();

  uint64_t seed_ = 0;
  uint64_t owner_ = 0;
  uint64_t draw_ = 0;
  uint64_t used_ = 0;
  std::array<uint64_t, 4> block_{};
};

// A seed from the system's entropy, small enough for R's integers.
uint32_t fresh_seed();

}  // namespace stanpede
