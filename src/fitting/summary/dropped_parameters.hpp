// R-hat for the parameters that a fit does not write, which its summary cannot see. It compares whole chains
// on the unconstrained scale, by their running means and variances.
#pragma once

#include <span>
#include <vector>

#include "fitting/summary/warnings.hpp"
#include "model/model.hpp"
#include "support/archive.hpp"

namespace stanpede::fitting {

class DroppedParameters {
 public:
  // It does nothing if all are kept, or for fewer than two chains.
  DroppedParameters(const model::Model& model, const model::Keep& keep, int chains);

  // Calls for different chains may overlap.
  void take(int chain, std::span<const double> point);

  std::optional<Warning> warning() const;

  // A checkpoint may lack it. The moments then start from there.
  void archive(const Archive& archive);

 private:
  struct Moments {
    int count = 0;
    std::vector<double> means;
    std::vector<double> squares;  // the sums of squared deviations
  };

  double r_hat(size_t coordinate) const;

  const model::Model& model_;
  std::vector<std::string> names_;
  std::vector<Moments> chains_;
};

}  // namespace stanpede::fitting
