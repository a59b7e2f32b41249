// Runs value-form programs through the GPU's passes.
#pragma once

#include <algorithm>

#include "buffers/random_ir.hpp"
#include "passes/memory/bufferise.hpp"
#include "passes/memory/layout.hpp"
#include "targets/gpu/gpu_device.hpp"
#include "targets/gpu/passes/schedule.hpp"
#include "targets/gpu/runtime/shared_work.hpp"
#include "targets/gpu_emulator.hpp"

namespace stanpede::testing {

// The emulator and OpenCL or, if $STANPEDE_TEST_DEVICE names one, just that device.
inline std::vector<std::shared_ptr<targets::Device>> gpus_under_test() {
  if (const char* asked = std::getenv("STANPEDE_TEST_DEVICE")) {
    if (asked != std::string_view("emulator")) return {targets::open_device(asked)};
    return {targets::gpu::make_device(std::make_shared<targets::gpu::Emulator>())};
  }
  return {targets::gpu::make_device(std::make_shared<targets::gpu::Emulator>()),
          targets::open_device("opencl")};
}

inline ir::Program buffer_form(const ir::Program& scheduled) {
  return passes::bufferise(passes::choose_layouts(scheduled), passes::Results::Packed);
}

// By default, what an H100 would be given.
inline targets::gpu::Translation translated(const ir::Program& program, targets::gpu::Machine machine = {}) {
  return targets::gpu::translate(buffer_form(targets::gpu::schedule_for_gpu(program, machine)), machine,
                                 targets::gpu::kLaunch);
}

class OnGpu {
 public:
  static constexpr int kSlots = 5;

  OnGpu(targets::Device& device, const ir::Program& scheduled)
      : executable_(device.compile(buffer_form(scheduled), {})), batch_(executable_->open(kSlots)) {}

  // Gives the results for each input.
  std::vector<std::vector<double>> run(const std::vector<std::vector<double>>& inputs) {
    for (size_t slot = 0; slot < inputs.size(); ++slot)
      std::ranges::copy(inputs[slot], batch_->input(slot).begin());
    batch_->run(inputs.size());
    std::vector<std::vector<double>> outputs;
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      outputs.emplace_back(batch_->output(slot).begin(), batch_->output(slot).end());
    }
    return outputs;
  }

  ir::Runtime& runtime(int slot) { return batch_->runtime(slot); }
  ir::SitePtr failed_site(int slot) { return runtime(slot).failure ? runtime(slot).failure->site : nullptr; }

 private:
  std::unique_ptr<targets::Executable> executable_;
  std::unique_ptr<targets::Batch> batch_;
};

}  // namespace stanpede::testing
