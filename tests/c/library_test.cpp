// The C library, through its header alone.
#include <gmock/gmock.h>
#include <pthread.h>
#ifndef _WIN32
#include <ucontext.h>
#endif

#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "frontends/c/stanpede.h"

namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kWholeForm = STANPEDE_JACOBIAN | STANPEDE_DROP_CONSTANTS;

#define EXPECT_OK(call) EXPECT_EQ(call, STANPEDE_OK) << stanpede_message()
#define EXPECT_FAILS(call, status, text) \
  EXPECT_EQ(call, status);               \
  EXPECT_THAT(stanpede_message(), HasSubstr(text))

struct Loaded {
  explicit Loaded(const std::string& code, const char* json = "") {
    stanpede_values* data = nullptr;
    const std::array<const char*, 2> settings = {"device=cpu"};
    EXPECT_OK(stanpede_values_parse("data", json, &data));
    EXPECT_OK(stanpede_program_new("test.stan", code.c_str(), nullptr, &program));
    EXPECT_OK(stanpede_model_new(program, data, settings.data(), &model));
    stanpede_values_free(data);
  }
  Loaded(const Loaded&) = delete;
  ~Loaded() {
    stanpede_program_free(program);
    stanpede_model_free(model);
  }

  stanpede_program* program = nullptr;
  stanpede_model* model = nullptr;
};

using Run = std::unique_ptr<stanpede_run, void (*)(stanpede_run*)>;

Run new_run() {
  stanpede_run* run = nullptr;
  EXPECT_OK(stanpede_run_new(&run));
  return {run, stanpede_run_free};
}

Run fit(const Loaded& loaded, const char* algorithm, std::vector<const char*> settings,
        const stanpede_run* earlier = nullptr) {
  Run run = new_run();
  settings.push_back(nullptr);
  EXPECT_OK(stanpede_fit(run.get(), loaded.model, algorithm, settings.data(), nullptr, earlier));
  return run;
}

constexpr const char* kExponential = R"(
  data { real rate; }
  parameters { real<lower=0> s; }
  transformed parameters { real twice = 2 * s; }
  model { if (s > 100) reject("too large: ", s); s ~ exponential(rate); }
  generated quantities { real noise = uniform_rng(0, 1); })";

TEST(CLibrary, GivesEachFormOfTheDensityWithItsDerivatives) {
  const Loaded loaded(kExponential, R"({"rate": 3})");
  const std::array points = {1.0, 9.0};
  for (int form = 0; form <= kWholeForm; ++form) {
    std::array<double, 2> values{}, gradients{}, hessians{};
    EXPECT_OK(stanpede_log_density(loaded.model, form, 2, points.data(), values.data(), gradients.data()));
    EXPECT_OK(stanpede_hessians(loaded.model, form, 2, points.data(), hessians.data()));
    const double jacobian = form & STANPEDE_JACOBIAN, slope = -3 * std::exp(1);
    const double constant = form & STANPEDE_DROP_CONSTANTS ? 0 : std::log(3);
    EXPECT_THAT(values, ElementsAre(DoubleNear(slope + jacobian + constant, 1e-14), -INFINITY));
    EXPECT_THAT(gradients, ElementsAre(DoubleNear(slope + jacobian, 1e-14), testing::IsNan()));
    EXPECT_THAT(hessians, ElementsAre(DoubleNear(slope, 1e-14), testing::IsNan()));
  }
  EXPECT_OK(stanpede_check_point(loaded.model, kWholeForm, &points[0]));
  EXPECT_FAILS(stanpede_check_point(loaded.model, kWholeForm, &points[1]), STANPEDE_INPUT_ERROR,
               "test.stan:5");
}

TEST(CLibrary, ConstrainsTheChosenBlocksAndGoesBack) {
  const Loaded loaded(kExponential, R"({"rate": 3})");
  const std::array points = {0.0, 0.0};
  std::array<double, 4> rows{};
  stanpede_random random{.seed = 7};
  const int blocks = STANPEDE_PARAMETERS | STANPEDE_GENERATED_QUANTITIES;
  EXPECT_OK(stanpede_constrain(loaded.model, blocks, 2, points.data(), &random, rows.data()));
  EXPECT_EQ(random.position, 2);
  EXPECT_THAT(rows, ElementsAre(1, testing::Lt(1), 1, testing::AllOf(testing::Lt(1), testing::Ne(rows[1]))));
  const char* names = nullptr;
  EXPECT_OK(stanpede_model_columns(loaded.model, blocks, &names));
  EXPECT_STREQ(names, "s,noise");
  double point = NAN;
  EXPECT_OK(stanpede_unconstrain(loaded.model, 1, rows.data(), &point));
  EXPECT_EQ(point, 0);
}

TEST(CLibrary, ReturnsEachKindOfError) {
  stanpede_program* program = nullptr;
  EXPECT_FAILS(stanpede_program_new("a.stan", "model { x ~ }", nullptr, &program), STANPEDE_INPUT_ERROR,
               "a.stan:1");
  EXPECT_FAILS(stanpede_program_unpack("stanpede program 1\n99\nshort", &program), STANPEDE_INPUT_ERROR,
               "damaged");
  EXPECT_EQ(program, nullptr);

  const Loaded loaded(kExponential, R"({"rate": 3})");
  stanpede_model* model = nullptr;
  EXPECT_FAILS(stanpede_model_new(loaded.program, nullptr, nullptr, &model), STANPEDE_INPUT_ERROR, "'rate'");
  const auto with_setting = [&](const char* word) {
    return stanpede_model_new(loaded.program, nullptr, std::array<const char*, 2>{word}.data(), &model);
  };
  EXPECT_FAILS(with_setting("device=cuda:99"), STANPEDE_DEVICE_ERROR, "cuda");
  EXPECT_FAILS(with_setting("threads=1.5"), STANPEDE_USAGE_ERROR, "a whole number from 1 to 4096");
  EXPECT_FAILS(with_setting("thread=1"), STANPEDE_USAGE_ERROR, "no setting 'thread'");
  double value = 0;
  EXPECT_FAILS(stanpede_log_density(nullptr, 0, 1, &value, &value, nullptr), STANPEDE_USAGE_ERROR, "'model'");
  EXPECT_FAILS(stanpede_log_density(loaded.model, 4, 1, &value, &value, nullptr), STANPEDE_USAGE_ERROR,
               "form");
  EXPECT_FAILS(stanpede_hessians(loaded.model, 0, 1ULL << 50, nullptr, nullptr), STANPEDE_OUT_OF_MEMORY,
               "Hessian");
}

TEST(CLibrary, ThreadsShareAModelAndItsFunctions) {
  const Loaded loaded(R"(
    functions { vector twice(vector x) { return 2 * x; } }
    parameters { vector[2] x; } model { x ~ std_normal(); })");
  std::atomic<int> right = 0;
  const auto work = [&](int thread) {
    for (int k = 0; k < 500; ++k) {
      const std::array point = {1.0 * thread, 1.0 * k};
      std::array<double, 2> gradient{};
      double value = 0;
      EXPECT_OK(stanpede_log_density(loaded.model, kWholeForm, 1, point.data(), &value, gradient.data()));
      const int size = 2;
      const stanpede_array argument{1, &size, point.data()};
      const stanpede_array* results = nullptr;
      size_t count = 0;
      EXPECT_OK(stanpede_call(loaded.program, 0, &argument, 1, nullptr, &results, &count));
      right += gradient[0] == -thread && gradient[1] == -k && results->values[0] == 2 * thread &&
               results->values[1] == 2 * k;
    }
  };
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) threads.emplace_back(work, thread);
  threads.clear();
  EXPECT_EQ(right, 3000);
}

// A deep tree for the compiler, a deep recursion at run time, and a message that is compiled only on a
// failure.
void use_much_stack() {
  std::string nested = "x";
  for (int k = 0; k < 90; ++k) nested = "(1 + " + nested + ")";
  const Loaded loaded(R"(
    functions { real down(int n, real x) { return n == 0 ? x : 1 + down(n - 1, x); } }
    parameters { real x; } model { target += )" +
                      nested + " + [1, 2][x > 5 ? 3 : 1]; }");
  double point = 1, value = 0;
  EXPECT_OK(stanpede_log_density(loaded.model, 0, 1, &point, &value, nullptr));
  EXPECT_EQ(value, 92);
  point = 6;
  EXPECT_FAILS(stanpede_log_density(loaded.model, 0, 1, &point, &value, nullptr), STANPEDE_INPUT_ERROR,
               "test.stan:3");
  const double depth = 200'000;
  const std::array arguments = {stanpede_array{.values = &depth}, stanpede_array{.values = &point}};
  const stanpede_array* results = nullptr;
  size_t count = 0;
  ASSERT_EQ(stanpede_call(loaded.program, 0, arguments.data(), 2, nullptr, &results, &count), STANPEDE_OK)
      << stanpede_message();
  EXPECT_EQ(results->values[0], depth + point);
}

TEST(CLibrary, NeedsLittleOfTheCallersStack) {
  // A sanitizer's own frames and thread-local memory take more.
  const size_t least = std::getenv("STANPEDE_SANITIZED") != nullptr ? 2 << 20 : 64 << 10;
  for (const size_t size : {least, size_t{2} << 20}) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size);
    pthread_t thread;
    const auto work = [](void*) -> void* { return use_much_stack(), nullptr; };
    ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
  }
}

#ifndef _WIN32
TEST(CLibrary, ServesACoroutine) {
  if (std::getenv("STANPEDE_SANITIZED") != nullptr)
    GTEST_SKIP() << "the sanitizers do not follow swapcontext";
  std::vector<char> stack(64 << 10);
  ucontext_t outer, inner;
  getcontext(&inner);
  inner.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  inner.uc_link = &outer;
  makecontext(&inner, use_much_stack, 0);
  ASSERT_EQ(swapcontext(&outer, &inner), 0);
}
#endif

TEST(CLibrary, FitsTakeTheirSettingsAndCanBeRestored) {
  const Loaded loaded(kExponential, R"({"rate": 3})");
  const auto run = fit(loaded, "sample",
                       {"seed=1", "chains=2", "sample.warmup=150", "sample.draws=40", "sample.metric=dense",
                        "sample.save_warmup=true", "keep=s,noise"});
  const stanpede_table& table = *stanpede_run_table(run.get());
  EXPECT_THAT(std::vector<std::string>(table.columns + table.own_columns, table.columns + table.column_count),
              ElementsAre("s", "noise"));
  EXPECT_THAT((std::array{table.chain_count, table.warmup_rows, table.draws}), ElementsAre(2, 150, 40));
  EXPECT_THAT(table.comments, HasSubstr("dense_e"));
  EXPECT_GT(table.chains[1].step_size, 0);

  const auto copy = new_run();
  EXPECT_OK(stanpede_run_restore(copy.get(), &table));
  EXPECT_FAILS(stanpede_run_restore(copy.get(), &table), STANPEDE_USAGE_ERROR, "has been used");
  const char* json = nullptr;
  EXPECT_OK(stanpede_run_summarize(run.get(), &json));
  const std::string summary = json;
  EXPECT_OK(stanpede_run_summarize(copy.get(), &json));
  EXPECT_EQ(json, summary);

  const auto generated = fit(loaded, "generate", {"seed=1"}, copy.get());
  const stanpede_table& again = *stanpede_run_table(generated.get());
  EXPECT_EQ(again.values[0], table.values[((table.warmup_rows + 1) * table.column_count) - 1]);
}

TEST(CLibrary, AWatcherStopsAFitWithItsDrawsSoFar) {
  const Loaded loaded("parameters { real x; } model { x ~ std_normal(); }");
  const auto run = new_run();
  const auto after_some_draws = [](void* watched) -> int {
    if (stanpede_run_progress(static_cast<stanpede_run*>(watched)).steps < 5000) return 0;
    stanpede_watch(nullptr, nullptr);
    return 1;
  };
  stanpede_watch(after_some_draws, run.get());
  const std::array<const char*, 4> settings = {"chains=1", "sample.draws=1000000000", "sample.thin=1000"};
  EXPECT_EQ(stanpede_fit(run.get(), loaded.model, "sample", settings.data(), nullptr, nullptr),
            STANPEDE_INTERRUPTED);
  EXPECT_THAT(stanpede_run_table(run.get())->chains[0].draws,
              testing::AllOf(testing::Gt(0), testing::Lt(1e6)));
}

}  // namespace
