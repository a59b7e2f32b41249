#include "inference/hmc/triangular_map.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "platform/thread_pool.hpp"
#include "support/archive.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// No power of u overflows within this. The map is one to one beyond it too.
constexpr double kMostExponent = 100;

// A product of scales is turned into its logarithm before it leaves this range.
constexpr double kWidestProduct = 1e100;

// A checkpoint has a row for each conditional (coordinate, saturates, ends, constants), and one for each
// term.
constexpr size_t kConditionalWidth = 2 + (2 * Conditional::kForms);
constexpr size_t kSoftplusWidth = 3;  // the conditional's number, knee and direction
constexpr size_t kMostTerms = 1000;

constexpr size_t kConditionalsOfThread = 500;

void for_each_position(std::deque<Position>& positions, size_t conditionals, int threads,
                       const std::function<void(Position&)>& change) {
  threads = static_cast<int>(std::clamp<size_t>(conditionals / kConditionalsOfThread, 1, threads));
  for_each_in_parallel(positions.size(), threads, [&](size_t k) { change(positions[k]); });
}

double plain_mean(const Conditional& conditional, std::span<const double> point) {
  double mean = conditional.constants[Conditional::kPlain];
  for (const Term& term : conditional.terms) mean += term.coefficient * point[term.parent];
  return mean;
}

size_t restored_count(double value, size_t least, size_t limit) {
  if (value >= static_cast<double>(least) && value < static_cast<double>(limit))
    return static_cast<size_t>(value);
  throw InputError("this checkpoint is damaged: its change of coordinates does not fit this run");
}

}  // namespace

Conditional::Shape::Shape(double exponent, bool saturates) {
  const double u = std::exp(std::clamp(exponent, -kMostExponent, kMostExponent));
  const double variance = 1 / ((saturates ? 1 : 0) + (u * u));
  scale = std::sqrt(variance);
  weights = {1, variance, u * variance, u * u * variance};
}

void Conditional::add(Form form, Term term) {
  terms.push_back(term);
  std::fill(ends.begin() + form, ends.end(), terms.size());
}

Conditional::Local Conditional::at(std::span<const double> point) const {
  if (is_linear()) return {{}, plain_mean(*this, point)};
  std::array<double, kForms> sums = constants;
  for (size_t form = 0, k = 0; form < kForms; ++form) {
    for (; k < ends[form]; ++k) sums[form] += terms[k].coefficient * point[terms[k].parent];
  }
  const Shape shape(sums[kExponent], saturates);
  const double first = shape.weights[kPower1] * sums[kPower1];
  const double second = shape.weights[kPower2] * sums[kPower2];
  const double fraction = (shape.weights[kPower0] * sums[kPower0]) + first + second;
  return {shape, sums[kPlain] + fraction, first + (2 * second) - (2 * shape.weights[kPower2] * fraction)};
}

// The log of the scale falls with log u at the rate u^2 / precision, and is a term of the log density.
void Conditional::pass_back(const Local& local, double deviation, double slope, double sign,
                            std::span<double> gradient) const {
  size_t k = 0;
  for (size_t form = 0; form < kExponent; ++form) {
    const double factor = sign * slope * local.weights[form];
    for (; k < ends[form]; ++k) gradient[terms[k].parent] += factor * terms[k].coefficient;
  }
  const double by_exponent =
      sign * ((slope * local.mean_slope) - (local.weights[kPower2] * ((slope * deviation) + 1)));
  for (; k < terms.size(); ++k) gradient[terms[k].parent] += by_exponent * terms[k].coefficient;
}

double Conditional::undo_softplus(double& value, double& slope) const {
  if (!softplus) return 1;
  value = softplus->inverse(value);
  const Softplus::Local local = softplus->at(value);
  slope = local.slope_by_t(slope);
  return local.derivative;
}

TriangularMap::TriangularMap(std::vector<Conditional> conditionals)
    : conditionals_(std::move(conditionals)),
      locals_(conditionals_.size() - std::ranges::count_if(conditionals_, &Conditional::is_linear)),
      softplus_locals_(std::ranges::count_if(conditionals_, [](auto& c) { return c.softplus.has_value(); })) {
}

void TriangularMap::apply(const Vector& point) {
  image_ = point;
  log_determinant_ = 0;
  double product = 1;
  auto local = locals_.begin();
  auto softplus = softplus_locals_.begin();
  const auto stretch = [&](double factor) {
    product *= factor;
    if (product > kWidestProduct || product < 1 / kWidestProduct)
      log_determinant_ += std::log(std::exchange(product, 1));
  };
  for (const Conditional& conditional : conditionals_) {
    double& value = image_[conditional.coordinate];
    if (conditional.is_linear()) {
      value += plain_mean(conditional, image_);
    } else {
      *local = conditional.at(image_);
      value = local->mean + (local->scale * value);
      stretch(local++->scale);
    }
    if (conditional.softplus) {
      *softplus = {value, conditional.softplus->at(value)};
      value = softplus->second.x;
      stretch(std::abs(softplus++->second.derivative));
    }
  }
  if (product != 1) log_determinant_ += std::log(product);
}

Evaluation TriangularMap::pull_back(const Evaluation& evaluation) {
  if (!std::isfinite(evaluation.log_density)) return evaluation;
  gradient_.assign(evaluation.gradient.begin(), evaluation.gradient.end());
  auto local = locals_.rbegin();
  auto softplus = softplus_locals_.rbegin();
  for (const Conditional& conditional : std::views::reverse(conditionals_)) {
    double value = image_[conditional.coordinate];
    double slope = gradient_[conditional.coordinate];
    if (conditional.softplus) {
      value = softplus->first;
      gradient_[conditional.coordinate] = slope = softplus++->second.slope_by_t(slope);
    }
    if (conditional.is_linear()) {
      for (const Term& term : conditional.terms) gradient_[term.parent] += slope * term.coefficient;
      continue;
    }
    conditional.pass_back(*local, value - local->mean, slope, 1, gradient_);
    gradient_[conditional.coordinate] = slope * local++->scale;
  }
  return {evaluation.log_density + log_determinant_, gradient_};
}

void TriangularMap::to_model(Position& position) const {
  for (const Conditional& conditional : conditionals_) {
    const Conditional::Local local = conditional.at(position.point);
    double& value = position.point[conditional.coordinate];
    value = local.mean + (local.scale * value);
    const double slope = position.gradient[conditional.coordinate] /= local.scale;
    conditional.pass_back(local, value - local.mean, slope, -1, position.gradient);
    if (!conditional.is_linear()) position.log_density -= std::log(local.scale);
    if (!conditional.softplus) continue;
    const Softplus::Local softplus = conditional.softplus->at(value);
    value = softplus.x;
    position.gradient[conditional.coordinate] = softplus.slope_by_x(slope);
    position.log_density -= std::log(std::abs(softplus.derivative));
  }
}

void TriangularMap::to_sampler(Position& position) const {
  for (const Conditional& conditional : std::views::reverse(conditionals_)) {
    const Conditional::Local local = conditional.at(position.point);
    double& value = position.point[conditional.coordinate];
    double& slope = position.gradient[conditional.coordinate];
    const double derivative = conditional.undo_softplus(value, slope);
    conditional.pass_back(local, value - local.mean, slope, 1, position.gradient);
    value = (value - local.mean) / local.scale;
    slope *= local.scale;
    if (!conditional.keeps_scale()) position.log_density += std::log(local.scale * std::abs(derivative));
  }
}

void TriangularMap::to_model(std::deque<Position>& positions, int threads) const {
  for_each_position(positions, conditionals_.size(), threads, [&](Position& one) { to_model(one); });
}

void TriangularMap::to_sampler(std::deque<Position>& positions, int threads) const {
  for_each_position(positions, conditionals_.size(), threads, [&](Position& one) { to_sampler(one); });
}

// It changes as a gradient does, but for the determinant's share, which is all that a zero slope passes back.
void TriangularMap::momentum_to_model(const Vector& point, Vector& momentum) const {
  for (const Conditional& conditional : conditionals_) {
    const Conditional::Local local = conditional.at(point);
    const double own = momentum[conditional.coordinate] / local.scale;
    double value = point[conditional.coordinate];
    double no_slope = 0;
    momentum[conditional.coordinate] = own / conditional.undo_softplus(value, no_slope);
    conditional.pass_back(local, value - local.mean, own, -1, momentum);
    conditional.pass_back(local, 0, 0, 1, momentum);
  }
}

void TriangularMap::archive(const Archive& archive, size_t dimension) {
  if (archive.restores() && !archive.has("conditionals")) return;
  Vector heads;
  Vector terms;
  Vector softpluses;
  for (const Conditional& conditional : conditionals_) {
    if (const std::optional<Softplus>& softplus = conditional.softplus) {
      const auto number = static_cast<double>(&conditional - conditionals_.data());
      softpluses.insert(softpluses.end(), {number, softplus->knee, softplus->direction});
    }
    heads.push_back(conditional.coordinate);
    heads.push_back(conditional.saturates ? 1 : 0);
    heads.insert(heads.end(), conditional.ends.begin(), conditional.ends.end());
    heads.insert(heads.end(), conditional.constants.begin(), conditional.constants.end());
    for (const Term& term : conditional.terms)
      terms.insert(terms.end(), {1.0 * term.parent, term.coefficient});
  }
  archive.rows("conditionals", heads, kConditionalWidth, dimension);
  archive.rows("terms", terms, 2, dimension * kMostTerms);
  if (!archive.restores() || archive.has("softpluses"))
    archive.rows("softpluses", softpluses, kSoftplusWidth, dimension);
  if (!archive.restores()) return;

  std::vector<Conditional> conditionals;
  auto term = terms.begin();
  for (auto head = heads.begin(); head != heads.end();) {
    Conditional& conditional = conditionals.emplace_back();
    conditional.coordinate = static_cast<int>(restored_count(*head++, 0, dimension));
    conditional.saturates = *head++ != 0;
    const size_t most = std::min<size_t>((terms.end() - term) / 2, kMostTerms);
    for (uint16_t& end : conditional.ends) {
      end = restored_count(*head++, conditional.terms.size(), most + 1);
      for (; conditional.terms.size() < end; term += 2)
        conditional.terms.push_back({static_cast<int>(restored_count(term[0], 0, dimension)), term[1]});
    }
    for (double& constant : conditional.constants) constant = *head++;
  }
  for (auto row = softpluses.begin(); row != softpluses.end(); row += kSoftplusWidth)
    conditionals[restored_count(row[0], 0, conditionals.size())].softplus = {row[1], row[2] < 0 ? -1.0 : 1.0};
  *this = TriangularMap(std::move(conditionals));
}

double map_work(const TriangularMap& map, const StepWork& step, size_t dimension) {
  double work = 0;
  std::vector<int> levels(dimension);
  for (const Conditional& conditional : map.conditionals()) {
    work += (conditional.is_linear() ? kConditionalWork : kNonlinearWork) +
            (kTermWork * static_cast<double>(conditional.terms.size())) +
            (conditional.softplus ? kSoftplusWork : 0);
    int& level = levels[conditional.coordinate];
    for (const Term& term : conditional.terms) level = std::max(level, levels[term.parent] + 1);
  }
  return step.of_loops(work, std::ranges::max(levels));
}

}  // namespace stanpede::inference
