// Programs that combine many constructs. Compiled code must agree with the program as lowered, and the
// gradient with finite differences.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "platform/files.hpp"
#include "support/harness.hpp"

namespace stanpede::testing {
namespace {

Subject sample(const std::string& name, Target target) {
  return {read_text_file("samples/" + name + ".stan"), read_text_file("samples/" + name + ".json"), target};
}

void expect_near(const std::vector<double>& got, const std::vector<double>& wanted, double tolerance) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t k = 0; k < got.size(); ++k) {
    if (std::isnan(got[k]) && std::isnan(wanted[k])) continue;
    EXPECT_NEAR(got[k], wanted[k], tolerance * std::max(1.0, std::fabs(wanted[k]))) << k;
  }
}

class Sample : public ::testing::TestWithParam<const char*> {};

TEST_P(Sample, IsTheSameCompiled) {
  const Subject reference = sample(GetParam(), Target::Reference);
  const Subject compiled = sample(GetParam(), Target::Cpu);
  std::vector<double> point(reference.dimension());
  for (size_t k = 0; k < point.size(); ++k) point[k] = 0.8 * std::sin(1.0 + 2.3 * k * k);

  const Evaluation wanted = reference.evaluate(point);
  const Evaluation got = compiled.evaluate(point);
  ASSERT_TRUE(std::isfinite(wanted.log_density)) << wanted.rejection;
  expect_near({got.log_density}, {wanted.log_density}, 1e-10);
  expect_near(got.gradient, wanted.gradient, 1e-9);
  expect_near(got.gradient, reference.finite_differences(point), 1e-5);
  expect_near(compiled.outputs(point), reference.outputs(point), 1e-10);
}

INSTANTIATE_TEST_SUITE_P(, Sample,
                         ::testing::Values("empty_containers", "filters", "nested_containers",
                                           "operator_corners", "running_jacobians", "series_and_thresholds",
                                           "sizes_from_parameters", "truncation_mixed", "unbalanced_panel"),
                         [](const auto& info) { return info.param; });

TEST(Operators, FollowStansPrecedenceAndPromotion) {
  const Subject subject = sample("operator_corners", Target::Reference);
  const std::vector<double> row = subject.outputs({0, 0, 0, 1, 0, 0, 1, 0});
  const auto first = row.begin() + (std::ranges::find(subject.columns(), "r.1") - subject.columns().begin());
  EXPECT_EQ(std::vector(first, first + 17),
            (std::vector<double>{-4, 0.5, 256, -3, -1, 3, -3.5, -3.5, -3.5, 1, 1, -1, 1, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace stanpede::testing
