#pragma once

#include <gmock/gmock.h>

#include "io/data_file.hpp"
#include "model/model.hpp"
#include "support/errors.hpp"
#include "syntax/load.hpp"

namespace stanpede {

// It compiles a density only when one is asked for.
inline model::Model model_of(const std::string& stan, const std::string& device = "cpu",
                             std::function<void(std::string_view)> output = {}) {
  std::vector<std::string> notes;
  model::ModelOptions options{.device = device, .output = std::move(output)};
  options.density.reset();
  return {syntax::load_program({"test.stan", stan}, notes), io::DataFile(), options};
}

inline std::vector<double> parameters_at(const model::Model& model, std::span<const double> point) {
  using model::Variable;
  const model::Keep keep = [](const Variable& each) { return each.block == Variable::Block::Parameters; };
  std::vector<double> columns(model.columns(keep).size());
  EXPECT_EQ(model.open_outputs(keep)->write(point, 0, 1, 0, columns), "");
  return columns;
}

inline auto fails_with(const std::string& text) {
  return ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(text));
}

inline auto near(const std::vector<double>& values, double tolerance) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), values);
}

}  // namespace stanpede
