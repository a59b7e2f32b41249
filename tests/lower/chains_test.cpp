// Programs that a script has written out flat. They run on this thread's stack, which has no more than 8 MB.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "lower/lowered.hpp"
#include "support/harness.hpp"
#include "syntax/limits.hpp"

namespace stanpede::testing {
namespace {

// `link` for {0} = 1 to count.
std::string chain(std::string_view link, int count) {
  std::string text;
  for (int k = 1; k <= count; ++k) text += fmt::format(fmt::runtime(link), k);
  return text;
}

std::string model_of(const std::string& statements) {
  return "parameters { real a; } model { " + statements + " }";
}

// Each adds k * a, for the least whole k >= a, or -a past `count`.
std::vector<std::string> staircases(int count) {
  const auto by_function = [](const std::string& body) {
    return "functions { real f(real a) { " + body + " } } " + model_of("target += f(a);");
  };
  return {model_of(chain("if (a <= {0}) target += {0} * a; else ", count) + "target += -a;"),
          model_of("target += " + chain("a <= {0} ? {0} * a : ", count) + "-a;"),
          by_function(chain("if (a <= {0}) return {0} * a; else ", count) + "return -a;"),
          by_function(chain("if (a <= {0}) return {0} * a; ", count) + "real b = -a; return b;"),
          model_of("for (i in 1:2) { " + chain("if (a <= {0}) {{ target += {0} * a; break; }} ", count) +
                   "target += -a / 2; }"),
          model_of("for (i in 1:2) { " +
                   chain("if (a <= {0}) {{ target += {0} * a / 2; continue; }} else ", count) +
                   "{} target += -a / 2; }")};
}

TEST(Chains, OfOperatorsRunUpToTheLimit) {
  constexpr int kCount = syntax::kMaxChainLinks - 1;
  const auto value_of = [](const std::string& expression) {
    return run(lowered(model_of("target += " + expression + ";")).density({}), {1}).front();
  };
  EXPECT_EQ(value_of("0" + chain(" + {0} * a", kCount)), kCount * (kCount + 1.0) / 2);
  EXPECT_EQ(value_of("3" + chain(" * a / a", kCount / 2)), 3);
  EXPECT_EQ(value_of("0" + chain(" || a == {0} - 1000", kCount)), 1);
}

TEST(Chains, OfChoicesRunUpToTheLimit) {
  for (const std::string& program : staircases(syntax::kMaxChoices))
    EXPECT_EQ(run(lowered(program).density({}), {4899.5}).front(), 4900 * 4899.5) << program.substr(0, 80);
}

TEST(Chains, HaveGradientsOnEveryTarget) {
  for (const Target target : available_targets()) {
    for (const std::string& program : staircases(40)) {
      const Subject subject(program, "", target);
      for (const double k : {1, 16, 17, 32, 33, 40, 41}) {
        const Evaluation result = subject.evaluate({k - 0.5});
        EXPECT_EQ(result.gradient.front(), k > 40 ? -1 : k) << name_of(target) << ": " << program;
        EXPECT_EQ(result.log_density, result.gradient.front() * (k - 0.5));
      }
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
