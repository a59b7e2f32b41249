// The checks of constrained types, which no expression can call.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/harness.hpp"

namespace stanpede {
namespace {

struct Case {
  const char* type;
  const char* value;
  const char* complaint;  // part of the message; null if the value is valid
};

constexpr Case kCases[] = {
    {"simplex[2]", "[0, 1]'", nullptr},
    {"simplex[2]", "[0.3, 0.7 + 5e-9]'", nullptr},
    {"simplex[2]", "[0.3, 0.7 + 2e-8]'", "not a valid simplex: its sum is"},
    {"simplex[2]", "[-0.5, 1.5]'", "element 1 is -0.5"},
    {"array[2] simplex[2]", "{[0.5, 0.5]', [0.5, not_a_number()]'}", "not a valid simplex"},
    {"unit_vector[2]", "[0.6, -0.8]'", nullptr},
    {"unit_vector[2]", "[1, 1]'", "its squares sum to 2"},
    {"sum_to_zero_vector[2]", "[-1, 1]'", nullptr},
    {"sum_to_zero_vector[2]", "[1, 2]'", "its sum is 3"},
    {"sum_to_zero_matrix[2, 2]", "[[1, -1], [-1, 1]]", nullptr},
    {"sum_to_zero_matrix[2, 2]", "[[1, -1], [-1, 2]]", "does not sum to zero"},
    {"ordered[2]", "[-1, 1]'", nullptr},
    {"ordered[2]", "[1, 1]'", "element 2 is 1"},
    {"positive_ordered[2]", "[0, 1]'", nullptr},
    {"positive_ordered[2]", "[-1, 1]'", "element 1 is -1"},
    {"row_stochastic_matrix[2, 2]", "[[0.2, 0.8], [1, 0]]", nullptr},
    {"row_stochastic_matrix[2, 2]", "[[0.2, 0.8], [1, 1]]", "row 2 sums to 2"},
    {"column_stochastic_matrix[2, 2]", "[[0.2, 1], [0.8, 0]]", nullptr},
    {"column_stochastic_matrix[2, 2]", "[[0.2, 2], [0.8, -1]]", "column 2 holds -1"},
    {"cov_matrix[2]", "[[2, 1], [1, 2]]", nullptr},
    {"cov_matrix[2]", "[[2, 1], [0, 2]]", "not symmetric"},
    {"cov_matrix[2]", "[[1, 2], [2, 1]]", "not positive definite"},
    {"cov_matrix[20]", "add_diag(rep_matrix(1, 20, 20), 0.1)", nullptr},
    {"cov_matrix[20]", "add_diag(rep_matrix(1, 20, 20), -0.1)", "not positive definite"},
    {"corr_matrix[2]", "[[1, 0.5], [0.5, 1]]", nullptr},
    {"corr_matrix[2]", "[[1, 0.5], [0.5, 2]]", "element [2, 2] is 2"},
    {"corr_matrix[2]", "[[1, 1], [1, 1]]", "not positive definite"},
    {"cholesky_factor_cov[3, 2]", "[[1, 0], [2, 3], [4, -5]]", nullptr},
    {"cholesky_factor_cov[2]", "[[1, 1], [2, 3]]", "not lower triangular"},
    {"cholesky_factor_cov[2]", "[[1, 0], [2, -3]]", "element [2, 2] is -3"},
    {"cholesky_factor_corr[2]", "[[1, 0], [0.6, 0.8]]", nullptr},
    {"cholesky_factor_corr[2]", "[[1, 0], [1, 1]]", "the squares of row 2 sum to 2"},
};

TEST(Constraints, TransformedParametersAreValidated) {
  for (const auto& [type, value, complaint] : kCases) {
    const std::string program = fmt::format("transformed parameters {{ {} x = {}; }}", type, value);
    const std::string rejection =
        testing::Subject(program, "", testing::Target::Reference).evaluate({}).rejection;
    if (complaint == nullptr) {
      EXPECT_EQ(rejection, "") << program;
    } else {
      EXPECT_NE(rejection.find(complaint), std::string::npos) << program << "\n" << rejection;
    }
  }
}

}  // namespace
}  // namespace stanpede
