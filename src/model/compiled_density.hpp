// A compiled gradient, as the algorithms see it.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "compiler/variant.hpp"
#include "density/density.hpp"
#include "targets/device.hpp"

namespace stanpede::model {

// The host program that evaluates the density with its messages.
struct Explainer {
  std::unique_ptr<targets::Executable> code;
  std::set<ir::SitePtr> data_checks;  // those whose outcome no parameter affects
  std::string nan_in_data;            // the first, if there is one
};

struct DensityParts {
  int dimension = 0;
  bool on_host = true;
  std::shared_ptr<targets::Executable> gradient;                 // gives the log density, then the gradient
  std::function<const Explainer&(bool checks_terms)> explainer;  // any thread may call it
  std::function<void(std::string_view)> output;
  bool is_directional = false;
  compiler::Variant variant = compiler::Variant::Gradient;
  // The program of tied_eigenvalues.hpp, if the density may need it. Any thread may call it.
  std::function<const targets::Executable&()> splitting_ties;
};

std::unique_ptr<Density> make_density(DensityParts parts);

}  // namespace stanpede::model
