#include "targets/gpu/gpu_device.hpp"

#include "platform/ranks.hpp"
#include "targets/cpu/cpu_device.hpp"
#include "targets/gpu/inspection.hpp"
#include "targets/gpu/runtime/leapfrog_batch.hpp"
#include "targets/gpu/runtime/rounds.hpp"
#include "targets/gpu/runtime/shared_work.hpp"
#include "targets/gpu/runtime/streaming.hpp"
#include "targets/target.hpp"

namespace stanpede::targets::gpu {
namespace {

class GpuBatch : public Batch {
 public:
  GpuBatch(const Installation& installation, int slots) : workspace_(installation, slots), runtimes_(slots) {}

  std::span<double> input(int slot) override { return workspace_.input(0, slot); }
  std::span<const double> output(int slot) override { return workspace_.output(0, slot); }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }

  void run(int count) override {
    workspace_.run(0, count);
    for (int slot = 0; slot < count; ++slot) {
      runtimes_[slot].reset();
      if (ir::SitePtr site = workspace_.failure(0, slot)) runtimes_[slot].failure = {std::move(site)};
    }
  }

 private:
  Workspace workspace_;
  std::vector<ir::Runtime> runtimes_;
};

class GpuExecutable : public Executable {
 public:
  GpuExecutable(std::unique_ptr<Installation> installation, Budget budget, const Footprint& footprint)
      : installation_(std::move(installation)), budget_(std::move(budget)), footprint_(footprint) {}

  std::unique_ptr<Batch> open(int slots) const override {
    return std::make_unique<GpuBatch>(*installation_, slots);
  }

  std::unique_ptr<Batch> open_for_trajectories(int slots, int max_depth) const override {
    if (installation_->regions.front().block_count() > 1) return open(slots);
    if (!installation_->driver->machine().has_float64) return open(slots);  // in which the steps are taken
    const LeapfrogLayout layout(installation_->regions.front(), slots, max_depth,
                                installation_->driver->machine());
    Footprint footprint = footprint_;
    footprint.work += layout.work_bytes + (layout.tail_in(slots) + layout.tail_out(slots)) / slots;
    // Like any batch with memory of its own, it leaves room for another.
    return budget_.chains_at_once(footprint) >= 2 * slots ? open_leapfrog_batch(*installation_, layout)
                                                          : open(slots);
  }

 private:
  std::unique_ptr<Installation> installation_;
  Budget budget_;
  Footprint footprint_;
};

class GpuDevice : public Device {
 public:
  explicit GpuDevice(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}

  const DeviceInfo& info() const override { return driver_->info(); }
  Target target() const override { return {.gpu = driver_->machine()}; }

  std::unique_ptr<Executable> compile(ir::Program program, const CompileOptions& options) override {
    Translation translation = translated(std::move(program), options.dump);
    if (translation.regions.empty()) return open_cpu()->compile(std::move(*translation.host), options);
    if (options.dump) options.dump("kernels", translation.source);
    const Budget budget(info(), options);
    Footprint footprint;
    footprint.cover(translation);
    // A batch has memory of its own only while that leaves room for others.
    if (const int chains = budget.chains_at_once(footprint); chains > 0)
      return in_rounds(resident(std::move(translation), options, budget, footprint), chains,
                       chains / (2 * footprint.tile) * footprint.tile);
    if (!options.slice) budget.refuse(footprint, 1, "it cannot be cut into slices");
    translation = {};
    return stream_in_slices(driver_, budget, footprint,
                            [&](int index, int count) { return translated(options.slice(index, count)); });
  }

  Inspection inspect(ir::Program program, Points points) override {
    Translation translation = translated(std::move(program));
    analysis::Remarks remarks = std::move(translation.remarks);
    return {gpu::inspect(driver_, std::move(translation), points), std::move(remarks)};
  }

 private:
  Translation translated(ir::Program program, const Dump& dump = {}) {
    bool has_routines = false;
    ir::walk(*program.entry().body,
             [&](const ir::Stmt& stmt) { has_routines |= stmt.op == ir::Op::Routine; });
    Machine machine = driver_->machine();
    machine.has_algebra = has_routines && driver_->load_algebra();
    return translate(std::move(program), machine, kLaunch, dump);
  }

  std::unique_ptr<Executable> resident(Translation translation, const CompileOptions& options,
                                       const Budget& budget, const Footprint& footprint) {
    auto installation = std::make_unique<Installation>(driver_, translation);
    if (!translation.host) return std::make_unique<GpuExecutable>(std::move(installation), budget, footprint);
    return share_work(open_cpu()->compile(std::move(*translation.host), options), std::move(installation));
  }

  std::shared_ptr<Driver> driver_;
};

}  // namespace

std::shared_ptr<Device> make_device(std::shared_ptr<Driver> driver) {
  const DeviceInfo& info = driver->info();
  driver->turns = CardTurn::queue_for(info.is_gpu && ranks::count() == 1 ? info.identity() : "");
  return std::make_shared<GpuDevice>(std::move(driver));
}

}  // namespace stanpede::targets::gpu
