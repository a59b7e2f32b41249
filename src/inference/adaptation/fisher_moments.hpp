// The variances of some draws and of their gradients.
//
// Note [Imbalance]. A coordinate's deviation times that of its slope is 1 if it is normal and independent of
// the rest. Otherwise it is greater: roughly, how much wider the coordinate is than it would be with the
// others held still. No diagonal metric changes that.
#pragma once

#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

// Standard deviations, for each coordinate.
struct Spreads {
  Vector values;
  Vector slopes;
};

class FisherMoments {
 public:
  explicit FisherMoments(size_t dimension) : mean_(dimension), scatter_(dimension) {}

  int count() const { return count_; }
  void add(const Position& draw);
  void clear();

  Spreads spreads() const;

  // Sets each scale that the draws determine, of a diagonal metric.
  void estimate(Metric& metric) const;
  // Then widens those of the few coordinates that would mix far worse than the rest.
  void widen(Metric& metric) const;

  // The product of the variances of a coordinate and its slope, which is 1 for an independent normal.
  double squared_imbalance(size_t coordinate) const;
  // The leapfrog steps that an independent draw takes under that metric, roughly, as a multiple of what it
  // would take if all coordinates were independent and normal. Widening helps against correlations, but not
  // against funnels.
  double difficulty(bool is_widened = false) const;

  void archive(const Archive& archive);

 private:
  int count_ = 0;
  Position mean_;
  Position scatter_;
};

}  // namespace stanpede::inference
