#include "targets/gpu/runtime/shared_work.hpp"

#include <algorithm>
#include <cstring>

#include "platform/thread_pool.hpp"

namespace stanpede::targets::gpu {
namespace {

// Leaves the host's program when a check has failed in a kernel.
struct FailedOnGpu {
  ir::SitePtr site;
};

// A routine has no state of its own, so it finds the chain's through the thread.
thread_local Launcher* current_launcher = nullptr;

// In a pinned buffer an integer takes as much room as a real.
void copy_elements(void* to, size_t to_step, const void* from, size_t from_step, size_t count) {
  if (to_step == from_step) {
    if (count > 0) std::memcpy(to, from, count * to_step);
    return;
  }
  for (size_t k = 0; k < count; ++k) {
    std::memcpy(static_cast<char*>(to) + k * to_step, static_cast<const char*>(from) + k * from_step,
                sizeof(int32_t));
  }
}

// Each buffer's dims are its length, and the bytes of an element.
void launch(std::span<const ir::Operand> operands, std::span<const ir::Operand> results) {
  const int region = *static_cast<const int32_t*>(operands.front().elements);
  double* in = current_launcher->input(region).data();
  for (const auto& [elements, dims, scalar] : operands.subspan(1)) {
    copy_elements(in, sizeof(double), elements, dims[1], dims[0]);
    in += dims[0];
  }
  const Launcher::Outcome outcome = current_launcher->launch(region);
  if (outcome.failure) throw FailedOnGpu{outcome.failure};
  const double* out = outcome.output.data();
  for (const auto& [elements, dims, scalar] : results) {
    copy_elements(elements, dims[1], out, sizeof(double), dims[0]);
    out += dims[0];
  }
}

class ResidentLauncher final : public Launcher {
 public:
  explicit ResidentLauncher(const Installation& installation) : workspace_(installation, 1) {}

  std::span<double> input(int region) override { return workspace_.input(region, 0); }
  Outcome launch(int region) override {
    workspace_.run(region, 1);
    return {workspace_.output(region, 0), workspace_.failure(region, 0)};
  }

 private:
  Workspace workspace_;
};

class SharedBatch : public Batch {
 public:
  SharedBatch(const Executable& host, const Installation& installation, int slots) {
    for (int slot = 0; slot < slots; ++slot) chains_.push_back(host.open(1));
    for (int k = 0; k < std::min(slots, available_cores()); ++k) launchers_.emplace_back(installation);
  }

  std::span<double> input(int slot) override { return chains_[slot]->input(0); }
  std::span<const double> output(int slot) override { return chains_[slot]->output(0); }
  ir::Runtime& runtime(int slot) override { return chains_[slot]->runtime(0); }

  void run(int count) override {
    const int threads = std::min<int>(count, launchers_.size());
    ThreadPool(threads).run(threads, [&](int thread) {
      for (int slot = thread; slot < count; slot += threads) launchers_[thread].run(*chains_[slot]);
    });
  }

 private:
  std::vector<std::unique_ptr<Batch>> chains_;
  std::vector<ResidentLauncher> launchers_;
};

class SharedExecutable : public Executable {
 public:
  SharedExecutable(std::unique_ptr<Executable> host, std::unique_ptr<Installation> installation)
      : host_(std::move(host)), installation_(std::move(installation)) {}

  std::unique_ptr<Batch> open(int slots) const override {
    return std::make_unique<SharedBatch>(*host_, *installation_, slots);
  }

 private:
  std::unique_ptr<Executable> host_;
  std::unique_ptr<Installation> installation_;
};

}  // namespace

const ir::Routine kLaunch{.name = "launch", .run = launch};

void Launcher::run(Batch& chain) {
  current_launcher = this;
  try {
    chain.run(1);
  } catch (const FailedOnGpu& failed) {
    chain.runtime(0).failure = {failed.site};
  }
}

std::unique_ptr<Executable> share_work(std::unique_ptr<Executable> host,
                                       std::unique_ptr<Installation> installation) {
  return std::make_unique<SharedExecutable>(std::move(host), std::move(installation));
}

}  // namespace stanpede::targets::gpu
