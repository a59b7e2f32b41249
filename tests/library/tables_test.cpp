#include "library/tables.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "support/errors.hpp"
#include "support/harness.hpp"
#include "syntax/signatures/signatures.hpp"

namespace stanpede::library_tables {
namespace {

using testing::Subject;
using testing::Target;

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool agree(const std::vector<std::string>& wanted, const std::vector<double>& got, double tolerance) {
  if (wanted.size() != got.size()) return false;
  double largest = 0;
  for (const std::string& word : wanted) {
    const double size = std::abs(std::strtod(word.c_str(), nullptr));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  const double least = 1e-3 * (largest > 0 ? largest : 1);
  return std::ranges::equal(wanted, got, [&](const std::string& word, double x) {
    const double figure = std::strtod(word.c_str(), nullptr);
    if (word == "?" || x == figure || (std::isnan(x) && std::isnan(figure))) return true;
    return std::isfinite(figure) && std::abs(x - figure) <= tolerance * std::max(std::abs(figure), least);
  });
}

std::string shown(const std::vector<double>& figures) {
  std::string text;
  for (const double x : figures) text += fmt::format(" {:.12g}", x);
  return text;
}

// Checks the rows of one table. Those that differ only in their parameters share a program.
class Checker {
 public:
  Checker(const std::string& name, Target target) : table_(read_table(name)), target_(target) {}

  void check_every(size_t stride) {
    for (size_t k = 0; k < table_.rows.size(); k += stride) {
      const Row& row = table_.rows[k];
      std::string fault;
      try {
        fault = row.outcome.starts_with("cdf ")        ? fault_in_continuous_draws(row)
                : row.outcome.starts_with("log mass ") ? fault_in_discrete_draws(row)
                                                       : fault_in_figures(row);
      } catch (const std::exception& error) {
        fault = error.what();
      }
      if (!fault.empty())
        ADD_FAILURE() << row.place << ": " << row.expression << "-> " << row.outcome << "\n  got " << fault;
    }
  }

 private:
  static constexpr int kDraws = 2000;

  const Subject& subject(const std::string& blocks) {
    if (blocks != blocks_) {
      blocks_.clear();
      subject_ = std::make_unique<Subject>("functions {\n" + table_.functions + "}\n" + blocks, "", target_);
      blocks_ = blocks;
    }
    return *subject_;
  }

  // Empty if all is well.
  std::string fault_in_figures(const Row& row) {
    const size_t semicolon = std::min(row.outcome.find(';'), row.outcome.size());
    const std::vector<std::string> values = split(row.outcome.substr(0, semicolon));
    const Call call = call_of(row);
    const bool has_jacobian = call.code.find("_jacobian(") != std::string::npos;

    std::vector<double> point{0};
    for (size_t i = 1; i <= values.size(); ++i) point.push_back(1.0 / static_cast<double>(i));
    const auto weights = std::ssize(point);
    point.insert(point.end(), call.point.begin(), call.point.end());
    const std::string blocks =
        fmt::format("parameters {{ vector[{}] w; vector[{}] p; }}\n", weights, call.point.size()) +
        (has_jacobian ? "transformed parameters {" : "model {") + "\nreal total = weighed(flat(" + call.code +
        "), w);\n" + (has_jacobian ? "} model { " : "") + "target += total; }";

    testing::Evaluation result;
    try {
      result = subject(blocks).evaluate(point);
    } catch (const InputError& error) {
      return row.outcome == "fails" ? "" : error.what();
    }
    if (!result.rejection.empty()) return row.outcome == "rejects" ? "" : result.rejection;

    const auto first = result.gradient.begin() + 1;
    const auto count = static_cast<ptrdiff_t>(result.gradient[0]);
    if (count >= weights) return fmt::format("{} values", count);
    std::vector<double> got(first, first + count);
    if (has_jacobian)
      got.push_back(result.log_density - std::inner_product(got.begin(), got.end(), &point[1], 0.0));
    const std::vector<double> gradient(result.gradient.begin() + weights, result.gradient.end());
    const bool is_right = row.outcome != "rejects" && row.outcome != "fails" &&
                          agree(values, got, row.tolerance) &&
                          (semicolon == row.outcome.size() ||
                           agree(split(row.outcome.substr(semicolon + 1)), gradient, row.tolerance));
    return is_right ? "" : shown(got) + " ;" + shown(gradient);
  }

  // Pairs of a draw x and the value there of `measure`.
  std::vector<std::pair<double, double>> draws(const Row& row, const std::string& type,
                                               const std::string& measure) {
    const std::vector<double> all =
        subject(fmt::format("generated quantities {{ matrix[2, {0}] pairs; for (i in 1:{0}) {{\n"
                            "{1} x = {2};\npairs[1, i] = x;\npairs[2, i] = {3};\n}} }}",
                            kDraws, type, row.expression, measure))
            .outputs({});
    if (std::ranges::any_of(all, [](double x) { return std::isnan(x); })) throw std::runtime_error("a NaN");
    std::vector<std::pair<double, double>> pairs;
    for (size_t k = 0; k < all.size(); k += 2) pairs.emplace_back(all[k], all[k + 1]);
    std::ranges::sort(pairs);
    return pairs;
  }

  // Kolmogorov's test, at the level 1e-4.
  std::string fault_in_continuous_draws(const Row& row) {
    double distance = 0;
    double rank = 0;
    for (const auto& [x, cdf] : draws(row, "real", row.outcome.substr(row.outcome.find(' ')))) {
      distance = std::max(distance, std::abs(cdf - (++rank - 0.5) / kDraws));
    }
    return distance * std::sqrt(kDraws) < 2.23 ? ""
                                               : fmt::format("a distance of {} between the cdfs", distance);
  }

  // Pearson's test, at about the same level. Rare values share one cell.
  std::string fault_in_discrete_draws(const Row& row) {
    std::map<std::pair<double, double>, int> counts;
    for (const auto& pair : draws(row, "int", row.outcome.substr(row.outcome.find("mass ") + 4)))
      ++counts[pair];
    double statistic = 0;
    double cells = 0;
    double rare_seen = kDraws;
    double rare_expected = kDraws;
    for (const auto& [pair, seen] : counts) {
      const double expected = kDraws * std::exp(pair.second);
      if (expected == 0) return fmt::format("the impossible draw {}", pair.first);
      if (expected < 10) continue;
      statistic += std::pow(seen - expected, 2) / expected;
      cells += 1;
      rare_seen -= seen;
      rare_expected -= expected;
    }
    statistic += std::pow(rare_seen - rare_expected, 2) / std::max(rare_expected, 1.0);
    const double limit = cells + 5.3 * std::sqrt(cells) + 9;
    return cells > 0 && statistic < limit ? ""
                                          : fmt::format("a chi-square of {} on {} cells", statistic, cells);
  }

  Table table_;
  Target target_;
  std::string blocks_;
  std::unique_ptr<Subject> subject_;
};

class Tables : public ::testing::TestWithParam<std::string> {
 protected:
  static void check_sample(Target target, size_t stride) {
    if (!std::ranges::count(testing::available_targets(), target)) GTEST_SKIP() << "no such device";
    Checker(GetParam(), target).check_every(is_exhaustive() ? 1 : stride);
  }
};

TEST_P(Tables, HoldAsLowered) { Checker(GetParam(), Target::Reference).check_every(1); }
TEST_P(Tables, HoldWhenOptimised) { check_sample(Target::Optimised, 1); }
TEST_P(Tables, HoldOnTheCpu) { check_sample(Target::Cpu, 17); }
TEST_P(Tables, HoldOnOpenCl) { check_sample(Target::OpenCl, 151); }
TEST_P(Tables, HoldOnCuda) { check_sample(Target::Cuda, 37); }

INSTANTIATE_TEST_SUITE_P(, Tables, ::testing::ValuesIn(table_names()),
                         [](const auto& test) { return test.param; });

TEST(Coverage, EveryFunctionIsInSomeRow) {
  std::set<std::string> called;
  for (const std::string& name : table_names()) {
    const Table table = read_table(name);
    std::string text = table.functions;
    for (const Row& row : table.rows) text += " " + row.expression;
    for (const std::string& word : words_of(text)) called.insert(word);
  }
  for (const std::string& name : syntax::builtin_names()) {
    EXPECT_TRUE(called.contains(name) || is_refused(name)) << name;
  }
}

}  // namespace
}  // namespace stanpede::library_tables
