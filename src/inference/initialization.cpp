#include "inference/initialization.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

constexpr int kMostTries = 100;

// Below this, rounding swamps the changes in energy that a sampler goes by, and a chain may never move. Such
// a start is taken only if the first few tries give no other.
constexpr double kLeastLogDensity = -1e12;
constexpr int kMostTriesForRounding = 20;

class Search {
 public:
  Search(const Density& density, const InitialValues& values)
      : density_(density), values_(values), batch_(density.open(1)), position_(density.dimension()) {}

  Position find(uint64_t seed, int chain, int index) {
    Vector point(position_.point.size());
    if (point.empty()) return position_;
    int tries = 0;
    std::optional<Position> first;
    for (; tries < (first ? kMostTriesForRounding : kMostTries); ++tries) {
      RandomStream random(seed, kForInitialPoints, chain, tries);
      for (double& value : point) value = values_.radius * (2 * random.uniform() - 1);
      if (!values_.overwrites.empty()) values_.overwrites[index % values_.overwrites.size()](point);
      if (tries > 0 && point == position_.point) break;  // nothing is left to chance
      if (!evaluate(point)) continue;
      if (position_.log_density > kLeastLogDensity) return position_;
      if (!first) first = position_;
    }
    if (first) return *first;
    if (const std::string advice = density_.blame_data(position_.point); !advice.empty())
      throw InputError(
          fmt::format("there is no point to start from with this data: {}\n{}", explain(), advice));
    if (tries == 1) throw InputError("sampling cannot start from the initial values: " + explain());
    throw InputError(
        fmt::format("chain {} found no point to start from in {} tries. At the last one: {}\n"
                    "Check that each parameter's declared bounds match where the model allows it, or choose "
                    "initial values.",
                    chain, tries, explain()));
  }

 private:
  bool evaluate(const Vector& point) {
    position_.point = point;
    std::copy(point.begin(), point.end(), batch_->point(0).begin());
    batch_->evaluate(1);
    position_.log_density = batch_->log_density(0);
    const std::span<const double> gradient = batch_->gradient(0);
    position_.gradient.assign(gradient.begin(), gradient.end());
    return std::isfinite(position_.log_density) && first_bad_coordinate() == std::ssize(point);
  }

  int first_bad_coordinate() const {
    const Vector& gradient = position_.gradient;
    const auto bad =
        std::find_if(gradient.begin(), gradient.end(), [](double x) { return !std::isfinite(x); });
    return static_cast<int>(bad - gradient.begin());
  }

  std::string explain() const {
    if (batch_->rejected(0)) return "the program rejects it.\n" + density_.explain_rejection(position_.point);
    if (const double density = position_.log_density; !std::isfinite(density)) {
      const std::string cause = density_.explain_non_finite(position_.point);
      const char* value = std::isnan(density) ? "not a number"
                          : density < 0       ? "-inf, so the model gives it no probability"
                                              : "inf";
      return fmt::format("the log density is {}.{}{}", value, cause.empty() ? "" : "\n", cause);
    }
    const int coordinate = first_bad_coordinate();
    const double slope = position_.gradient[coordinate];
    const std::string name = values_.name_coordinate ? values_.name_coordinate(coordinate) : "";
    return fmt::format("the gradient is {} for unconstrained coordinate {}{}.",
                       std::isnan(slope) ? "not a number" : "infinite", coordinate + 1,
                       name.empty() ? "" : ", which belongs to " + name);
  }

  const Density& density_;
  const InitialValues& values_;
  std::unique_ptr<DensityBatch> batch_;
  Position position_;  // the last that was evaluated
};

}  // namespace

std::vector<Position> find_initial_positions(const Density& density, const InitialValues& values,
                                             uint64_t seed, int chains, int first_id) {
  Search search(density, values);
  std::vector<Position> positions;
  for (int index = 0; index < chains; ++index)
    positions.push_back(search.find(seed, first_id + index, index));
  return positions;
}

}  // namespace stanpede::inference
