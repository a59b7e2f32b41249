#include "random/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <random>
#include <regex>
#include <sstream>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "support/variant_subject.hpp"

namespace stanpede::random_programs {
namespace {

using testing::Subject;
using testing::Target;
using Verdict = Outcome::Verdict;
using Vector = std::vector<double>;

constexpr double kTolerance = 1e-9;  // of the largest magnitude among the numbers compared, or of 1
constexpr double kSlopeTolerance = 1e-6;
constexpr double kFloat32Tolerance = 3e-4;
constexpr uint64_t kSeedsPerCurvature = 2;  // second derivatives take several times as long to compile

Vector random_vector(int length, std::mt19937_64& engine) {
  Vector values(length);
  for (double& value : values) value = 3 * std::ldexp(static_cast<double>(engine()), -64) - 1.5;
  return values;
}

Vector moved(Vector point, const Vector& direction, double step) {
  for (size_t k = 0; k < point.size(); ++k) point[k] += step * direction[k];
  return point;
}

// The first difference, if there is one.
std::optional<std::string> difference(const Vector& expected, const Vector& actual, double tolerance) {
  if (actual.size() != expected.size())
    return fmt::format("{} values for {}", actual.size(), expected.size());
  double scale = 1;
  for (const double value : expected) scale = std::max(scale, std::abs(value));
  for (size_t k = 0; k < expected.size(); ++k) {
    if (std::isfinite(scale) && std::abs(actual[k] - expected[k]) <= tolerance * scale) continue;
    return fmt::format("element {} is {}, but should be {}", k, actual[k], expected[k]);
  }
  return std::nullopt;
}

Vector joined(Vector front, const Vector& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

bool is_finite(const Vector& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

// At zero or at a tie, these have no derivative, even where the density as a whole has one.
bool has_kinks(const std::string& program) {
  return std::regex_search(program, std::regex(R"(abs\(|max\((?![^,;]* - 1, 1\)))"));
}

class Trial {
 public:
  Trial(const Case& test_case, std::function<void(const std::string&)> enter)
      : case_(test_case), data_(data_for(test_case)), engine_(test_case.seed), enter_(std::move(enter)) {}

  Outcome run(Target target) {
    enter_("reference");
    const Subject reference(case_.program, data_, Target::Reference);
    // Batches of several sizes, since a GPU takes chains in tiles.
    for (int count = std::array{1, 2, 2, 5}[case_.seed % 4]; count > 0; --count) {
      points_.push_back(random_vector(reference.dimension(), engine_));
    }
    expected_ = reference.evaluate_all(points_);
    for (const testing::Evaluation& expected : expected_) {
      if (expected.rejection.find("by chance") != std::string::npos) continue;
      if (!expected.rejection.empty()) return {Verdict::Failed, "rejection", expected.rejection};
      if (!std::isfinite(expected.log_density)) return {Verdict::IllConditioned};
    }
    Outcome outcome = expected_[0].rejection.empty() ? check_slope(reference) : Outcome{};
    if (outcome.verdict == Verdict::Agreed && case_.seed % kSeedsPerCurvature == 0)
      outcome = check_curvatures(reference);
    if (outcome.verdict != Verdict::Agreed || target == Target::Reference) return outcome;
    enter_(name_of(target));
    if (target > Target::Cpu && std::ranges::count(testing::available_targets(), target) == 0) {
      return {Verdict::NoDevice};
    }
    const bool in_pieces = target == Target::Cpu && case_.seed % 3 == 0;
    const Subject subject(case_.program, data_, in_pieces ? Target::Optimised : target);
    outcome = compare(reference, subject, in_pieces);
    if (outcome.verdict != Verdict::Failed) {
      const bool has_variants = case_.seed % kSeedsPerCurvature == 1 && target != Target::Checkpointed;
      return has_variants ? compare_variants(reference, target) : compare_curvatures(reference, subject);
    }
    return is_ill_conditioned(reference) ? Outcome{Verdict::IllConditioned} : outcome;
  }

 private:
  // Along one random direction, in which a fault in any partial derivative shows.
  Outcome check_slope(const Subject& reference) {
    const double plain = reference.plain_log_density(points_[0]);
    if (const auto detail = difference({plain}, {expected_[0].log_density}, kTolerance)) {
      return {Verdict::Failed, "log density", *detail};
    }
    const Vector direction = random_vector(reference.dimension(), engine_);
    const auto density = [&](double step) {
      return reference.plain_log_density(moved(points_[0], direction, step));
    };
    double slope = 0, scale = 1;
    for (size_t k = 0; k < direction.size(); ++k) {
      slope += expected_[0].gradient[k] * direction[k];
      scale += std::abs(expected_[0].gradient[k] * direction[k]);
    }
    // A long step may cross a branch or meet curvature, and a short one loses digits.
    Vector estimates;
    for (const double step : {1e-5, 1e-6, 1e-7}) {
      estimates.push_back((density(step) - density(-step)) / (2 * step));
      const double rounding = 1e-15 * std::abs(expected_[0].log_density) / step;
      if (std::isfinite(slope) && std::abs(estimates.back() - slope) <= kSlopeTolerance * scale + rounding)
        return {};
    }
    const double disagreement =
        std::min(std::abs(estimates[0] - estimates[1]), std::abs(estimates[1] - estimates[2]));
    // Differences that have not settled, as for the sine of a huge number, say nothing about the slope.
    const bool settled = disagreement <= 1e-3 * (1 + std::abs(estimates[1]));
    if (!settled || 10 * disagreement > std::abs(estimates[1] - slope)) {
      return {Verdict::IllConditioned};
    }
    return {Verdict::Failed, "finite differences",
            fmt::format("the slope is {}, but should be {}", slope, estimates[1])};
  }

  // A Hessian times a direction, at a random point, at zero, and where most coordinates are tied.
  Outcome check_curvatures(const Subject& reference) {
    Vector tied = random_vector(reference.dimension(), engine_);
    for (double& value : tied) value = std::round(value) / 2;
    for (const Vector& point : {points_[0], Vector(tied.size()), tied}) {
      const testing::Evaluation plain = reference.evaluate(point);
      if (!plain.rejection.empty() || !std::isfinite(plain.log_density) || !is_finite(plain.gradient))
        continue;
      const Vector direction = random_vector(reference.dimension(), engine_);
      const testing::Evaluation along = reference.evaluate_along(joined(point, direction));
      if (!along.rejection.empty()) return {Verdict::Failed, "rejection along a direction", along.rejection};
      const auto middle = along.gradient.begin() + reference.dimension();
      if (const auto detail = difference(plain.gradient, {middle, along.gradient.end()}, kTolerance);
          detail && !is_unsteady(reference, joined(point, direction), along)) {
        return {Verdict::Failed, "gradient by forward mode", *detail};
      }
      if (point == points_[0] || !has_kinks(case_.program)) {
        if (const auto detail =
                difference_from_slopes(reference, point, direction, {along.gradient.begin(), middle}))
          return {Verdict::Failed, "differences of the gradient", *detail};
      }
      curvatures_.emplace_back(joined(point, direction), along);
    }
    return {};
  }

  // Nothing, too, if the differences do not settle.
  static std::optional<std::string> difference_from_slopes(const Subject& reference, const Vector& point,
                                                           const Vector& direction, const Vector& product) {
    std::vector<Vector> estimates;
    for (const double step : {1e-5, 1e-6, 1e-7}) {
      const Vector above = reference.evaluate(moved(point, direction, step)).gradient;
      const Vector below = reference.evaluate(moved(point, direction, -step)).gradient;
      if (above.empty() || below.empty()) return std::nullopt;
      estimates.push_back(moved(Vector(above.size()), moved(above, below, -1), 0.5 / step));
      if (!difference(estimates.back(), product, kSlopeTolerance)) return std::nullopt;
    }
    if (difference(estimates[1], estimates[0], kSlopeTolerance / 2) &&
        difference(estimates[1], estimates[2], kSlopeTolerance / 2))
      return std::nullopt;
    return difference(estimates[1], product, 2 * kSlopeTolerance);
  }

  Outcome compare_curvatures(const Subject& reference, const Subject& subject) {
    for (const auto& [where, expected] : curvatures_) {
      const testing::Evaluation actual = subject.evaluate_along(where);
      if (!actual.rejection.empty())
        return {Verdict::Failed, "rejection along a direction", actual.rejection};
      const auto detail = difference(expected.gradient, actual.gradient, kTolerance);
      if (detail && !is_unsteady(reference, where, expected))
        return {Verdict::Failed, "second derivatives", *detail};
    }
    return {};
  }

  // The two programs of mixed precision.
  Outcome compare_variants(const Subject& reference, Target target) {
    using compiler::Variant;
    const auto values =
        testing::VariantSubject(case_.program, data_, Variant::Value).evaluate_all(points_, target);
    const auto rough =
        testing::VariantSubject(case_.program, data_, Variant::Float32Gradient).evaluate_all(points_, target);
    for (size_t k = 0; k < points_.size(); ++k) {
      const testing::Evaluation& expected = expected_[k];
      if (values[k].rejection.empty() != expected.rejection.empty())
        return {Verdict::Failed, "rejection of the value"};
      if (!expected.rejection.empty()) continue;
      if (const auto detail = difference({expected.log_density}, {values[k].log_density}, kTolerance))
        return is_ill_conditioned(reference) ? Outcome{Verdict::IllConditioned}
                                             : Outcome{Verdict::Failed, "value", *detail};
      const auto detail = rough_difference(expected, rough[k], kFloat32Tolerance);
      if (detail && suits_float32(reference, k)) return {Verdict::Failed, "float32", *detail};
    }
    return {};
  }

  static std::optional<std::string> rough_difference(const testing::Evaluation& expected,
                                                     const testing::Evaluation& actual, double tolerance) {
    if (!actual.rejection.empty()) return actual.rejection;
    const auto detail = difference({expected.log_density}, {actual.log_density}, tolerance);
    return detail ? detail : difference(expected.gradient, actual.gradient, tolerance);
  }

  // Not if errors the size of its rounding move the reference by a tenth of the tolerance, nor if the results
  // near the end of its range.
  bool suits_float32(const Subject& reference, size_t k) {
    constexpr double kHuge = 1e18;
    const testing::Evaluation& expected = expected_[k];
    if (std::ranges::any_of(joined({expected.log_density}, expected.gradient),
                            [](double x) { return std::abs(x) > kHuge; }))
      return false;
    const Vector direction = random_vector(reference.dimension(), engine_);
    return std::ranges::none_of(std::array{-3e-7, 3e-7}, [&](double step) {
      return rough_difference(expected, reference.evaluate(moved(points_[k], direction, step)),
                              kFloat32Tolerance / 10)
          .has_value();
    });
  }

  // As `is_ill_conditioned`, for a point followed by a direction. A kink counts.
  bool is_unsteady(const Subject& reference, const Vector& where, const testing::Evaluation& expected) {
    const Vector nearby = moved(where, random_vector(static_cast<int>(where.size()), engine_), 1e-15);
    return difference(expected.gradient, reference.evaluate_along(nearby).gradient, kTolerance / 10)
        .has_value();
  }

  Outcome compare(const Subject& reference, const Subject& subject, bool in_pieces) const {
    const std::vector<testing::Evaluation> actual =
        in_pieces ? subject.evaluate_in_pieces(points_, 3) : subject.evaluate_all(points_);
    for (size_t k = 0; k < actual.size(); ++k) {
      if (actual[k].rejection.empty() != expected_[k].rejection.empty()) {
        return {Verdict::Failed, "rejection",
                actual[k].rejection.empty() ? "there is none" : actual[k].rejection};
      }
      if (!actual[k].rejection.empty()) continue;
      if (const auto detail = difference({expected_[k].log_density}, {actual[k].log_density}, kTolerance)) {
        return {Verdict::Failed, "log density", *detail};
      }
      if (const auto detail = difference(expected_[k].gradient, actual[k].gradient, kTolerance)) {
        return {Verdict::Failed, "gradient", *detail};
      }
    }
    if (reference.columns().size() == reference.dimension()) return {};
    const auto detail = difference(reference.outputs(points_[0]), subject.outputs(points_[0]), kTolerance);
    return detail ? Outcome{Verdict::Failed, "outputs", *detail} : Outcome{};
  }

  // Whether errors the size of rounding are enough to move the reference by a tenth of the tolerance.
  bool is_ill_conditioned(const Subject& reference) {
    for (size_t k = 0; k < points_.size(); ++k) {
      if (!expected_[k].rejection.empty()) continue;
      const Vector nearby = moved(points_[k], random_vector(reference.dimension(), engine_), 1e-15);
      const testing::Evaluation there = reference.evaluate(nearby);
      if (difference({expected_[k].log_density}, {there.log_density}, kTolerance / 10) ||
          difference(expected_[k].gradient, there.gradient, kTolerance / 10) ||
          difference(reference.outputs(points_[k]), reference.outputs(nearby), kTolerance / 10)) {
        return true;
      }
    }
    return false;
  }

  const Case& case_;
  std::string data_;
  std::mt19937_64 engine_;
  std::function<void(const std::string&)> enter_;
  std::vector<Vector> points_;
  std::vector<testing::Evaluation> expected_;
  std::vector<std::pair<Vector, testing::Evaluation>> curvatures_;  // at a point followed by a direction
};

}  // namespace

Outcome run_trial(const Case& test_case, Target target,
                  const std::function<void(const std::string&)>& enter) try {
  return Trial(test_case, enter).run(target);
} catch (const std::exception& error) {
  std::string words = error.what();
  words.resize(std::min(words.find('\n'), words.size()));
  std::erase_if(words, [](char c) { return c >= '0' && c <= '9'; });
  return {Verdict::Failed, words, error.what()};
}

}  // namespace stanpede::random_programs
