#include "targets/gpu/shared_work.hpp"

#include <algorithm>
#include <cstring>

#include "support/threads.hpp"

namespace stanpede::targets::gpu {
namespace {

// Leaves the host's program when a check has failed in a kernel.
struct FailedOnGpu {
  ir::SitePtr site;
};

// A routine has no state of its own, so it finds the chain's through the thread.
thread_local Workspace* current_workspace = nullptr;

// In a mailbox every element starts a word.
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
  const int route = *static_cast<const int32_t*>(operands.front().elements);
  Workspace& workspace = *current_workspace;
  double* in = workspace.inbox(route, 0).data();
  for (const auto& [elements, dims] : operands.subspan(1)) {
    copy_elements(in, sizeof(double), elements, dims[1], dims[0]);
    in += dims[0];
  }
  workspace.run(route, 1);
  if (ir::SitePtr site = workspace.failure(route, 0)) throw FailedOnGpu{std::move(site)};
  const double* out = workspace.outbox(route, 0).data();
  for (const auto& [elements, dims] : results) {
    copy_elements(elements, dims[1], out, sizeof(double), dims[0]);
    out += dims[0];
  }
}

class SharedBatch : public Batch {
 public:
  SharedBatch(const Executable& host, const Installation& installation, int slots) {
    for (int slot = 0; slot < slots; ++slot) chains_.push_back(host.open(1));
    for (int k = 0; k < std::min(slots, available_cores()); ++k) workspaces_.emplace_back(installation, 1);
  }

  std::span<double> input(int slot) override { return chains_[slot]->input(0); }
  std::span<const double> output(int slot) override { return chains_[slot]->output(0); }
  ir::Runtime& runtime(int slot) override { return chains_[slot]->runtime(0); }

  void run(int count) override {
    const int threads = std::min<int>(count, workspaces_.size());
    run_on_threads(threads, [&](int thread) {
      current_workspace = &workspaces_[thread];
      for (int slot = thread; slot < count; slot += threads) {
        try {
          chains_[slot]->run(1);
        } catch (const FailedOnGpu& failed) {
          runtime(slot).failure = {failed.site};
        }
      }
    });
  }

 private:
  std::vector<std::unique_ptr<Batch>> chains_;
  std::vector<Workspace> workspaces_;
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

std::unique_ptr<Executable> share_work(std::unique_ptr<Executable> host,
                                       std::unique_ptr<Installation> installation) {
  return std::make_unique<SharedExecutable>(std::move(host), std::move(installation));
}

}  // namespace stanpede::targets::gpu
