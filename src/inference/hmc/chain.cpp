#include "inference/hmc/chain.hpp"

#include <algorithm>
#include <cmath>

#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

Chain::Path path_for(const ChainSettings& settings, size_t dimension) {
  if (settings.engine != Engine::Nuts) return StaticPath(dimension, settings.integration_time);
  return Trajectory(dimension, settings.max_depth, settings.keeps_momentum);
}

}  // namespace

Chain::Chain(const ChainSettings& settings, int id, Position start, const Vector& inverse_metric)
    : settings_(settings),
      id_(id),
      moves_(settings.engine != Engine::Fixed && !start.point.empty()),
      position_(std::move(start)),
      tuner_(settings, position_, inverse_metric),
      search_(position_.point.size()),
      path_(path_for(settings, position_.point.size())) {
  if (moves()) begin_transition();
}

const Vector& Chain::point() const {
  return tuner_.map().is_identity() ? unmapped_point() : tuner_.map().image();
}

const Vector& Chain::unmapped_point() const {
  if (tuner_.needs_probe()) return probe_.point();
  if (tuner_.needs_search()) return search_.point();
  const auto* trajectory = std::get_if<Trajectory>(&path_);
  return trajectory != nullptr ? trajectory->point() : std::get<StaticPath>(path_).point();
}

bool Chain::suits_device() const {
  return moves() && settings_.engine == Engine::Nuts && settings_.metric != MetricKind::Dense &&
         !settings_.keeps_momentum;
}

void Chain::keep_trajectory_at(std::optional<int> home) {
  if (!home && !home_) return;
  home_ = home;
  renew_path();
  begin_transition();
}

bool Chain::is_on_device() const {
  return std::holds_alternative<DeviceTrajectory>(path_) && !tuner_.needs_search() && !tuner_.needs_probe();
}

void Chain::post(const LeapfrogSlot& slot) {
  if (is_on_device()) return std::get<DeviceTrajectory>(path_).post(slot, position_, metric());
  *slot.order = {};
  std::ranges::copy(point(), slot.point.begin());
}

void Chain::draw_ahead() {
  if (!is_on_device() || finished()) return;
  const bool is_last = transitions_ + 1 >= tuner_.transitions();
  RandomStream random = is_last ? stream(kForTransitions, iterations_ + 1)
                                : stream(kForTransitions, iterations_, transitions_ + 1);
  tuner_.draw_step_size(random);
  std::get<DeviceTrajectory>(path_).draw_ahead(random);
}

bool Chain::advance(const Evaluation& evaluation) {
  if (!moves()) {
    ++iterations_;
    return true;
  }
  energy_error_ = NAN;
  if (tuner_.needs_probe()) {
    if (probe_.advance(evaluation, position_)) {
      tuner_.take_couplings(probe_.take_result());
      begin_transition();
    }
    return false;
  }
  TriangularMap& map = tuner_.map();
  const Evaluation own = map.is_identity() || is_on_device() ? evaluation : map.pull_back(evaluation);
  if (!tuner_.needs_search()) return advance_path(own);
  if (search_.advance(own, metric(), position_)) {
    tuner_.restart(search_.step_size());
    begin_transition();
  } else {
    map_point();
  }
  return false;
}

bool Chain::advance_path(const Evaluation& evaluation) {
  const auto advance = [&](auto& path) {
    const bool ends = path.advance(evaluation, metric(), position_);
    if constexpr (requires { path.energy_error(); }) energy_error_ = path.energy_error();
    return ends;
  };
  if (!std::visit(advance, path_)) {
    map_point();
    return false;
  }
  const auto outcome = [&](auto& path) -> Transition {
    if constexpr (requires { path.selected_momentum(); }) {
      if (settings_.keeps_momentum) momentum_ = metric().unwhitened(path.selected_momentum());
    }
    return path.transition();
  };
  return end_transition(std::visit(outcome, path_));
}

// True if it ends the iteration too.
bool Chain::end_transition(Transition transition) {
  if (in_warmup()) tuner_.observe(transition);
  if (transitions_ > 0) transition.follow(earlier_, transitions_);
  if (home_ && !std::holds_alternative<DeviceTrajectory>(path_)) renew_path();
  if (++transitions_ < tuner_.transitions()) {
    earlier_ = transition;
    begin_transition();
    return false;
  }
  transitions_ = 0;
  end_iteration(transition);
  return true;
}

void Chain::restart(int iteration, Position position) {
  iterations_ = iteration;
  transitions_ = 0;
  position_ = std::move(position);
  tuner_.map().to_model(mapped_ = position_);
  if (home_) renew_path();
  begin_transition();
}

void Chain::retake_on_host() {
  path_ = path_for(settings_, position_.point.size());
  begin_transition();
}

void Chain::map_point() {
  if (!tuner_.map().is_identity() && !is_on_device()) tuner_.map().apply(unmapped_point());
}

void Chain::archive(const Archive& archive) {
  archive.count("iterations", iterations_, settings_.warmup + settings_.draws);
  position_.archive(archive);
  tuner_.archive(archive, in_warmup());
  if (settings_.adapts_trajectories) archive.count("transitions", transitions_, tuner_.transitions() - 1);
  if (transitions_ > 0) earlier_.archive(archive.group("earlier"));
  if (archive.restores()) tuner_.map().to_model(mapped_ = position_);
  if (archive.restores() && moves()) begin_transition();
}

RandomStream Chain::stream(RandomPurpose purpose, int iteration, int transition) const {
  return {settings_.seed, purpose, static_cast<uint32_t>(id_),
          static_cast<uint64_t>(transition) << 32U | static_cast<uint32_t>(iteration)};
}

void Chain::renew_path() {
  const size_t dimension = position_.point.size();
  // A device's map has no softplus. Only a run that was begun elsewhere brings one.
  path_ = home_ && !tuner_.map().has_softplus()
              ? DeviceTrajectory(dimension, settings_.max_depth, *home_, tuner_.map())
              : path_for(settings_, dimension);
}

void Chain::begin_transition() {
  if (tuner_.needs_probe()) return probe_.begin(position_, tuner_.probe_plan());
  if (tuner_.needs_search()) {
    search_.begin(position_, metric(), step_size(), stream(kForStepSizeSearch, iterations_));
  } else {
    RandomStream random = stream(kForTransitions, iterations_, transitions_);
    const double step = tuner_.draw_step_size(random);
    const auto begin = [&](auto& path) {
      if constexpr (requires { path.allow_substeps(true); }) path.allow_substeps(tuner_.cuts_steps());
      if constexpr (requires { path.set_integration_time(0); })
        path.set_integration_time(tuner_.integration_time());
      path.begin(position_, metric(), step, random);
    };
    std::visit(begin, path_);
  }
  map_point();
}

void Chain::end_iteration(Transition transition) {
  transition_ = transition;
  const TriangularMap& map = tuner_.map();
  if (!map.is_identity()) {
    map.to_model(mapped_ = position_);
    transition_.log_density = mapped_.log_density;
    if (settings_.keeps_momentum) map.momentum_to_model(mapped_.point, momentum_);
  }
  if (in_warmup()) {
    if (map.is_identity() && settings_.adaptation == Adaptation::Triangular) mapped_ = position_;
    tuner_.learn_trajectories(iterations_, in_model().point);
    if (tuner_.learn(iterations_, transition, position_) && home_) renew_path();
    if (auto* const kept = std::get_if<DeviceTrajectory>(&path_)) kept->renew_metric();
  }
  ++iterations_;
  begin_transition();
}

}  // namespace stanpede::inference
