// The normal distributions that Laplace's method, Pathfinder and ADVI put in a density's place.
#pragma once

#include "inference/evaluator.hpp"

namespace stanpede::inference {

// A draw is mean + A z, for standard normal z.
struct Gaussian {
  Vector mean;
  double log_determinant = 0;                    // of A
  std::function<void(std::span<double>)> scale;  // multiplies by A, on any thread

  // Gives -|z|^2 / 2: the log density at the draw, less that at the mean. Keeps z, if asked.
  double draw(RandomStream random, std::span<double> point, Vector* z = nullptr) const;
  double log_density_at_mean() const;
};

// Searches draw from here on, and leave a sample's earlier draws for the output.
inline constexpr uint64_t kFirstSearchDraw = uint64_t{1} << 32U;

// A sample that is not stored: each draw has a random stream of its own, and is made again when needed.
struct Sample {
  uint64_t seed = 0;
  int id = 1;          // of the chain or path
  uint64_t first = 0;  // draw

  RandomStream stream(int64_t index) const {
    return {seed, kForApproximations, static_cast<uint32_t>(id), first + index};
  }
};

// At each of a sample's first draws.
struct LogDensities {
  Vector target;
  Vector exponents;  // as Gaussian::draw gives them
};

LogDensities log_densities(Evaluator& evaluator, const Gaussian& gaussian, const Sample& sample, int count);

}  // namespace stanpede::inference
