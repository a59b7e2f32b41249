// Runs the float32 gradient of Stan text, or its log density alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "io/data_file.hpp"
#include "support/harness.hpp"

namespace stanpede::testing {

class VariantSubject {
 public:
  using Points = std::vector<std::vector<double>>;

  VariantSubject(const std::string& stan, const std::string& json, compiler::Variant variant);

  int dimension() const { return dimension_; }
  // In buffer form.
  ir::Program program(const targets::Target& target = {}) const;

  // A rejection has no message. Target::OptimisedForGpu demotes all that it can, as for a device without
  // float64.
  std::vector<Evaluation> evaluate_all(const Points& points, Target target) const;
  std::vector<Evaluation> evaluate_all(const Points& points, targets::Device& device) const;

 private:
  compiler::Variant variant_;
  compiler::Compiler compiler_{{}};
  std::optional<compiler::Pipeline> density_;
  int dimension_ = 0;
};

}  // namespace stanpede::testing
