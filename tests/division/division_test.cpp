// A density that is divided by rows, among devices or into slices that are streamed, must add up to the
// whole.
#include <gmock/gmock.h>

#include <cmath>

#include "random/generator.hpp"
#include "support/errors.hpp"
#include "support/harness.hpp"

namespace stanpede::random_programs {
namespace {

using testing::Evaluation;
using testing::Subject;
using testing::Target;

constexpr int kRows = 3000;

// Its rows merge, often to so few that no loop is left. One group keeps the means few.
Case summing_case(uint64_t seed) {
  Case test_case = generate(seed, "summing");
  test_case.sizes = {kRows, seed % 2 == 0 ? 1 : 7, 1 + static_cast<int>(seed % 3), 2};
  return test_case;
}

void expect_same_density(const Subject& whole, const Subject& divided) {
  std::vector<double> point(whole.dimension());
  for (size_t k = 0; k < point.size(); ++k) point[k] = std::sin(1.0 + static_cast<double>(k));
  const Evaluation wanted = whole.evaluate(point), got = divided.evaluate(point);
  ASSERT_EQ(got.rejection.empty(), wanted.rejection.empty());
  if (!wanted.rejection.empty()) return;
  const double allowed = 1e-11 * (kRows + std::abs(wanted.log_density));
  EXPECT_NEAR(got.log_density, wanted.log_density, allowed);
  EXPECT_THAT(got.gradient, ::testing::Pointwise(::testing::DoubleNear(allowed), wanted.gradient));
}

TEST(DividedRows, AddUpOverDevices) {
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    const Case test_case = summing_case(seed);
    SCOPED_TRACE(test_case.program);
    const std::string data = data_for(test_case);
    const model::ModelOptions split{.device = seed % 3 == 0 ? "cpu,cpu,cpu" : "cpu,cpu",
                                    .split = model::Split::Rows};
    expect_same_density(Subject(test_case.program, data, Target::Cpu),
                        Subject(test_case.program, data, split));
  }
}

// The added sum does not merge, and its 960 KB of data are more than the device may take.
TEST(DividedRows, AddUpWhenStreamed) {
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    Case test_case = summing_case(seed);
    test_case.program.insert(test_case.program.rfind('}'),
                             "sin(linspaced_vector(120000, 1, 120000)) ~ student_t(3, a, s);\n");
    SCOPED_TRACE(test_case.program);
    const std::string data = data_for(test_case);
    const Subject whole(test_case.program, data, Target::Cpu);
    for (const Target target : testing::available_targets()) {
      if (target <= Target::Cpu) continue;
      const model::ModelOptions small{.device = name_of(target), .device_memory = 900 << 10};
      expect_same_density(whole, Subject(test_case.program, data, small));
    }
  }
}

}  // namespace
}  // namespace stanpede::random_programs
