#include "inference/approximate/advi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>

#include "inference/hmc/vector_loops.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::inference {
namespace {

constexpr std::array kEtas = {100.0, 10.0, 1.0, 0.1, 0.01};
constexpr double kMemory = 0.9;  // of the running mean of squared gradients
constexpr int kRetries = 10;     // for each draw of a gradient

constexpr double kDivergingChange = 0.5;
constexpr int kSettlingChecks = 10;  // before which large changes mean nothing
constexpr double kWorryingFall = 0.05;

// What ADVI moves: the mean, and then either the logs of the deviations or the rows of a lower triangle.
class Family {
 public:
  Family(std::span<const double> mean, bool full_rank)
      : full_rank_(full_rank), rows_(1 + (full_rank ? mean.size() : 1), mean.size()) {
    std::ranges::copy(mean, rows_[0].begin());
    for (size_t k = 0; full_rank && k < mean.size(); ++k) rows_[1 + k][k] = 1;
  }

  Vector& values() { return rows_.values; }
  RowMatrix zeros() const { return {rows_.rows, rows_.columns}; }

  // It refers to this family.
  Gaussian gaussian() const {
    Gaussian gaussian{{rows_[0].begin(), rows_[0].end()}};
    for (size_t k = 0; k < rows_.columns; ++k)
      gaussian.log_determinant += full_rank_ ? std::log(std::abs(rows_[1 + k][k])) : rows_[1][k];
    gaussian.scale = [this](std::span<double> z) { scale(z); };
    return gaussian;
  }

  void scale(std::span<double> z) const {
    for (size_t k = z.size(); k-- > 0;)
      z[k] = full_rank_ ? dot_product(rows_[1 + k].first(k + 1), z) : z[k] * std::exp(rows_[1][k]);
  }

  // Adds the ELBO's gradient, as one draw estimates it.
  void add_gradient(RowMatrix& sum, const Vector& z, const Vector& slopes) const {
    add_multiple(1, slopes, sum[0]);
    for (size_t k = 0; k < z.size(); ++k) {
      if (full_rank_) {
        add_multiple(slopes[k], z, sum[1 + k].first(k + 1));
        sum[1 + k][k] += 1 / rows_[1 + k][k];
      } else {
        sum[1][k] += slopes[k] * z[k] * std::exp(rows_[1][k]) + 1;
      }
    }
  }

 private:
  bool full_rank_;
  RowMatrix rows_;
};

// Stochastic gradient ascent from the start, at one step size.
class Ascent {
 public:
  Ascent(Evaluator& evaluator, const AdviSettings& settings, std::span<const double> start, Sample& sample)
      : evaluator_(evaluator),
        settings_(settings),
        sample_(sample),
        family_(start, settings.full_rank),
        squares_(family_.values().size()),
        recent_mean_(squares_.size()) {}

  // The steps scatter the iterates around the optimum, so the mean of the latest is usually nearer than the
  // last. The same draws judge both.
  Gaussian result() {
    const Sample draws = sample_;
    const double of_last = elbo();
    sample_ = draws;
    std::swap(family_.values(), recent_mean_);
    if (elbo() <= of_last) std::swap(family_.values(), recent_mean_);
    Gaussian gaussian = family_.gaussian();
    gaussian.scale = [family = family_](std::span<double> z) { family.scale(z); };
    return gaussian;
  }

  // If too many draws are of no use, this takes the gradient as zero and gives false.
  bool step(double eta) {
    const std::optional<Vector> gradient = estimate_gradient();
    const double memory = ++steps_ == 1 ? 0 : kMemory;
    const double rate = eta / std::sqrt(steps_);
    const int recent = (steps_ - 1) % settings_.eval_elbo + 1;
    Vector& values = family_.values();
    for (size_t k = 0; k < values.size(); ++k) {
      const double slope = gradient ? (*gradient)[k] / settings_.grad_samples : 0;
      squares_[k] = memory * squares_[k] + (1 - memory) * slope * slope;
      values[k] += rate * slope / (1 + std::sqrt(squares_[k]));
      recent_mean_[k] += (values[k] - recent_mean_[k]) / recent;
    }
    return gradient.has_value();
  }

  // Draws without a finite log density are made again. If they are as many as are wanted, this gives -inf.
  double elbo() {
    const Gaussian approximation = family_.gaussian();
    const int wanted = settings_.elbo_samples;
    double sum = 0;
    for (int missing = wanted, failures = 0; missing > 0;) {
      const Sample draws = take_draws(missing);
      const Vector values = log_densities(evaluator_, approximation, draws, missing).target;
      for (size_t k = 0; k < values.size(); ++k) {
        if (std::isfinite(values[k])) {
          sum += values[k];
          --missing;
        } else if (++failures >= wanted) {
          failed_draw_ = draws.stream(static_cast<int64_t>(k));
          return -HUGE_VAL;
        }
      }
    }
    const double elbo = sum / wanted - approximation.log_density_at_mean() + evaluator_.dimension() / 2.0;
    return std::isfinite(elbo) ? elbo : -HUGE_VAL;
  }

  [[noreturn]] void fail(std::string_view when) const {
    Vector point(evaluator_.dimension());
    family_.gaussian().draw(failed_draw_, point);
    const std::string reason = evaluator_.density().explain_non_finite(point);
    throw InputError(
        fmt::format("ADVI failed {}: the log density or its gradient is not finite at too many draws\n{}"
                    "Check that each parameter's declared bounds match where the model allows it.",
                    when, reason.empty() ? "" : reason + "\n"));
  }

 private:
  Sample take_draws(int count) {
    const Sample draws = sample_;
    sample_.first += count;
    return draws;
  }

  // The sum over the draws, in their order.
  std::optional<Vector> estimate_gradient() {
    const Gaussian approximation = family_.gaussian();
    RowMatrix sum = family_.zeros();
    int64_t failures = 0;
    for (int missing = settings_.grad_samples; missing > 0;) {
      const Sample draws = take_draws(missing);
      std::vector<Vector> noises(missing);
      std::vector<std::optional<Vector>> slopes(missing);
      evaluator_.evaluate(
          missing,
          [&](int k, std::span<double> point) { approximation.draw(draws.stream(k), point, &noises[k]); },
          [&](int k, const Evaluation& at) {
            if (is_finite(at)) slopes[k].emplace(at.gradient.begin(), at.gradient.end());
          });
      for (size_t k = 0; k < slopes.size(); ++k) {
        if (slopes[k]) {
          family_.add_gradient(sum, noises[k], *slopes[k]);
          --missing;
        } else if (++failures >= int64_t{kRetries} * settings_.grad_samples) {
          failed_draw_ = draws.stream(static_cast<int64_t>(k));
          return std::nullopt;
        }
      }
    }
    return std::move(sum.values);
  }

  Evaluator& evaluator_;
  const AdviSettings& settings_;
  Sample& sample_;
  Family family_;
  Vector squares_;
  Vector recent_mean_;  // of the values, over the steps that lead up to one check of the ELBO
  int steps_ = 0;
  RandomStream failed_draw_;
};

class Run {
 public:
  Run(Evaluator& evaluator, const AdviSettings& settings, std::span<const double> start, Sample sample,
      const AdviWatcher& watch)
      : evaluator_(evaluator), settings_(settings), start_(start), sample_(sample), watch_(watch) {
    sample_.first = kFirstSearchDraw;
  }

  // A step size that did well in its short trial may yet diverge. Then the next smaller one takes over.
  Advi fit() {
    for (double eta = settings_.adapt ? adapt_eta() : settings_.eta; !result_.stopped;) {
      Ascent ascent = begin();
      if (ascend(ascent, eta)) break;
      if (!settings_.adapt || eta == kEtas.back())
        ascent.fail(fmt::format("in iteration {}", result_.iterations));
      if (watch_.tried_eta) watch_.tried_eta(eta, -HUGE_VAL);
      eta = *(std::ranges::find(kEtas, eta) + 1);
    }
    if (settings_.adapt && watch_.chose_eta && !result_.stopped) watch_.chose_eta(result_.eta);
    return std::move(result_);
  }

 private:
  // False if it diverges.
  bool ascend(Ascent& ascent, double eta) {
    result_ = {.eta = eta};
    changes_.clear();
    const Stopwatch watch;
    while (result_.iterations < settings_.iterations && !result_.converged) {
      if (!goes_on()) return true;
      ++result_.iterations;
      if (!ascent.step(eta)) return false;
      if (result_.iterations % settings_.eval_elbo == 0 && !check(ascent.elbo(), watch.seconds()))
        return false;
    }
    result_.approximation = ascent.result();
    return true;
  }

  Ascent begin() { return {evaluator_, settings_, start_, sample_}; }

  bool goes_on() {
    result_.stopped = result_.stopped || (watch_.keep_going && !watch_.keep_going());
    return !result_.stopped;
  }

  // Goes down the list until a step size does worse than the one before it, if that one gained at all.
  double adapt_eta() {
    Ascent unmoved = begin();
    const double initial = unmoved.elbo();
    if (std::isinf(initial)) unmoved.fail("at its start");
    double best_eta = 0;
    double best = -HUGE_VAL;
    for (const double eta : kEtas) {
      Ascent ascent = begin();
      for (int k = 0; k < settings_.adapt_iterations && goes_on(); ++k) ascent.step(eta);
      if (result_.stopped) return eta;
      const double elbo = ascent.elbo();
      if (watch_.tried_eta) watch_.tried_eta(eta, elbo);
      if (elbo < best && best > initial) return best_eta;
      best = elbo;
      best_eta = eta;
    }
    if (best > initial) return best_eta;
    throw InputError(
        "ADVI found no step size that improves on its start\n"
        "Give one, or rescale the parameters to be near 1, or choose other initial values.");
  }

  bool check(double elbo, double seconds) {
    if (std::isinf(elbo)) return false;
    std::vector<ElboCheck>& checks = result_.checks;
    const auto change_from = [&](double other) { return std::abs((other - elbo) / elbo); };
    changes_.push_back(change_from(checks.empty() ? 0 : checks.back().elbo));
    if (std::ssize(changes_) > std::max(settings_.iterations / settings_.eval_elbo / 10, 2))
      changes_.pop_front();
    Vector sorted(changes_.begin(), changes_.end());
    std::ranges::sort(sorted);
    const double mean =
        std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(sorted.size());
    const double median = sorted[sorted.size() / 2];
    const bool may_diverge =
        std::ssize(checks) >= kSettlingChecks && std::max(mean, median) > kDivergingChange;
    checks.push_back({result_.iterations, seconds, elbo, mean, median, mean < settings_.tol_rel_obj,
                      median < settings_.tol_rel_obj, may_diverge});
    if (watch_.checked) watch_.checked(checks.back());
    result_.converged = std::min(mean, median) < settings_.tol_rel_obj;
    result_.fell_back =
        result_.converged && change_from(std::ranges::max(checks, {}, &ElboCheck::elbo).elbo) > kWorryingFall;
    return true;
  }

  Evaluator& evaluator_;
  const AdviSettings& settings_;
  std::span<const double> start_;
  Sample sample_;
  const AdviWatcher& watch_;
  std::deque<double> changes_;
  Advi result_;
};

}  // namespace

Advi fit_advi(Evaluator& evaluator, const AdviSettings& settings, std::span<const double> start,
              Sample sample, const AdviWatcher& watch) {
  return Run(evaluator, settings, start, sample, watch).fit();
}

}  // namespace stanpede::inference
