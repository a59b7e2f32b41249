// The cost model, fed with real gradients and the published figures of cards.
#include "compiler/device_choice.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "compiler/compiler.hpp"
#include "compiler/trial.hpp"
#include "io/scratch_folder.hpp"
#include "model/readers.hpp"
#include "support/errors.hpp"
#include "support/harness.hpp"
#include "support/surroundings.hpp"
#include "syntax/load.hpp"

namespace stanpede::compiler {
namespace {

using targets::DeviceInfo;

DeviceInfo card(const char* id, int gigabytes, int units, double gigaflops, double gigabytes_a_second) {
  return {.id = id,
          .is_gpu = true,
          .memory = static_cast<uint64_t>(gigabytes) << 30,
          .units = units,
          .float64_rate = gigaflops * 1e9,
          .bandwidth = gigabytes_a_second * 1e9};
}

const DeviceInfo kGtx1050Ti = card("cuda:0", 4, 6, 66.8, 112);
const DeviceInfo kP40 = card("cuda:1", 24, 30, 367, 346);
const DeviceInfo kRtx4090 = card("cuda:2", 24, 128, 1290, 1008);
const DeviceInfo kH100 = card("cuda:3", 80, 132, 33500, 3350);

Job job_of(const std::string& stan, int n) {
  const testing::Subject subject(stan, "{\"N\": " + std::to_string(n) + "}", testing::Target::Reference);
  const ir::Program gradient = subject.optimised_gradient();
  return {demand_of(gradient, gradient, {.lanes = 4}), /*chains=*/4, /*cores=*/4, /*lanes=*/4};
}

Job regression(int n) {
  return job_of(R"(
    data { int N; }
    transformed data {
      matrix[N, 20] X;
      array[N] int y;
      for (n in 1:N) {
        for (k in 1:20) X[n, k] = sin(1.0 * n * k);
        y[n] = n % 2;
      }
    }
    parameters { vector[20] beta; }
    model { y ~ bernoulli_logit(X * beta); })",
                n);
}

Job recurrence(int n) {
  return job_of(R"(
    data { int N; }
    parameters { real a; }
    model {
      real state = 0;
      for (n in 1:N) state = tanh(a * state + 0.1);
      target += state;
    })",
                n);
}

Job gaussian_process(int n) {
  return job_of(R"(
    data { int N; }
    transformed data { array[N] real x = linspaced_array(N, 0, 1); }
    parameters { real<lower=0> rho; }
    model { to_vector(x) ~ multi_normal(zeros_vector(N), add_diag(gp_exp_quad_cov(x, 1, rho), 0.1)); })",
                n);
}

class Machine {
 public:
  explicit Machine(std::vector<DeviceInfo> devices) : devices_(std::move(devices)) {}

  Choice choose(const Job& job) {
    const auto list = [&](std::string_view family) {
      opened.emplace_back(family);
      std::vector<DeviceInfo> found = devices_;
      std::erase_if(found, [&](const DeviceInfo& device) { return !device.id.starts_with(family); });
      return found;
    };
    const auto time = [&](const DeviceInfo& device) -> std::optional<double> {
      timed.push_back(device.id);
      if (device.id == broken) throw DeviceError("its kernels did not build");
      return seconds.contains(device.id) ? std::optional(seconds[device.id]) : std::nullopt;
    };
    const auto take = [&](const DeviceInfo& device) {
      if (full.contains(device.id)) throw DeviceError("it is full");
    };
    return choose_device(job, {list, time, take});
  }

  std::map<std::string, double> seconds;  // that a trial finds a gradient to take
  std::string broken;
  std::set<std::string> full;  // since its trial
  std::vector<std::string> opened;
  std::vector<std::string> timed;

 private:
  std::vector<DeviceInfo> devices_;
};

TEST(DeviceChoice, OpensNoDriverForASmallOrSequentialModel) {
  Machine machine({kH100});
  EXPECT_EQ(machine.choose(regression(1000)).device, "cpu");
  EXPECT_EQ(machine.choose(recurrence(1'000'000)).device, "cpu");
  // A card would leave the recurrence to the host, which is then just as slow.
  machine.seconds["cpu"] = 0.1;
  EXPECT_EQ(machine.choose(recurrence(1'000'000)).device, "cpu");
  EXPECT_TRUE(machine.opened.empty());
}

TEST(DeviceChoice, TimesNothingForASmallModel) {
  Machine machine({kH100});
  machine.choose(regression(100));
  EXPECT_TRUE(machine.timed.empty());
}

// A fit on a card takes about a second, which is 30,000 gradients of 33 us.
TEST(DeviceChoice, LetsATrialOfTheCpuSettleACloseCall) {
  const Job job = regression(3000);
  Machine slow({kH100});
  slow.seconds["cpu"] = 200e-6;
  EXPECT_EQ(slow.choose(job).device, kH100.id);

  Machine fast({kH100});
  fast.seconds["cpu"] = 10e-6;
  const Choice choice = fast.choose(job);
  EXPECT_EQ(choice.device, "cpu");
  EXPECT_TRUE(choice.forecasts.at(0).is_timed);
  EXPECT_TRUE(fast.opened.empty());
}

TEST(DeviceChoice, DoesNotCompileForACpuThatCannotWin) {
  Machine machine({kH100});
  EXPECT_EQ(machine.choose(regression(100'000)).device, kH100.id);
  EXPECT_EQ(machine.timed, std::vector<std::string>{kH100.id});
}

TEST(DeviceChoice, TimesTheCpuFirstWhereLoopLengthsAreGuessed) {
  const Job job = job_of(R"(
    data { int N; }
    transformed data { vector[N] x = linspaced_vector(N, 1, 2); }
    parameters { real a; }
    model {
      for (n in 1:N) {
        real y = x[n] * a;
        int halvings = 0;
        while (y > 2 ^ halvings) halvings += 1;
        target += y / 2 ^ halvings;
      }
    })",
                         20'000);
  EXPECT_TRUE(job.demand.is_guesswork());
  EXPECT_FALSE(regression(1000).demand.is_guesswork());
  Machine machine({kH100});
  EXPECT_EQ(machine.choose(job).device, kH100.id);
  machine.seconds["cpu"] = 1e-6;
  EXPECT_EQ(machine.choose(job).device, "cpu");
}

TEST(DeviceChoice, LeavesACardThatProvesSlowOrBroken) {
  const Job job = regression(100'000);
  Machine machine({kH100});
  machine.seconds[kH100.id] = 0.01;
  EXPECT_EQ(machine.choose(job).device, "cpu");
  machine.broken = kH100.id;
  EXPECT_EQ(machine.choose(job).reason, "cuda:3 could be faster, but its kernels did not build");
}

TEST(DeviceChoice, PassesOverCardsThatAreFull) {
  const Job job = regression(50'000);
  Machine machine({kRtx4090, kH100});
  EXPECT_EQ(machine.choose(job).refusal, "");
  machine.full = {kH100.id};
  EXPECT_EQ(machine.choose(job).device, kRtx4090.id);
  machine.full.insert(kRtx4090.id);
  const Choice choice = machine.choose(job);
  EXPECT_EQ(choice.device, "cpu");
  EXPECT_EQ(choice.refusal, "cuda:3 could be faster, but it is full");
}

TEST(DeviceChoice, CountsTheProcessesThatShareTheMachine) {
  Job job = regression(1000);
  job.chains = 1;
  job.cores = 1;
  const double on_card = forecast(job, kH100).gradient_seconds;
  const double on_cpu = forecast(job, {.id = "cpu"}).gradient_seconds;
  job.processes = 4;
  job.cores = 2;
  EXPECT_DOUBLE_EQ(forecast(job, kH100).gradient_seconds, 4 * on_card);
  EXPECT_DOUBLE_EQ(forecast(job, {.id = "cpu"}).gradient_seconds, 2 * on_cpu);
}

// `term` is added for each n, and may use the counts m[n], of which one in ten is 200 and the rest are 1.
Demand demand_for(const std::string& term) {
  return job_of(R"(
    data { int N; }
    transformed data {
      array[N] int m;
      for (n in 1:N) m[n] = n <= N %/% 10 ? 200 : 1;
      vector[N] x = linspaced_vector(N, 1, 2);
    }
    parameters { real a; }
    model { for (n in 1:N) { real y = a * x[n]; )" +
                    term + " target += y; } }",
                10'000)
      .demand;
}

TEST(Demand, CountsWhatTheDataRunsAndNotItsBound) {
  const auto sines = [](const std::string& term) {
    const Load load = demand_for(term).cpu.total();
    return load.parallel.functions + load.serial.functions;
  };
  const double at_bound = sines("for (k in 1:200) y = sin(y);");
  EXPECT_NEAR(sines("for (k in 1:m[n]) y = sin(y);") / at_bound, 0.1045, 0.02);
  EXPECT_LT(sines("if (m[n] == 7 * n) for (k in 1:200) y = sin(y);"), 0.02 * at_bound);
  EXPECT_FALSE(demand_for("for (k in 1:m[n]) y = sin(y);").is_guesswork());
}

TEST(Demand, RunsAWhileForAsLongAsTheDataSays) {
  const auto sines = [](const std::string& term) {
    const Load load = demand_for(term).cpu.total();
    return load.parallel.functions + load.serial.functions;
  };
  const double three = sines("for (k in 1:3) y = sin(y);");
  const std::string stepped = "real t = 0; while (t < x[n]) { t += 0.4 * x[n]; y = sin(y); }";
  EXPECT_NEAR(sines(stepped) / three, 1, 0.01);
  EXPECT_FALSE(demand_for(stepped).is_guesswork());

  // Parameters decide these, but not without limits.
  const double open = sines("while (y > 1) y = sin(y);");
  EXPECT_LT(sines("int k = 0; while (y > 1 && k < 4) { y = sin(y); k += 1; }"), 0.3 * open);
  EXPECT_LT(sines("real k = 0; while (y > 1 && k < 1000) { y = sin(y); k += 1; }"), 1.01 * open);
}

TEST(Demand, PricesAMapWhereItIsScheduled) {
  const Demand plain = demand_for("y = sin(y);");
  EXPECT_GE(plain.cpu.total().parallel.functions, 10'000);
  EXPECT_GE(plain.gpu.device.parallel.functions, 10'000);
  EXPECT_EQ(plain.gpu.host.serial.operations, 0);

  // The tape grows, which neither lanes nor a GPU allow.
  const Demand taped = demand_for("while (y > 1) y = sin(y);");
  EXPECT_EQ(taped.cpu.total().parallel.functions, 0);
  EXPECT_GE(taped.cpu.total().serial.functions, 10'000);
  EXPECT_EQ(taped.gpu.device.parallel.functions, 0);
  EXPECT_GE(taped.gpu.host.serial.functions, 10'000);
}

class Trial : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const char* before = std::getenv("STANPEDE_CACHE")) before_ = before;
    set_environment("STANPEDE_CACHE", cache.path());
  }
  void TearDown() override { set_environment("STANPEDE_CACHE", before_); }

  // Counts in `builds` how often the gradient was needed.
  std::optional<double> time(const std::string& statement, int chains = 1, const char* device_id = "cpu") {
    std::vector<std::string> notes;
    const io::DataFile data;
    Compiler compiler({});
    const SourceFile source{"test.stan", "parameters { real a; } model { " + statement + " }"};
    const lower::Lowering lowering(syntax::load_program(source, notes), model::data_reader(data),
                                   compiler.evaluator());
    Pipeline density = compiler.pipeline("density", lowering.density({}));
    density.optimise_density();
    Gradient steps(density);
    const Job job{steps.demand(), chains};
    const auto device = targets::open_device(device_id);
    const auto gradient = compiler.compile(steps, *device);
    return time_once(job, device->info(), [&]() -> const targets::Executable& {
      ++builds;
      return *gradient;
    });
  }

  ScratchFolder cache;
  int builds = 0;

 private:
  std::string before_;
};

TEST_F(Trial, IsMadeOnceForAJob) {
  const std::optional<double> first = time("a ~ std_normal();");
  EXPECT_GT(first, 0);
  EXPECT_EQ(time("a ~ std_normal();"), first);
  EXPECT_EQ(builds, 1);
  time("a ~ std_normal();", 2);
  EXPECT_EQ(builds, 2);
}

TEST_F(Trial, TimesStepsWhereTheDeviceKeepsTheTrajectories) {
  const std::optional<double> seconds = time("a ~ std_normal();", 4096, "opencl");
  ASSERT_TRUE(seconds);
  EXPECT_GT(*seconds, 0);
}

TEST_F(Trial, GivesNoTimeForARejectedPointOrWithoutACache) {
  EXPECT_EQ(time("if (a < 5) reject(a);"), std::nullopt);
  write_file(cache.path("file"), "");
  set_environment("STANPEDE_CACHE", cache.path("file/cache"));
  EXPECT_EQ(time("a ~ std_normal();"), std::nullopt);
  EXPECT_EQ(builds, 1);
}

TEST(DeviceChoice, CountsTheFloat64Rate) {
  const Job job = regression(50'000);
  EXPECT_EQ(Machine({kGtx1050Ti}).choose(job).device, "cpu");
  EXPECT_EQ(Machine({kGtx1050Ti, kP40}).choose(job).device, kP40.id);
  EXPECT_EQ(Machine({kGtx1050Ti, kRtx4090, kP40}).choose(job).device, kRtx4090.id);
  EXPECT_EQ(forecast(job, kRtx4090).limit, "float64 arithmetic");
}

TEST(DeviceChoice, CountsChainsAndCores) {
  Job job = regression(1000);
  EXPECT_EQ(Machine({kH100}).choose(job).device, "cpu");
  job.chains = 64;
  EXPECT_EQ(Machine({kH100}).choose(job).device, kH100.id);
  job.cores = 64;
  EXPECT_EQ(Machine({kH100}).choose(job).device, "cpu");
}

TEST(DeviceChoice, CountsNoCopiesOfParametersThatStayOnTheCard) {
  const auto field = [](const std::string& more) {
    return job_of("data { int N; } parameters { vector[N] x; } model { x ~ logistic(0, 1); " + more + " }",
                  200'000);
  };
  EXPECT_EQ(Machine({kH100}).choose(field("")).device, kH100.id);
  EXPECT_LT(forecast(field(""), kH100).gradient_seconds, 150e-6);
  // The host has a part in this one, so the point and the gradient cross at every step.
  EXPECT_GT(forecast(field("print(x[1]);"), kH100).gradient_seconds, 1e-3);
}

TEST(DeviceChoice, CountsSpareCoresOnlyForLongMaps) {
  const auto gain_from_more_cores = [](Job job) {
    const double before = forecast(job, {.id = "cpu"}).gradient_seconds;
    job.cores *= 4;
    return before / forecast(job, {.id = "cpu"}).gradient_seconds;
  };
  EXPECT_GT(gain_from_more_cores(regression(50'000)), 3);
  EXPECT_EQ(gain_from_more_cores(regression(200)), 1);
  EXPECT_EQ(gain_from_more_cores(recurrence(1'000'000)), 1);
}

TEST(DeviceChoice, CountsDenseAlgebraAndMemory) {
  Job job = gaussian_process(600);
  EXPECT_EQ(Machine({kGtx1050Ti}).choose(job).device, "cpu");
  EXPECT_EQ(Machine({kH100}).choose(job).device, kH100.id);
  DeviceInfo cramped = kH100;
  cramped.memory = 1 << 20;
  EXPECT_EQ(Machine({cramped}).choose(job).reason, "The model's matrices do not fit on cuda:3.");
}

TEST(DeviceChoice, CountsNoWaitsBetweenTheRowsOfAProduct) {
  const Job job = job_of(R"(
    data { int N; }
    transformed data { matrix[N, 64] X = rep_matrix(linspaced_vector(N, 0, 1), 64); }
    parameters { matrix[64, 64] W; }
    model { target += sum(tanh(X * W)); })",
                         5000);
  ASSERT_GT(job.demand.gpu.device.algebra.flops, 0);
  EXPECT_LT(forecast(job, kH100).gradient_seconds, 200e-6);
}

TEST(DeviceChoice, TurnsToOpenClOnlyWithoutCuda) {
  const Job job = regression(50'000);
  DeviceInfo through_opencl = kRtx4090;
  through_opencl.id = "opencl:1:0";
  Machine both({kRtx4090, through_opencl});
  EXPECT_EQ(both.choose(job).device, kRtx4090.id);
  EXPECT_EQ(both.opened, std::vector<std::string>{"cuda"});

  const DeviceInfo broken{.id = "cuda:0", .usable = false, .is_gpu = true};
  const DeviceInfo pocl{.id = "opencl:0:0"};
  EXPECT_EQ(Machine({broken, pocl, through_opencl}).choose(job).device, "opencl:1:0");
  EXPECT_EQ(Machine({broken, pocl}).choose(job).device, "cpu");
}

}  // namespace
}  // namespace stanpede::compiler
