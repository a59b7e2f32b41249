#include "inference/adaptation/conditional_fit.hpp"

#include <algorithm>
#include <cmath>

#include "inference/adaptation/regression.hpp"
#include "inference/hmc/vector_loops.hpp"

namespace stanpede::inference {
namespace {

using Form = Conditional::Form;

constexpr int kConstant = -1;  // in place of a candidate

constexpr size_t kMostScaleParents = 3;
// That are tried with each power of u.
constexpr size_t kMostWeightedParents = 8;

// The t statistic at which a parent is tried as a scale.
constexpr double kSuspected = 3;
// The misfit from which a bend in the mean is looked for.
constexpr double kLeastBend = 0.2;
// Twice the gain in log likelihood for which a scale is kept, and for each predictor that it adds.
constexpr double kScaleEvidence = 12;
constexpr double kPredictorEvidence = 5;
// For which a plain power is taken. It is the less safe beyond the draws, since it never levels off.
constexpr double kPowerEvidence = 25;

// A scale whose logarithm varies less than this shows no saturation.
constexpr double kWideDeviation = 0.15;

constexpr double kFunnelStrictness = 0.003;

constexpr int kMostNewtonSteps = 8;
constexpr double kWorthwhileFall = 0.9;  // of the sum of squares, in one of them

struct Predictor {
  int candidate;
  Form form;
  double coefficient = 0;
};

// All in standardised values.
struct Fit {
  bool saturates = false;
  std::vector<Predictor> exponent;
  std::vector<Predictor> mean;
  double slope_coefficient = 0;
  double squares = HUGE_VAL;

  // At each draw. The weights are one over the scale, with a geometric mean of 1.
  std::vector<Conditional::Shape> shapes;
  Vector weights;
};

class Fitter {
 public:
  Fitter(const Standardised& child, const Vector& slopes, std::span<const Candidate> candidates)
      : child_(child), slopes_(slopes), candidates_(candidates), count_(slopes.size()), ones_(count_, 1.0) {}

  Fit run() const {
    Fit fit{.shapes = std::vector<Conditional::Shape>(count_), .weights = ones_};
    fit.mean.push_back({kConstant, Form::kPlain});
    for (int k = 0; k < std::ssize(candidates_); ++k) fit.mean.push_back({k, Form::kPlain});
    select(fit, fit.mean.size());
    for (size_t parents = 0; parents < kMostScaleParents; ++parents) {
      std::optional<Fit> better = worthwhile(fit, scale_by_slopes(fit));
      if (parents == 0 && (!better || misfit(*better) >= kLeastBend)) {
        std::optional<Fit> bent = worthwhile(fit, scale_by_bend(fit));
        if (bent && (!better || bent->squares < better->squares)) better = std::move(bent);
      }
      if (!better) break;
      fit = std::move(*better);
    }
    return fit;
  }

  Conditional conditional_of(Fit fit) const {
    Conditional conditional{.coordinate = child_.coordinate, .saturates = fit.saturates};
    conditional.constants[Form::kPlain] = child_.mean;
    for (Predictor& predictor : fit.mean) predictor.coefficient *= child_.deviation;
    fit.mean.insert(fit.mean.end(), fit.exponent.begin(), fit.exponent.end());
    std::ranges::sort(fit.mean, {}, [](const Predictor& p) { return std::pair(p.form, p.candidate); });
    for (const auto& [candidate, form, coefficient] : fit.mean) {
      if (candidate == kConstant) {
        conditional.constants[form] += coefficient;
        continue;
      }
      const Standardised& parent = *candidates_[candidate].parent;
      conditional.add(form, {parent.coordinate, coefficient / parent.deviation});
      conditional.constants[form] -= coefficient / parent.deviation * parent.mean;
    }
    return conditional;
  }

 private:
  const Vector& values_of(const Predictor& predictor) const {
    return predictor.candidate == kConstant ? ones_ : candidates_[predictor.candidate].parent->values;
  }

  // One over the variance that the child has, given all other coordinates.
  double precision(const Fit& fit) const {
    double sum = 0;
    for (size_t n = 0; n < count_; ++n) sum += std::pow(slopes_[n] / fit.weights[n], 2);
    return sum * child_.deviation * child_.deviation / static_cast<double>(count_);
  }

  // What is left unexplained, as a share of that variance.
  double misfit(const Fit& fit) const { return fit.squares / static_cast<double>(count_) * precision(fit); }

  // In a funnel's neck, beyond the draws, a small error in the mean is many times the scale.
  double strictness(const Fit& fit) const {
    const bool is_wide = !fit.exponent.empty() &&
                         candidates_[fit.exponent.back().candidate].parent->deviation >= kWideDeviation;
    return is_wide ? kFunnelStrictness : 1;
  }

  bool is_exact(const Fit& fit) const {
    return misfit(fit) < candidates_[fit.exponent.back().candidate].least_term_gain * strictness(fit) / 10;
  }

  double evidence(const Fit& worse, const Fit& better) const {
    return static_cast<double>(count_) * std::log(worse.squares / better.squares);
  }

  void reshape(Fit& fit) const {
    Vector exponents(count_);
    for (const Predictor& predictor : fit.exponent)
      add_multiple(predictor.coefficient, values_of(predictor), exponents);
    double typical = 0;
    for (size_t n = 0; n < count_; ++n) {
      fit.shapes[n] = Conditional::Shape(exponents[n], fit.saturates);
      typical += fit.saturates ? std::log(fit.shapes[n].scale) : -exponents[n];
    }
    typical = std::exp(typical / static_cast<double>(count_));
    for (size_t n = 0; n < count_; ++n) fit.weights[n] = typical / fit.shapes[n].scale;
  }

  // The slope, the mean's predictors, some rows left free, and the child.
  RowMatrix rows_of(const Fit& fit, size_t free = 0) const {
    RowMatrix rows(fit.mean.size() + free + 2, count_);
    for (size_t n = 0; n < count_; ++n) {
      rows[0][n] = slopes_[n] / fit.weights[n];
      rows[rows.rows - 1][n] = child_.values[n] * fit.weights[n];
    }
    for (size_t k = 0; k < fit.mean.size(); ++k) {
      const Vector& values = values_of(fit.mean[k]);
      const Form form = fit.mean[k].form;
      const std::span<double> row = rows[k + 1];
      for (size_t n = 0; n < count_; ++n) row[n] = fit.weights[n] * fit.shapes[n].weights[form] * values[n];
    }
    return rows;
  }

  static Regression regression_on(const RowMatrix& rows, size_t predictors, const Vector& penalties = {}) {
    Regression regression(rows, penalties);
    for (size_t k = 0; k < predictors; ++k) regression.include(k);
    return regression;
  }

  static void take(const Regression& regression, Fit& fit) {
    fit.squares = regression.squares();
    fit.slope_coefficient = regression.coefficient(0);
    for (size_t k = 0; k < fit.mean.size(); ++k) fit.mean[k].coefficient = regression.coefficient(k + 1);
    std::erase_if(fit.mean, [](const Predictor& predictor) {
      return predictor.coefficient == 0 &&
             (predictor.candidate != kConstant || predictor.form != Form::kPlain);
    });
  }

  // Chooses among the mean's predictors, starting from the first few. The very first is the constant.
  void select(Fit& fit, size_t first) const {
    Regression regression = regression_on(rows_of(fit), first + 1);
    const double unit = static_cast<double>(count_) / precision(fit);
    Vector least_gains;
    for (const Predictor& predictor : std::span(fit.mean).subspan(1)) {
      const int parent =
          predictor.candidate != kConstant ? predictor.candidate : fit.exponent.back().candidate;
      least_gains.push_back(unit * candidates_[parent].least_term_gain * strictness(fit));
    }
    regression.select(least_gains);
    take(regression, fit);
  }

  // Offers each power of u, alone and times the likeliest parents. The first scale parent has no term of its
  // own, since that would not shrink with the scale in a funnel's neck.
  void select_with_powers(Fit& fit) const {
    const int scale_parent = fit.exponent.back().candidate;
    std::erase_if(fit.mean, [&](const Predictor& predictor) { return predictor.candidate == scale_parent; });
    const size_t first = fit.mean.size();
    std::vector<int> parents = {kConstant};
    const auto offer = [&](int parent) {
      if (parents.size() <= kMostWeightedParents && parent != scale_parent &&
          std::ranges::count(parents, parent) == 0)
        parents.push_back(parent);
    };
    for (const Predictor& predictor : fit.mean) offer(predictor.candidate);
    for (int k = 0; k < std::ssize(candidates_); ++k) offer(k);
    for (const int parent : parents) {
      for (const Form form : {Form::kPlain, Form::kPower0, Form::kPower1, Form::kPower2}) {
        const auto is_same = [&](const Predictor& p) { return p.candidate == parent && p.form == form; };
        if ((fit.saturates || form != Form::kPower2) && std::ranges::none_of(fit.mean, is_same))
          fit.mean.push_back({parent, form});
      }
    }
    select(fit, first);
  }

  // The child less its mean.
  Vector deviations(const Fit& fit) const {
    Vector result = child_.values;
    for (const Predictor& predictor : fit.mean) {
      const Vector& values = values_of(predictor);
      for (size_t n = 0; n < count_; ++n)
        result[n] -= predictor.coefficient * fit.shapes[n].weights[predictor.form] * values[n];
    }
    return result;
  }

  std::optional<Fit> worthwhile(const Fit& fit, const std::optional<Predictor>& suspect) const {
    if (!suspect) return std::nullopt;
    Fit scaled = with_scale(fit, *suspect);
    const double added = static_cast<double>(scaled.mean.size()) - static_cast<double>(fit.mean.size());
    const bool pays = evidence(fit, scaled) >= kScaleEvidence + (kPredictorEvidence * std::max(added, 0.0)) &&
                      misfit(fit) - misfit(scaled) >= candidates_[suspect->candidate].least_scale_gain;
    return pays ? std::optional(std::move(scaled)) : std::nullopt;
  }

  // Where the data pin a non-centred effect, it is a constant over its scale. That bend can be far wider than
  // the effect's own deviation, which it then hides.
  std::optional<Predictor> scale_by_bend(const Fit& fit) const {
    const double room = misfit(fit);
    if (room < kLeastBend) return std::nullopt;
    Vector residuals = deviations(fit);
    add_multiple(-fit.slope_coefficient, slopes_, residuals);
    double best = kSuspected * norm(residuals) * std::sqrt(2.0);
    std::optional<Predictor> likeliest;
    for (int k = 0; k < std::ssize(candidates_); ++k) {
      const Standardised& parent = *candidates_[k].parent;
      if (room <= candidates_[k].least_scale_gain || parent.deviation > 1) continue;
      double by_square = 0;
      double by_product = 0;  // all that shows where the constant is near 0, and other parents move it
      for (size_t n = 0; n < count_; ++n) {
        by_square += residuals[n] * parent.values[n] * parent.values[n];
        by_product += residuals[n] * parent.values[n] * child_.values[n];
      }
      const double product = std::max(std::abs(by_square), std::sqrt(2.0) * std::abs(by_product));
      if (!(product > best)) continue;
      best = product;
      likeliest = {k, Form::kExponent, parent.deviation};
    }
    return likeliest;
  }

  // The slope over the deviation is the precision. A bounded function of that is regressed on each parent,
  // since in a funnel a few draws would outweigh all others.
  std::optional<Predictor> scale_by_slopes(const Fit& fit) const {
    const double room = misfit(fit);
    if (std::ranges::none_of(candidates_, [&](const Candidate& c) { return room > c.least_scale_gain; }))
      return std::nullopt;
    Vector spread = deviations(fit);
    for (size_t n = 0; n < count_; ++n) spread[n] *= fit.weights[n];
    const auto count = static_cast<double>(count_);
    const double spread_unit = dot_product(spread, spread) / count;
    const double slope_unit = precision(fit) / (child_.deviation * child_.deviation);
    Vector excess(count_);
    for (size_t n = 0; n < count_; ++n) {
      const double steep = std::pow(slopes_[n] / fit.weights[n], 2) / slope_unit;
      const double wide = spread[n] * spread[n] / spread_unit;
      excess[n] = (steep - wide) / (steep + wide + 0.05);
    }
    add_multiple(-dot_product(excess, ones_) / count, ones_, excess);
    double best = kSuspected * norm(excess);
    std::optional<Predictor> likeliest;
    for (int k = 0; k < std::ssize(candidates_); ++k) {
      const double product = dot_product(excess, candidates_[k].parent->values);
      if (!(std::abs(product) > best) || room <= candidates_[k].least_scale_gain ||
          std::ranges::count(fit.exponent, k, &Predictor::candidate) > 0)
        continue;
      best = std::abs(product);
      likeliest = {k, Form::kExponent, product / count / 2};
    }
    return likeliest;
  }

  // The first scale parent is the last of the exponent's predictors.
  Fit with_scale(Fit fit, const Predictor& scale) const {
    fit.exponent.insert(fit.exponent.begin(), scale);
    refine(fit);
    const double deviation = candidates_[scale.candidate].parent->deviation;
    if (fit.exponent.size() > 1 || deviation < kWideDeviation || is_exact(fit)) return fit;

    // A parent is mostly the log of a scale, and then the power shows how far the precision has saturated.
    Fit saturating = fit;
    double& coefficient = saturating.exponent.back().coefficient;
    const double share = std::clamp(std::abs(coefficient) / deviation, 0.05, 0.9);
    coefficient /= share;
    saturating.saturates = true;
    saturating.exponent.insert(saturating.exponent.begin(),
                               {kConstant, Form::kExponent, std::log(share / (1 - share)) / 2});
    std::erase_if(saturating.mean, [](const Predictor& predictor) { return predictor.form != Form::kPlain; });
    refine(saturating);
    return evidence(saturating, fit) > kPowerEvidence ? fit : saturating;
  }

  // Fits the exponent by Gauss and Newton's method. The mean's predictors are chosen anew once it has moved
  // far.
  void refine(Fit& fit) const {
    reshape(fit);
    select_with_powers(fit);
    double when_selected = fit.squares;
    for (int step = 0; step < kMostNewtonSteps; ++step) {
      Fit next = newton_step(fit);
      if (!(next.squares < fit.squares)) break;
      const bool has_settled = next.squares > kWorthwhileFall * fit.squares;
      fit = std::move(next);
      if (fit.squares < when_selected / 2) {
        select_with_powers(fit);
        when_selected = fit.squares;
      }
      if (has_settled || is_exact(fit)) break;
    }
  }

  Fit newton_step(const Fit& fit) const {
    Vector mean_slopes(count_);  // by the exponent
    for (const Predictor& predictor : fit.mean) {
      if (predictor.form == Form::kPlain) continue;
      const Vector& values = values_of(predictor);
      for (size_t n = 0; n < count_; ++n) {
        const auto& weights = fit.shapes[n].weights;
        mean_slopes[n] += predictor.coefficient * values[n] * weights[predictor.form] *
                          (predictor.form - Form::kPower0 - (2 * weights[Form::kPower2]));
      }
    }
    const Vector spread = deviations(fit);
    const size_t first = fit.mean.size() + 1;
    RowMatrix rows = rows_of(fit, fit.exponent.size());
    for (size_t k = 0; k < fit.exponent.size(); ++k) {
      const Vector& values = values_of(fit.exponent[k]);
      double typical = 0;
      for (size_t n = 0; n < count_; ++n) typical += fit.shapes[n].weights[Form::kPower2] * values[n];
      typical /= static_cast<double>(count_);
      for (size_t n = 0; n < count_; ++n) {
        const double by_log_weight = (fit.weights[n] * spread[n]) + (fit.slope_coefficient * rows[0][n]);
        rows[first + k][n] = (fit.weights[n] * mean_slopes[n] * values[n]) -
                             (((fit.shapes[n].weights[Form::kPower2] * values[n]) - typical) * by_log_weight);
      }
    }
    // The draws tell a saturating exponent's offset from its power only weakly, so the step is damped.
    const Vector penalties(fit.exponent.size(), 16 * fit.squares / static_cast<double>(count_));
    const Regression regression = regression_on(rows, rows.rows - 1, penalties);
    Fit next = fit;
    for (size_t k = 0; k < fit.exponent.size(); ++k)
      next.exponent[k].coefficient += std::clamp(regression.coefficient(first + k), -1.0, 1.0);
    reshape(next);
    take(regression_on(rows_of(next), first), next);
    return next;
  }

  const Standardised& child_;
  const Vector& slopes_;
  std::span<const Candidate> candidates_;
  size_t count_;
  Vector ones_;
};

}  // namespace

std::optional<Conditional> fit_conditional(const Standardised& child, const Vector& slopes,
                                           std::span<const Candidate> candidates) {
  if (candidates.empty()) return std::nullopt;
  const Fitter fitter(child, slopes, candidates);
  Conditional conditional = fitter.conditional_of(fitter.run());
  const bool is_sound = std::ranges::all_of(conditional.constants, [](double c) { return std::isfinite(c); });
  if (conditional.terms.empty() || !is_sound) return std::nullopt;
  return conditional;
}

}  // namespace stanpede::inference
