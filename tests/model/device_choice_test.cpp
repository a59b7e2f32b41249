// The cost model, fed with real gradients and the published figures of cards.
#include "model/device_choice.hpp"

#include <gtest/gtest.h>

#include "support/harness.hpp"

namespace stanpede::model {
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
  return {demand_of(subject.optimised_gradient()), /*chains=*/4, /*cores=*/4, /*lanes=*/4};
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
    return choose_device(job, [&](std::string_view family) {
      opened.emplace_back(family);
      std::vector<DeviceInfo> found = devices_;
      std::erase_if(found, [&](const DeviceInfo& device) { return !device.id.starts_with(family); });
      return found;
    });
  }

  std::vector<std::string> opened;

 private:
  std::vector<DeviceInfo> devices_;
};

TEST(DeviceChoice, OpensNoDriverForASmallOrSequentialModel) {
  Machine machine({kH100});
  EXPECT_EQ(machine.choose(regression(1000)).device, "cpu");
  EXPECT_EQ(machine.choose(recurrence(1'000'000)).device, "cpu");
  EXPECT_TRUE(machine.opened.empty());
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

TEST(DeviceChoice, CountsDenseAlgebraAndMemory) {
  Job job = gaussian_process(600);
  EXPECT_EQ(Machine({kGtx1050Ti}).choose(job).device, "cpu");
  EXPECT_EQ(Machine({kH100}).choose(job).device, kH100.id);
  DeviceInfo cramped = kH100;
  cramped.memory = 1 << 20;
  EXPECT_EQ(Machine({cramped}).choose(job).reason, "The model's matrices do not fit on cuda:3.");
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
}  // namespace stanpede::model
