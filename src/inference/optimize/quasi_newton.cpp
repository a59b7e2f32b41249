#include "inference/optimize/quasi_newton.hpp"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "inference/hmc/vector_loops.hpp"

namespace stanpede::inference {
namespace {

// A step must gain this share of what the slope promises, and leave no more than that share of the slope.
constexpr double kLeastGain = 1e-4;
constexpr double kMostSlope = 0.9;

// How far a log density may be off: a share of it for rounding, and an amount for a solver's tolerance.
constexpr double kRounding = 64 * DBL_EPSILON;
constexpr double kNoise = 1e-5;

constexpr double kGrowth = 10;
constexpr double kLongestAlpha = 1e20;
constexpr int kMostTrials = 60;

// A search's first trial moves no coordinate by more than this times one plus its size. Far from the mode a
// leap can land where a scale has overflowed, and still gain.
constexpr double kLongestGradientMove = 1;
constexpr double kLongestMove = 10;

// The diagonal of the BFGS update of a rescaled diagonal Hessian (Gilbert and Lemarechal, 1989).
void update_variances(Vector& variances, const Secant& secant) {
  const auto& [step, fall, product] = secant;
  double fall_size = 0;
  double step_size = 0;
  for (size_t k = 0; k < step.size(); ++k) {
    fall_size += fall[k] * fall[k] * variances[k];
    step_size += step[k] * step[k] / variances[k];
  }
  for (size_t k = 0; k < step.size(); ++k) {
    const double share = step[k] * step[k] / variances[k] / step_size;
    const double updated = product / (fall_size / variances[k] * (1 - share) + fall[k] * fall[k]);
    if (std::isfinite(updated) && updated > 0) variances[k] = updated;
  }
}

}  // namespace

void update_covariance(RowMatrix& covariance, const Secant& secant) {
  const auto& [step, fall, product] = secant;
  const size_t size = step.size();
  Vector image = times(covariance, fall);
  for (double& element : image) element /= product;
  const double gain = (1 + dot_product(image, fall)) / product;
  for (size_t k = 0; k < size; ++k) {
    add_multiple(gain * step[k] - image[k], step, covariance[k]);
    add_multiple(-step[k], image, covariance[k]);
  }
}

LineSearch::LineSearch(double log_density, double slope, double first_alpha)
    : start_{0, log_density, slope}, short_(start_), alpha_(first_alpha) {}

LineSearch::Verdict LineSearch::take(double log_density, double slope) {
  if (!has_gained(log_density, slope)) {
    long_ = {alpha_, log_density, slope};
  } else if (slope > kMostSlope * start_.slope) {
    short_ = {alpha_, log_density, slope};
  } else {
    return Verdict::Found;
  }
  alpha_ = std::isinf(long_.alpha) ? kGrowth * alpha_ : between();
  const bool has_room = short_.alpha < alpha_ && alpha_ < std::min(long_.alpha, kLongestAlpha);
  return has_room && ++trials_ < kMostTrials ? Verdict::GoOn : Verdict::Failed;
}

// A gain too small for the values to show is judged by the slopes (Hager and Zhang, 2005). A step that just
// crosses a kink has neither gain nor loss, and still teaches the curvature.
bool LineSearch::has_gained(double log_density, double slope) const {
  const double gain = log_density - start_.log_density;
  const double promised = alpha_ * start_.slope;
  if (gain >= kLeastGain * promised && gain > 0) return true;
  const double rounding = kRounding * std::abs(start_.log_density);
  const double doubt = rounding + (slope >= -kMostSlope * start_.slope ? kNoise : 0);
  return promised <= doubt && gain >= -doubt;
}

// The top of the cubic through both ends, kept away from them.
double LineSearch::between() const {
  const double width = long_.alpha - short_.alpha;
  const double bend = 3 * (long_.log_density - short_.log_density) / width - short_.slope - long_.slope;
  const double root = std::sqrt(bend * bend - short_.slope * long_.slope);
  double share = 1 - (root - bend - long_.slope) / (short_.slope - long_.slope + 2 * root);
  if (!std::isfinite(share)) share = short_.alpha == 0 ? 0 : 0.5;
  return short_.alpha + width * std::clamp(share, 0.1, 0.75);
}

Iterate first_iterate(Position start) {
  const double size = norm(start.gradient);
  return {.position = std::move(start),
          .ending = size == 0 ? Ending::SmallGradient : Ending::None,
          .gradient_norm = size};
}

QuasiNewton::QuasiNewton(const OptimizerSettings& settings, Iterate start, int passes)
    : settings_(settings),
      iterate_(std::move(start)),
      first_variances_(iterate_.position.point.size(), 1.0),
      variances_(first_variances_),
      wanted_passes_(passes) {
  follow_gradient();
  begin_search(settings.init_alpha);
}

void QuasiNewton::restart(Vector variances, int evaluations) {
  first_variances_ = std::move(variances);
  iterate_.ending = Ending::None;
  iterate_.evaluations += evaluations;
  knows_scales_ = true;
  passes_ = 0;
  follow_gradient();
  begin_search(1);
}

void QuasiNewton::follow_gradient() {
  follows_gradient_ = true;
  direction_ = iterate_.position.gradient;
  for (size_t k = 0; k < direction_.size(); ++k) direction_[k] *= first_variances_[k];
}

bool QuasiNewton::advance(const Evaluation& evaluation) {
  ++iterate_.evaluations;
  const LineSearch::Verdict verdict = search_.take(is_finite(evaluation) ? evaluation.log_density : -HUGE_VAL,
                                                   dot_product(direction_, evaluation.gradient));
  if (verdict == LineSearch::Verdict::GoOn) {
    place_trial();
    return false;
  }
  if (verdict == LineSearch::Verdict::Failed) {
    const Position& here = iterate_.position;
    const double promise = knows_scales_ || !follows_gradient_ ? dot_product(direction_, here.gradient) : 0;
    unmet_promise_ = std::max({unmet_promise_, promise, search_.forgone_gain()});
    failed_at_ = here.log_density;
  }
  if (verdict == LineSearch::Verdict::Failed && !follows_gradient_) {
    follow_gradient();
    begin_search(settings_.init_alpha);
    return false;
  }
  ++iterate_.iteration;
  iterate_.first_alpha = first_alpha_;
  has_new_secant_ = false;
  if (verdict == LineSearch::Verdict::Found) {
    accept(evaluation);
  } else {
    iterate_.alpha = iterate_.step_norm = 0;
    iterate_.ending = Ending::LineSearchFailed;
  }
  return true;
}

void QuasiNewton::begin_search(double alpha) {
  const Position& here = iterate_.position;
  const double limit = follows_gradient_ ? kLongestGradientMove : kLongestMove;
  for (size_t k = 0; k < direction_.size(); ++k)
    alpha = std::min(alpha, limit * (1 + std::abs(here.point[k])) / std::abs(direction_[k]));
  search_ = LineSearch(here.log_density, dot_product(direction_, here.gradient), first_alpha_ = alpha);
  place_trial();
}

void QuasiNewton::place_trial() {
  trial_ = iterate_.position.point;
  add_multiple(search_.alpha(), direction_, trial_);
}

void QuasiNewton::accept(const Evaluation& evaluation) {
  Position& here = iterate_.position;
  Secant secant{trial_, here.gradient};
  add_multiple(-1, here.point, secant.step);
  add_multiple(-1, evaluation.gradient, secant.fall);
  secant.product = dot_product(secant.step, secant.fall);

  const double earlier = std::exchange(here.log_density, evaluation.log_density);
  if (here.log_density > failed_at_ + kSlightGain) unmet_promise_ = 0;
  here.point = trial_;
  std::ranges::copy(evaluation.gradient, here.gradient.begin());
  iterate_.alpha = search_.alpha();
  iterate_.step_norm = norm(secant.step);
  iterate_.gradient_norm = norm(here.gradient);

  if (follows_gradient_) secants_.clear();
  if (secant.product > 0 && std::isfinite(secant.product)) learn(std::move(secant));
  choose_direction();
  judge(earlier);
  begin_search(follows_gradient_ ? settings_.init_alpha : 1);
}

void QuasiNewton::learn(Secant secant) {
  const bool is_dense = settings_.algorithm != OptimizerSettings::Algorithm::Lbfgs;
  if (is_dense) {
    if (secants_.empty()) {
      covariance_ = RowMatrix(trial_.size(), trial_.size());
      for (size_t k = 0; k < trial_.size(); ++k) covariance_[k][k] = first_variances_[k];
    }
    // BFGS is slow to widen a covariance, so one that proves too narrow is scaled up as a whole.
    const double ratio = secant.product / dot_product(secant.fall, times(covariance_, secant.fall));
    if (ratio > 1 || secants_.empty()) {
      for (double& element : covariance_.values) element *= ratio;
    }
    update_covariance(covariance_, secant);
  } else {
    if (secants_.empty()) variances_ = first_variances_;
    update_variances(variances_, secant);
  }
  secants_.push_back(std::move(secant));
  if (std::ssize(secants_) > (is_dense ? 1 : std::max(settings_.history_size, 1))) secants_.pop_front();
  has_new_secant_ = true;
}

// The gradient times the estimated covariance; for L-BFGS, by Nocedal's two loops.
void QuasiNewton::choose_direction() {
  const Vector& gradient = iterate_.position.gradient;
  if (secants_.empty()) return follow_gradient();
  direction_ = gradient;
  if (settings_.algorithm != OptimizerSettings::Algorithm::Lbfgs) {
    direction_ = times(covariance_, gradient);
  } else {
    Vector shares(secants_.size());
    for (size_t k = secants_.size(); k-- > 0;) {
      shares[k] = dot_product(secants_[k].step, direction_) / secants_[k].product;
      add_multiple(-shares[k], secants_[k].fall, direction_);
    }
    for (size_t k = 0; k < direction_.size(); ++k) direction_[k] *= variances_[k];
    for (size_t k = 0; k < secants_.size(); ++k)
      add_multiple(shares[k] - dot_product(secants_[k].fall, direction_) / secants_[k].product,
                   secants_[k].step, direction_);
  }
  follows_gradient_ = !(dot_product(direction_, gradient) > 0);  // through rounding
  if (follows_gradient_) follow_gradient();
}

void QuasiNewton::judge(double earlier_log_density) {
  const Ending test = passed_test(earlier_log_density);
  passes_ = test == Ending::None ? 0 : passes_ + 1;
  if (passes_ <= 1) passed_ = test;
  if (passes_ >= wanted_passes_ || iterate_.gradient_norm == 0) {
    iterate_.ending = passed_;
  } else if (iterate_.iteration >= settings_.iterations) {
    iterate_.ending = passes_ > 0 ? passed_ : Ending::OutOfIterations;
  }
}

Ending QuasiNewton::passed_test(double earlier_log_density) const {
  const Position& here = iterate_.position;
  const double change = std::abs(here.log_density - earlier_log_density);
  const double size = std::max(std::abs(here.log_density), 1.0);
  if (change < settings_.tol_obj) return Ending::SmallChange;
  if (iterate_.gradient_norm < settings_.tol_grad || iterate_.gradient_norm == 0)
    return Ending::SmallGradient;
  if (iterate_.step_norm < settings_.tol_param) return Ending::SmallStep;
  if (change < settings_.tol_rel_obj * DBL_EPSILON * std::max(size, std::abs(earlier_log_density)))
    return Ending::SmallRelativeChange;
  if (dot_product(direction_, here.gradient) < settings_.tol_rel_grad * DBL_EPSILON * size)
    return Ending::SmallRelativeGradient;
  return Ending::None;
}

void iterate_together(Evaluator& evaluator, std::span<QuasiNewton* const> climbers) {
  std::vector<QuasiNewton*> searching(climbers.begin(), climbers.end());
  while (!searching.empty()) {
    evaluator.evaluate(
        static_cast<int>(searching.size()),
        [&](int k, std::span<double> point) { std::ranges::copy(searching[k]->point(), point.begin()); },
        [&](int k, const Evaluation& evaluation) {
          if (searching[k]->advance(evaluation)) searching[k] = nullptr;
        });
    std::erase(searching, nullptr);
  }
}

}  // namespace stanpede::inference
