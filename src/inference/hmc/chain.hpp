// One chain of adaptive HMC, as a state machine that asks for one gradient a tick. It holds only numbers: a
// copy goes on exactly as the original would.
#pragma once

#include <variant>

#include "inference/adaptation/tuner.hpp"
#include "inference/hmc/device_trajectory.hpp"
#include "inference/hmc/static_path.hpp"
#include "inference/hmc/trajectory.hpp"

namespace stanpede::inference {

class Chain {
 public:
  using Path = std::variant<StaticPath, Trajectory, DeviceTrajectory>;

  // `id` picks the random streams. `start` has a finite log density and gradient. See Tuner for the metric.
  Chain(const ChainSettings& settings, int id, Position start, const Vector& inverse_metric = {});

  // If not, it needs no gradients, and every tick ends an iteration. It never changes, so any thread may ask.
  bool moves() const { return moves_; }

  // Where the gradient is needed next, unless a device keeps the trajectory.
  const Vector& point() const;

  // Whether one may. It then takes orders by `post`. See Note [The same bits on host and device].
  bool suits_device() const;
  // For `home`, see DeviceTrajectory; none means the host. A move starts the present transition afresh.
  void keep_trajectory_at(std::optional<int> home);
  void post(const LeapfrogSlot& slot);
  // Draws the next transition's momentum for the device. Another thread may do so during the present
  // trajectory, but not during the step that ends it, nor during a search for a step size.
  void draw_ahead();

  // Takes that gradient, and gives true if it ends an iteration.
  bool advance(const Evaluation& evaluation);
  // At that gradient's point. NaN unless it belonged to a transition on the host.
  double energy_error() const { return energy_error_; }

  // Begins an iteration from another position, or from one with another density's values. It must not take
  // back any of warm-up.
  void restart(int iteration, Position position);
  // Begins the present transition afresh, on the host. The next returns to the device.
  void retake_on_host();

  int id() const { return id_; }
  int iterations() const { return iterations_; }
  bool in_warmup() const { return iterations_ < settings_.warmup; }
  bool finished() const { return iterations_ == settings_.warmup + settings_.draws; }

  // Of the iteration that has just ended.
  const Position& position() const { return position_; }  // in the sampler's coordinates
  const Position& in_model() const { return tuner_.map().is_identity() ? position_ : mapped_; }
  const Vector& draw() const { return in_model().point; }
  const Vector& gradient() const { return in_model().gradient; }
  const Vector& momentum() const { return momentum_; }  // empty unless the settings keep it
  const Transition& transition() const { return transition_; }

  double step_size() const { return tuner_.step_size(); }  // without jitter
  double aimed_rejection() const { return tuner_.aimed_rejection(); }
  const Metric& metric() const { return tuner_.metric(); }
  const TriangularMap& map() const { return tuner_.map(); }

  // See Note [State at a transition's start]. It restores only a chain that has not run.
  void archive(const Archive& archive);

 private:
  RandomStream stream(RandomPurpose purpose, int iteration, int transition = 0) const;
  bool is_on_device() const;
  const Vector& unmapped_point() const;
  void map_point();
  bool advance_path(const Evaluation& evaluation);
  void renew_path();
  void begin_transition();
  bool end_transition(Transition transition);
  void end_iteration(Transition transition);

  ChainSettings settings_;
  int id_;
  bool moves_;
  int iterations_ = 0;
  int transitions_ = 0;  // that the present iteration has taken
  Transition earlier_;   // all those
  std::optional<int> home_;
  Position position_;   // in the sampler's coordinates
  Position mapped_{0};  // in the model's, if those differ
  Vector momentum_;
  Transition transition_;
  double energy_error_ = 0;
  Tuner tuner_;
  StepSizeSearch search_;
  CouplingProbe probe_;
  Path path_;
};

}  // namespace stanpede::inference
