#include "compiler/explanation.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "io/data_file.hpp"
#include "support/errors.hpp"
#include "support/harness.hpp"
#include "syntax/load.hpp"

namespace stanpede::model {
namespace {

using compiler::Division;
using compiler::Explanation;
using compiler::ProfileTime;

Explanation explained(const std::string& stan, const std::string& device, bool measure = false) {
  std::vector<std::string> notes;
  const Model model(syntax::load_program(SourceFile{"test.stan", stan}, notes), io::DataFile(),
                    {.device = device});
  return model.explain(std::vector(measure ? 2 : 0, std::vector(model.density().dimension(), 0.1)));
}

std::vector<std::string> devices() {
  std::vector<std::string> ids;
  for (const testing::Target target : testing::available_targets()) {
    if (target >= testing::Target::Cpu) ids.emplace_back(name_of(target));
  }
  return ids;
}

constexpr const char* kRows = R"(transformed data { vector[30000] x = linspaced_vector(30000, 0, 1); }
parameters { real a; }
model {
  profile("rows") {
    for (n in 1:30000) target += sin(a * x[n]);
  }
  profile("nothing") {}
})";

TEST(Explanation, NamesTheFirstStatementWhoseTermIsNotFinite) {
  const SourceFile source{"test.stan", R"(functions { void positive_lp(real x) { target += log(x); } }
    parameters { vector[2] a; }
    model {
      a ~ std_normal();
      for (i in 1:2) 1 ~ bernoulli(step(a[i] + 1));
      positive_lp(a[1]);
    })"};
  std::vector<std::string> notes;
  for (const std::string& device : devices()) {
    const Model model(syntax::load_program(source, notes), io::DataFile(), {.device = device});
    const auto cause = [&](std::vector<double> point) {
      EXPECT_EQ(model.density().explain_rejection(point), "");
      const std::string text = model.density().explain_non_finite(point);
      return text.substr(0, text.find('\n'));
    };
    EXPECT_EQ(cause({1, 1}), "");
    EXPECT_EQ(cause({-0.5, -2}), "test.stan:5:22: this statement adds -inf to the log density");
    EXPECT_EQ(cause({-0.5, 0}), "test.stan:1:40: this statement adds nan to the log density");
  }
}

TEST(Explanation, NamesEachKernelsDeviceLinesAndWidth) {
  for (const std::string& device : devices()) {
    const Explanation explanation = explained(kRows, device, true);
    const auto widest =
        std::ranges::max(explanation.kernels, {}, &targets::KernelReport::parallel_iterations);
    EXPECT_TRUE(widest.device.starts_with(device));
    EXPECT_EQ(widest.parallel_iterations, 30000);
    EXPECT_TRUE(widest.work.contains(5));
    EXPECT_GT(std::ranges::max(explanation.kernels, {}, &targets::KernelReport::seconds).seconds, 0);
    EXPECT_TRUE(explanation.notes.empty());
    EXPECT_EQ(explanation.profiles.size(), 2);
  }
}

TEST(Explanation, GivesAProfileBlockItsLinesShareOfEachKernel) {
  std::vector<std::string> notes;
  const auto program =
      syntax::load_program(SourceFile{"test.stan", R"(functions { real f(real x) { return sin(x); } }
    parameters { real a; }
    model {
      profile("call") { target += f(a); }
      target += a;
    })"},
                           notes);
  const std::vector<targets::KernelReport> kernels{{.work = {{0, 7}, {1, 2}, {4, 1}, {5, 1}}, .seconds = 8},
                                                   {.work = {{5, 9}}, .seconds = 100}};
  const std::vector<ProfileTime> profiles = compiler::time_profiles(*program, kernels);
  ASSERT_EQ(profiles.size(), 1);
  EXPECT_EQ(profiles[0].name, "call");
  EXPECT_EQ(profiles[0].seconds, 6);
}

TEST(Explanation, ShowsWhatTheHostKeeps) {
  const std::string stan = R"(transformed data { vector[300000] x = linspaced_vector(300000, 0, 1); }
    parameters { matrix[9, 9] m; }
    model {
      real a = eigenvalues_sym(m + m')[1];
      target += sum(sin(a * x));
    })";
  for (const std::string& device : devices()) {
    const std::vector<targets::KernelReport> kernels = explained(stan, device, true).kernels;
    EXPECT_EQ(kernels.front().device, "cpu");
    EXPECT_TRUE(std::ranges::max(kernels, {}, &targets::KernelReport::parallel_iterations)
                    .device.starts_with(device));
  }
}

TEST(Explanation, TellsDividedWorkFromRepeated) {
  std::vector<std::string> notes;
  const SourceFile source{"test.stan",
                          R"(transformed data { vector[900] x = sin(linspaced_vector(900, 1, 900)); }
    parameters { vector[30] z; real<lower=0> s; }
    model {
      real level = 0;
      for (k in 1:30) level = tanh(level + z[k]);
      matrix[30, 30] factor = cholesky_decompose(add_diag(z * z', s));
      target += sum(cos(level * x + factor[30, 30]));
    })"};
  const Model model(syntax::load_program(source, notes), io::DataFile(),
                    {.device = "cpu,cpu,cpu", .split = Split::Rows});
  const Division division = model.explain({}).division;
  EXPECT_EQ(division.parts, 3);
  EXPECT_EQ(division.whole_bytes, 900 * 8);
  EXPECT_EQ(division.part_bytes, 300 * 8);
  EXPECT_EQ(division.divided_lines.at(900), std::set{7});
  EXPECT_TRUE(division.repeated_lines.contains(5) && division.repeated_lines.contains(6));
  EXPECT_EQ(division.indivisibles,
            (std::map<int, std::string>{{5, "a recurrence"}, {6, "a Cholesky factor"}}));
}

TEST(LentData, IsReadAgainOnlyWhenNeededAndMustBeTheSame) {
  std::vector<std::string> notes;
  const SourceFile source{"test.stan", R"(data { vector[2] y; }
    transformed data { real shift = normal_rng(0, 1); }
    parameters { real a; }
    model { if (a > y[2]) reject("past ", y[2] + shift); })"};
  const auto program = syntax::load_program(source, notes);
  std::string text = R"({"y": [1, 2]})";
  int reads = 0;
  const auto read = [&] {
    ++reads;
    return io::DataFile::from_text(text);
  };
  const std::vector point{3.0};
  const std::string message = Model(program, read(), {.seed = 7}).density().explain_rejection(point);
  const Model model(program, read(), {.seed = 7, .read_data_again = read});
  model.open_outputs();
  model.open_outputs();
  EXPECT_EQ(reads, 2);
  EXPECT_EQ(model.density().explain_rejection(point), message);
  EXPECT_EQ(reads, 3);
  text = R"({"y": [1, 2.5]})";
  EXPECT_THROW(model.explain({}), InputError);
}

}  // namespace
}  // namespace stanpede::model
