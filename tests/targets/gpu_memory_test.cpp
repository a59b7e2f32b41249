// Devices too small for the data or the chains.
#include <gmock/gmock.h>

#include "compiler/compiler.hpp"
#include "model/readers.hpp"
#include "syntax/load.hpp"
#include "targets/gpu/gpu_device.hpp"
#include "targets/gpu/runtime/budget.hpp"
#include "targets/gpu_emulator.hpp"

namespace stanpede::targets::gpu {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

// 480 KB of data. The last rows alone reject a point with a large intercept.
constexpr const char* kRegression = R"(
transformed data {
  matrix[6000, 9] X;
  vector[6000] y;
  for (i in 1:6000) { y[i] = i / 6000.0; for (k in 1:9) X[i, k] = sin(i * k); }
}
parameters { real a; vector[9] b; }
model { b ~ std_normal(); target += 1e-3 * sum(log1m(y .* inv_logit(X * b) * a)); })";

// The same rows, after a decomposition that only the host has.
constexpr const char* kPartlyOnHost = R"(
transformed data {
  matrix[6000, 9] X;
  vector[6000] y;
  for (i in 1:6000) { y[i] = i / 6000.0; for (k in 1:9) X[i, k] = sin(i * k); }
}
parameters { real a; vector[9] b; }
model {
  vector[9] c = eigenvalues_sym(diag_matrix(linspaced_vector(9, 1, 9)) + b * b') .* b;
  target += 1e-3 * sum(log1m(y .* inv_logit(X * c) * a));
})";

constexpr const char* kLogOfSum = R"(
transformed data { vector[60000] y = sin(linspaced_vector(60000, 0, 99)); }
parameters { real a; }
model { target += log(sum(exp(a * y))); })";

// Keeps the peak of what is allocated, with the staging buffers left out: they lie on the host.
class MeteredEmulator : public Emulator {
 public:
  // Enough that the scheduler gives the rows a grid.
  Machine machine() const override { return {.units = 16}; }

  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return std::make_unique<Metered>(Emulator::allocate(bytes), *this);
  }
  std::unique_ptr<Memory> allocate_staging(size_t bytes) override {
    ++staging_buffers;
    return Emulator::allocate(bytes);
  }

  size_t peak_bytes = 0;
  int staging_buffers = 0;

 protected:
  size_t bytes_ = 0;

 private:
  struct Metered : Memory {
    Metered(std::unique_ptr<Memory> given, MeteredEmulator& owner) : inner(std::move(given)), meter(owner) {
      meter.bytes_ += inner->host().size_bytes();
      meter.peak_bytes = std::max(meter.peak_bytes, meter.bytes_);
    }
    ~Metered() override { meter.bytes_ -= inner->host().size_bytes(); }
    std::span<double> host() override { return inner->host(); }

    std::unique_ptr<Memory> inner;
    MeteredEmulator& meter;
  };
};

std::unique_ptr<Executable> gradient_on(Device& device, const char* stan, uint64_t memory) {
  std::vector<std::string> notes;
  compiler::Compiler compiler({.device_memory = memory});
  const io::DataFile data = io::DataFile::from_text("{}");
  const lower::Lowering lowering(syntax::load_program(SourceFile{"test.stan", stan}, notes),
                                 model::data_reader(data), compiler.evaluator());
  compiler::Pipeline density = compiler.pipeline("density", lowering.density({}));
  density.optimise_density();
  compiler::Gradient gradient(density);
  return compiler.compile(gradient, device);
}

// Chain 2 is rejected, and has no results.
std::vector<std::vector<double>> results_of(const Executable& executable, int chains) {
  const auto batch = executable.open(chains);
  for (int chain = 0; chain < chains; ++chain) {
    std::ranges::fill(batch->input(chain), chain == 2 ? 0 : 0.01 * (chain + 1));
    if (chain == 2) batch->input(chain)[0] = 2.01;
  }
  batch->run(chains);
  std::vector<std::vector<double>> results(chains);
  for (int chain = 0; chain < chains; ++chain) {
    EXPECT_EQ(batch->runtime(chain).failure.has_value(), chain == 2) << chain;
    if (chain != 2) results[chain].assign(batch->output(chain).begin(), batch->output(chain).begin() + 11);
  }
  return results;
}

void expect_streaming_within_the_limit(const char* stan) {
  constexpr uint64_t kLimit = 400 << 10;
  const auto wanted = results_of(*gradient_on(*open_device("cpu"), stan, 0), 6);
  const auto meter = std::make_shared<MeteredEmulator>();
  for (const std::shared_ptr<Device>& device : {make_device(meter), open_device("opencl")}) {
    const auto streamed = gradient_on(*device, stan, kLimit);
    const auto got = results_of(*streamed, 6);
    for (size_t chain = 0; chain < got.size(); ++chain) {
      EXPECT_THAT(got[chain], Pointwise(DoubleNear(1e-12), wanted[chain]));
    }
    EXPECT_EQ(results_of(*streamed, 1)[0], got[0]);
  }
  EXPECT_GT(meter->staging_buffers, 2);
  EXPECT_LE(meter->peak_bytes, kLimit);
}

TEST(SmallDevices, DataThatDoesNotFitIsStreamed) { expect_streaming_within_the_limit(kRegression); }
TEST(SmallDevices, AModelPartlyOnTheHostIsStreamedToo) { expect_streaming_within_the_limit(kPartlyOnHost); }

// As under WSL, only so much of the host's memory can be pinned.
class EmulatorWithPinLimit : public MeteredEmulator {
 public:
  explicit EmulatorWithPinLimit(size_t bytes) : limit_(bytes) {}

  std::unique_ptr<Memory> allocate(size_t bytes) override { return Emulator::allocate(bytes); }
  std::unique_ptr<Memory> allocate_staging(size_t bytes) override { return allocate_pinned(bytes); }
  std::unique_ptr<Memory> allocate_pinned(size_t bytes) override {
    if (bytes_ + bytes > limit_) throw DeviceError("no more can be pinned");
    return MeteredEmulator::allocate(bytes);
  }

 private:
  size_t limit_;
};

TEST(SmallDevices, DataThatCannotBePinnedIsStreamedAllTheSame) {
  const auto results_within = [](const std::shared_ptr<Driver>& driver) {
    return results_of(*gradient_on(*make_device(driver), kRegression, 400 << 10), 4);
  };
  const auto roomy = std::make_shared<EmulatorWithPinLimit>(1 << 30);
  const auto wanted = results_within(roomy);
  ASSERT_GT(roomy->peak_bytes, 480'000);
  for (const size_t limit : {size_t{4000}, size_t{300'000}, roomy->peak_bytes - 8})
    EXPECT_EQ(results_within(std::make_shared<EmulatorWithPinLimit>(limit)), wanted) << limit;
}

TEST(SmallDevices, ChainsThatDoNotFitTakeTurnsWithTheSameResults) {
  constexpr int kChains = 41;
  const auto roomy = std::make_shared<MeteredEmulator>(), tight = std::make_shared<MeteredEmulator>();
  const auto wanted = results_of(*gradient_on(*make_device(roomy), kRegression, 0), kChains);
  const uint64_t limit = (roomy->peak_bytes + 480'000) / 2;
  EXPECT_EQ(results_of(*gradient_on(*make_device(tight), kRegression, limit), kChains), wanted);
  EXPECT_EQ(tight->staging_buffers, 0);
  EXPECT_LE(tight->peak_bytes, limit);
}

TEST(SmallDevices, WhatCannotBeCutIsRefusedWithBothSizes) {
  const auto device = make_device(std::make_shared<Emulator>());
  EXPECT_THAT([&] { gradient_on(*device, kLogOfSum, 200 << 10); },
              ThrowsMessage<DeviceError>(
                  AllOf(HasSubstr("the model needs "), HasSubstr("--device-memory allows 0.2 MB"))));
}

TEST(SmallDevices, TheCardsOwnLimitsCountToo) {
  const Footprint footprint{.data = 8 << 20, .work = 1 << 20, .tile = 4};
  DeviceInfo card{.memory = 64 << 20, .float64_rate = 1e11};
  EXPECT_EQ(Budget(card, {}).chains_at_once(footprint), 36);
  card.largest_allocation = 16 << 20;
  EXPECT_EQ(Budget(card, {}).chains_at_once(footprint), 16);
  card.has_watchdog = true;
  EXPECT_EQ(Budget(card, {.operations = 3e8}).chains_at_once(footprint), 8);
  card.largest_allocation = 4 << 20;
  EXPECT_EQ(Budget(card, {}).chains_at_once(footprint), 0);
}

}  // namespace
}  // namespace stanpede::targets::gpu
