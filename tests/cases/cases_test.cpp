// Whole programs against CmdStan's answers, on every target.
#include <gtest/gtest.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/harness.hpp"

namespace stanpede::testing {
namespace {

namespace fs = std::filesystem;
using Json = simdjson::dom::element;

std::vector<fs::path> case_folders() {
  std::vector<fs::path> folders;
  for (const auto& entry : fs::recursive_directory_iterator(".")) {
    if (entry.path().filename() == "reference.json") folders.push_back(entry.path().parent_path());
  }
  std::ranges::sort(folders);
  return folders;
}

std::string text_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// What is not finite is written as a string.
double number(Json json) { return json.is_string() ? std::stod(std::string(json)) : double(json); }

std::vector<double> numbers(Json list) {
  std::vector<double> all;
  for (const Json item : list) all.push_back(number(item));
  return all;
}

::testing::AssertionResult near(double got, double wanted, double allowed) {
  const bool is_close = std::isfinite(wanted) && std::fabs(got - wanted) <= allowed;
  if (is_close || got == wanted || (std::isnan(got) && std::isnan(wanted)))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << got << " should be " << wanted;
}

void expect_gradient(const std::vector<double>& got, const std::vector<double>& wanted, double tolerance) {
  ASSERT_EQ(got.size(), wanted.size());
  double floor = 1;
  for (const double slope : wanted) floor = std::max(floor, 1e-3 * std::fabs(slope));
  for (size_t k = 0; k < got.size(); ++k) {
    EXPECT_TRUE(near(got[k], wanted[k], tolerance * std::max(floor, std::fabs(wanted[k]))))
        << "gradient " << k;
  }
}

void expect_outputs(const Subject& subject, const std::vector<double>& point, Json reference,
                    double tolerance) {
  const std::vector<std::string>& columns = subject.columns();
  ASSERT_EQ(columns.size(), uint64_t(reference["column_count"]));
  const std::vector<double> row = subject.outputs(point);
  auto column = columns.begin();
  for (const auto [name, value] : simdjson::dom::object(reference["outputs"])) {
    column = std::find(column, columns.end(), name);
    ASSERT_NE(column, columns.end()) << name << " is missing or out of order";
    const double wanted = number(value);
    EXPECT_TRUE(near(row[column - columns.begin()], wanted, tolerance * std::max(1e-3, std::fabs(wanted))))
        << name;
  }
}

class Case : public ::testing::TestWithParam<std::tuple<fs::path, Target>> {};

TEST_P(Case, AgreesWithCmdStan) {
  const auto& [folder, target] = GetParam();
  simdjson::dom::parser parser;
  const Json reference = parser.load((folder / "reference.json").string());
  const double tolerance = reference["tolerance"].error() ? 1e-8 : double(reference["tolerance"]);
  const Subject subject(text_of(folder / "model.stan"), text_of(folder / "data.json"), target);

  std::vector<std::vector<double>> points;
  for (const Json point : reference["points"]) points.push_back(numbers(point["unconstrained"]));
  const std::vector<Evaluation> results = subject.evaluate_all(points);
  const double first = number(reference["points"].at(0)["log_density"]);
  const double offset = bool(reference["drops_constants"]) ? results[0].log_density - first : 0;
  for (size_t k = 0; k < points.size(); ++k) {
    SCOPED_TRACE("point " + std::to_string(k + 1));
    const Json wanted = reference["points"].at(k);
    const double log_density = number(wanted["log_density"]);
    ASSERT_EQ(results[k].rejection, "");
    const double scale = std::max({1.0, std::fabs(first), std::fabs(log_density)});
    EXPECT_TRUE(near(results[k].log_density - offset, log_density, tolerance * scale));
    expect_gradient(results[k].gradient, numbers(wanted["gradient"]), tolerance);
  }
  expect_outputs(subject, points[0], reference, tolerance);
}

// The reference interpreter copies an array for each update, which is too slow for the long loops among the
// cases.
std::vector<Target> targets() {
  std::vector<Target> all = available_targets();
  std::erase(all, Target::Reference);
  return all;
}

INSTANTIATE_TEST_SUITE_P(
    , Case, ::testing::Combine(::testing::ValuesIn(case_folders()), ::testing::ValuesIn(targets())),
    [](const auto& info) {
      return std::get<0>(info.param).filename().string() + "_" + name_of(std::get<1>(info.param));
    });

}  // namespace
}  // namespace stanpede::testing
