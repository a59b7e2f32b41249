// A compiled gradient, as the algorithms see it.
#pragma once

#include <functional>
#include <memory>

#include "inference/density.hpp"
#include "targets/device.hpp"

namespace stanpede::model {

struct DensityParts {
  int dimension = 0;
  bool on_host = true;
  std::unique_ptr<targets::Executable> gradient;  // gives the log density, then the gradient
  // Gives the host program that evaluates the density with its messages. Any thread may call it.
  std::function<const targets::Executable&(bool checks_terms)> explainer;
  std::function<void(std::string_view)> output;
};

std::unique_ptr<inference::Density> make_density(DensityParts parts);

}  // namespace stanpede::model
