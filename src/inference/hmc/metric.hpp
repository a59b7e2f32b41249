// The mass matrix of Hamiltonian dynamics.
//
// Note [Whitened momenta]. With the inverse mass matrix factored as A A', a momentum p is kept as A'p, which
// is standard normal. So the kinetic energy and the U-turn tests are plain dot products whatever the metric,
// and a leapfrog step applies A once and A' once.
#pragma once

#include "inference/dense_algebra.hpp"

namespace stanpede {
class Archive;
}

namespace stanpede::inference {

struct Metric {
  // The identity.
  explicit Metric(size_t dimension) : inverse(dimension, 1.0), scale(dimension, 1.0) {}

  // These two throw InputError unless the inverse has the right size and is positive definite.
  static Metric diagonal(size_t dimension, Vector inverse);
  static Metric dense(size_t dimension, Vector inverse);

  // A = diag(scale) B, where B stretches along each of some orthonormal directions and leaves the rest alone.
  static Metric low_rank(Vector scale, RowMatrix directions, Vector stretches);

  // If so, A = diag(scale).
  bool is_diagonal() const { return triangle.rows == 0 && directions.rows == 0; }

  // force = A' gradient
  void whiten(const Vector& gradient, Vector& force) const;

  // point += step A momentum
  void move(double step, const Vector& momentum, Vector& point) const;

  // The momentum p from A'p.
  Vector unwhitened(const Vector& momentum) const;

  // It restores only a dense one to a dense one.
  void archive(const Archive& archive);

  // As Stan's files record it: the whole of a dense one, row after row, and else its diagonal.
  Vector inverse;

  Vector scale;
  RowMatrix triangle;  // A' of a dense metric
  // A = diag(scale) + shifts' directions, for one of low rank.
  RowMatrix directions;
  RowMatrix shifts;
  Vector stretches;
};

}  // namespace stanpede::inference
