#include "model/device_choice.hpp"

#include "passes/analysis.hpp"

namespace stanpede::model {
namespace {

// In additions. A core needs about 200 us for this much, which is several round trips to a GPU.
constexpr double kLeastParallelWork = 4e6;
constexpr double kLeastWidth = 512;
// One GPU thread is this many times slower than a core.
constexpr double kSerialPenalty = 50;

}  // namespace

std::shared_ptr<targets::Device> choose_gpu(const ir::Program& gradient, int chains) {
  double parallel = 0;
  double serial = 0;
  for (const ir::Stmt* stmt : gradient.entry().body->stmts) {
    const double cost = passes::cost_of(*stmt);
    const double width =
        stmt->op == ir::Op::Map && !passes::needs_host(*stmt) ? passes::likely_count(stmt->operands[0]) : 1;
    (width >= kLeastWidth ? parallel : serial) += cost;
  }
  if (parallel * chains < kLeastParallelWork || serial * kSerialPenalty > parallel) return nullptr;
  // CUDA's devices are listed before OpenCL's.
  for (const targets::DeviceInfo& device : targets::list_devices()) {
    if (device.usable && device.is_gpu) return targets::open_device(device.id);
  }
  return nullptr;
}

}  // namespace stanpede::model
