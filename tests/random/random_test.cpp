// STANPEDE_RANDOM_SEED chooses the first seed, and STANPEDE_RANDOM_COUNT how many programs each test
// compares.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "platform/files.hpp"
#include "random/shrink.hpp"
#include "random/trial.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::random_programs {
namespace {

using testing::Target;
using Verdict = Outcome::Verdict;

constexpr double kShrinkingSeconds = 60;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : otherwise;
}

// Shrinks on the simplest target that shows a fault, and leaves the result where `stanpede` can be run on it.
std::string explain(const Case& failing, Target target, Trials& trials) {
  Outcome outcome;
  for (const Target simpler : {Target::Reference, Target::Optimised, target}) {
    outcome = trials.run(failing, simpler);
    if (outcome.verdict != Verdict::Failed) continue;
    target = simpler;
    break;
  }
  fmt::print(stderr, "shrinking seed {}: {}: {}\n", failing.seed, outcome.fault, outcome.detail);
  const Stopwatch watch;
  const Case small = shrink(failing, [&](const Case& candidate) {
    if (watch.seconds() > kShrinkingSeconds) return false;
    const Outcome again = trials.run(candidate, target);
    if (again.verdict != Verdict::Failed || again.fault != outcome.fault) return false;
    outcome = again;
    return true;
  });
  const std::string folder = fmt::format("{}stanpede-random-{}", ::testing::TempDir(), failing.seed);
  make_folder(folder);
  write_file(join_path(folder, "model.stan"), small.program);
  write_file(join_path(folder, "data.json"), data_for(small));
  return fmt::format("seed {}: {}\n{}\nWith N, J, K, L = {}, {}, {}, {}, in {}:\n{}", failing.seed,
                     outcome.fault, outcome.detail, small.sizes[0], small.sizes[1], small.sizes[2],
                     small.sizes[3], folder, small.program);
}

void compare_programs(Target target, uint64_t usual_count, const std::string& ending = "ending") {
  constexpr int kMostFailures = 3;
  const uint64_t first = setting("STANPEDE_RANDOM_SEED", 1);
  const uint64_t count = setting("STANPEDE_RANDOM_COUNT", usual_count);
  Trials trials;
  uint64_t agreed = 0, failed = 0, skipped = 0;
  for (uint64_t seed = first; agreed + failed < count && failed < kMostFailures; ++seed) {
    const Case test_case = generate(seed, ending);
    switch (trials.run(test_case, target).verdict) {
      case Verdict::Agreed: ++agreed; break;
      case Verdict::IllConditioned:
        ASSERT_LT(++skipped, 5 + count / 20) << "too many are ill-conditioned";
        break;
      case Verdict::NoDevice: GTEST_SKIP() << "there is no " << name_of(target) << " device";
      case Verdict::Failed: ++failed; ADD_FAILURE() << explain(test_case, target, trials);
    }
  }
  fmt::print("{}, seeds {} to {}: {} agreed, {} failed, {} ill-conditioned\n", name_of(target), first,
             first + agreed + failed + skipped - 1, agreed, failed, skipped);
}

TEST(RandomPrograms, AgreeOnTheCpu) { compare_programs(Target::Cpu, 100); }
TEST(RandomPrograms, AgreeOnOpenCl) { compare_programs(Target::OpenCl, 8); }
TEST(RandomPrograms, AgreeOnCuda) { compare_programs(Target::Cuda, 30); }

TEST(RandomRecurrences, AgreeOnTheCpu) { compare_programs(Target::Cpu, 15, "recurring"); }
TEST(RandomRecurrences, AgreeAfterTheirFission) {
  compare_programs(Target::OptimisedForGpu, 40, "recurring");
}
TEST(RandomRecurrences, AgreeWithCheckpoints) { compare_programs(Target::Checkpointed, 20, "recurring"); }
TEST(RandomRecurrences, AgreeOnOpenCl) { compare_programs(Target::OpenCl, 3, "recurring"); }
TEST(RandomRecurrences, AgreeOnCuda) { compare_programs(Target::Cuda, 15, "recurring"); }

TEST(RandomScans, AgreeInTheInterpreter) { compare_programs(Target::OptimisedForGpu, 15, "scanning"); }
TEST(RandomScans, AgreeOnTheCpu) { compare_programs(Target::Cpu, 10, "rescaling"); }
TEST(RandomScans, AgreeOnOpenCl) { compare_programs(Target::OpenCl, 2, "scanning"); }
TEST(RandomScans, AgreeOnCuda) { compare_programs(Target::Cuda, 10, "scanning"); }

TEST(Shrinking, KeepsOnlyWhatTheFaultNeeds) {
  const Case large{
      .sizes = {600, 9, 4, 3},
      .program = "model {\nreal b = 2;\nfor (n in 1:3) {\ntarget += b;\ntarget += sin(erf(b * n));\n}\n}\n"};
  const Case small = shrink(large, [](const Case& candidate) {
    return candidate.program.find("erf") != std::string::npos && candidate.sizes[0] > 16;
  });
  EXPECT_EQ(small.sizes, (Sizes{17, 2, 2, 2}));
  EXPECT_EQ(small.program, "model {\nreal b = 2;\nfor (n in 1:3) {\ntarget += erf(b * n);\n}\n}\n");
}

}  // namespace
}  // namespace stanpede::random_programs
