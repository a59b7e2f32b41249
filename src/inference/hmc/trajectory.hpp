// One transition of NUTS whose vectors lie on the host.
#pragma once

#include <array>

#include "inference/hmc/substeps.hpp"
#include "inference/hmc/tree.hpp"

namespace stanpede::inference {

class Trajectory {
 public:
  Trajectory(size_t dimension, int max_depth, bool keeps_momentum);

  // Whether the transitions that begin from now on cut their steps where they must.
  void allow_substeps(bool allowed) { cuts_steps_ = allowed; }

  void set_integration_time(double time) { tree_.set_integration_time(time); }

  void begin(const Position& start, const Metric& metric, double step_size, RandomStream random);

  // Where the gradient is needed next.
  const Vector& point() const { return (is_going_back() ? other_ : ends_[forward_]).position.point; }

  // Takes that gradient. `selected` holds the start until this returns true, and then the draw.
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);

  Transition transition() const { return substeps_.added_to(tree_.transition()); }

  // At the point whose gradient it took last.
  double energy_error() const { return newest_energy_ - tree_.start_energy(); }

  // The draw's, whitened, if it is kept.
  const Vector& selected_momentum() const { return selected_momentum_; }

 private:
  // Consecutive states, in the order of the present direction.
  struct Stretch {
    explicit Stretch(size_t dimension) : momentum_sum(dimension), first(dimension), last(dimension) {}
    Vector momentum_sum;
    Vector first;  // the momenta at the two ends
    Vector last;
  };

  bool is_going_back() const { return cuts_steps_ && substeps_.goes_back(); }
  std::optional<LeapfrogOutcome> end_leapfrog(const Evaluation& evaluation, const Metric& metric);
  void begin_leapfrog(const Metric& metric);
  void begin_substep(const Metric& metric);
  bool join(int level);
  void keep_stretch(int level);

  Tree tree_;
  bool keeps_momentum_;
  std::array<Particle, 2> ends_;  // backward, forward
  bool forward_ = true;
  double newest_energy_ = 0;
  std::vector<Stretch> stretches_;  // by level: 2^level states

  bool cuts_steps_ = false;
  Substeps substeps_;
  Particle other_{0};  // the step's start, and later the one that goes back

  Position proposal_;
  Vector proposal_momentum_;
  Position accepted_;  // the draw so far, unless that is the start
  bool has_accepted_ = false;
  Vector selected_momentum_;
};

}  // namespace stanpede::inference
