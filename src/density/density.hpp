// All that an algorithm knows of a model: a log density with its gradient, for a batch of points.
#pragma once

#include <memory>
#include <span>
#include <string>

namespace stanpede {

struct LeapfrogSlot;

// Slots for points that are evaluated together. One thread uses it at a time.
class DensityBatch {
 public:
  virtual ~DensityBatch() = default;
  virtual std::span<double> point(int slot) = 0;
  // Evaluates the first `count` slots. Throws InputError if the program ends the fit: an index out of range,
  // or fatal_error.
  virtual void evaluate(int count) = 0;
  // If so, the log density is minus infinity and the gradient means nothing.
  virtual bool rejected(int slot) const = 0;
  virtual double log_density(int slot) const = 0;
  virtual std::span<const double> gradient(int slot) const = 0;
  // Null unless the batch keeps trajectories. Then `evaluate` carries out each slot's order. After a leapfrog
  // step the gradient stays on the device, and so does the point unless it is rejected.
  virtual const LeapfrogSlot* leapfrog(int /*slot*/) { return nullptr; }
};

class Density {
 public:
  virtual ~Density() = default;
  virtual int dimension() const = 0;
  // Whether all chains should share one batch, rather than each thread opening its own.
  virtual bool prefers_one_batch() const = 0;
  virtual std::unique_ptr<DensityBatch> open(int slots) const = 0;
  // A batch that keeps a trajectory for each slot on the device, where it can.
  virtual std::unique_ptr<DensityBatch> open_for_trajectories(int slots, int /*max_depth*/) const {
    return open(slots);
  }
  // Why the program rejects a point, with the Stan line; empty if it does not. Slow, and safe on any thread.
  virtual std::string explain_rejection(std::span<const double> point) const = 0;
  // The same for the first statement that adds an infinity or NaN to the log density.
  virtual std::string explain_non_finite(std::span<const double> /*point*/) const { return {}; }
  // What to mend, if the data is why the point is rejected or has no finite density; else empty.
  virtual std::string blame_data(std::span<const double> /*point*/) const { return {}; }
};

}  // namespace stanpede
