// Hamiltonian dynamics on the unconstrained space. A leapfrog step is cut in two at its gradient, so that the
// caller can gather the gradients of many chains into one batch.
#pragma once

#include <span>

#include "inference/hmc/metric.hpp"
#include "support/random.hpp"

namespace stanpede::inference {

// The density's answer at a point. Where the log density is not finite, the gradient means nothing.
struct Evaluation {
  double log_density;
  std::span<const double> gradient;
};

struct Position {
  explicit Position(size_t dimension) : point(dimension), gradient(dimension) {}
  void archive(const Archive& archive);

  Vector point;
  Vector gradient;
  double log_density = 0;
};

// What a transition tells of itself. Stan CSV records all up to the energy.
struct Transition {
  // Adds a state's share to both kinds of acceptance.
  void add_acceptance(double energy_error);
  // Makes this stand for the `count` transitions that `earlier` stands for too.
  void follow(const Transition& earlier, int count);
  void archive(const Archive& archive);  // what `follow` reads

  double log_density = 0;
  double acceptance = 0;
  double step_size = 0;
  int depth = 0;
  int leapfrogs = 0;
  bool divergent = false;
  double energy = 0;
  // It counts a fall in energy as an error too. In equilibrium it has the same mean, and varies less.
  double symmetric_acceptance = 0;
  // The steps that substeps mended, and those for which the most were not enough.
  int mended_steps = 0;
  int failed_steps = 0;
  bool is_static = false;  // see Note [Static trajectories]
};

// The deepest tree whose steps an int can count.
inline constexpr int kDeepestTree = 30;

// Gives its kinetic energy.
double draw_momentum(Vector& momentum, RandomStream& random);

// With many parameters memory sets the pace, so with a diagonal metric each half of a step is one pass.
struct Particle {
  explicit Particle(size_t dimension) : position(dimension), momentum(dimension) {}

  // Starts from `start` with a fresh momentum, and gives the energy.
  double launch(const Position& start, const Metric& metric, RandomStream& random);

  // Moves the point to where the gradient is needed. A negative step goes back in time.
  void begin_leapfrog(double step, const Metric& metric);

  // Gives the energy after the step: infinite where the density or its gradient is not finite. For `grid`,
  // see Leapfrog.
  double end_leapfrog(double step, const Metric& metric, const Evaluation& evaluation, double grid = 0);

  Position position;
  Vector momentum;  // see Note [Whitened momenta]
  Vector force;     // the whitened gradient, unless the metric is diagonal
};

}  // namespace stanpede::inference
