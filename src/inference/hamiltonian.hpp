// Hamiltonian dynamics on the unconstrained space. A leapfrog step is cut in two at its gradient, so that the
// caller can gather the gradients of many chains into one batch.
#pragma once

#include <span>
#include <vector>

#include "support/random.hpp"

namespace stanpede::inference {

using Vector = std::vector<double>;

// The density's answer at a point. Where the log density is not finite, the gradient means nothing.
struct Evaluation {
  double log_density;
  std::span<const double> gradient;
};

struct Position {
  explicit Position(size_t dimension) : point(dimension), gradient(dimension) {}
  Vector point;
  Vector gradient;
  double log_density = 0;
};

// A diagonal mass matrix.
struct Metric {
  explicit Metric(size_t dimension) : inverse(dimension, 1.0) {}
  Vector inverse;
};

// With many parameters memory sets the pace, so each half of a step is one pass.
struct Particle {
  explicit Particle(size_t dimension) : position(dimension), momentum(dimension) {}

  // Starts from `start` with a fresh momentum, and gives the energy.
  double launch(const Position& start, const Metric& metric, RandomStream& random);

  // Moves the point to where the gradient is needed. A negative step goes back in time.
  void begin_leapfrog(double step, const Metric& metric);

  // Gives the energy after the step: infinite where the density or its gradient is not finite.
  double end_leapfrog(double step, const Metric& metric, const Evaluation& evaluation);

  Position position;
  Vector momentum;
};

}  // namespace stanpede::inference
