#include "targets/gpu/cuda/cuda_driver.hpp"

#include <mutex>

#include "targets/gpu/cuda/cards.hpp"
#include "targets/gpu/cuda/graph.hpp"
#include "targets/gpu/cuda/nvrtc.hpp"
#include "targets/gpu/cuda/toolkit.hpp"

namespace stanpede::targets::cuda {
namespace {

class CudaDriver : public gpu::Driver {
 public:
  explicit CudaDriver(Card card)
      : card_(std::move(card)), nvrtc_(card_.driver_major, card_.architecture), cuda_(card_.handle) {}

  const DeviceInfo& info() const override { return card_.info; }
  gpu::Machine machine() const override { return {.units = card_.info.units}; }

  bool load_algebra() override {
    std::call_once(algebra_sought_, [&] {
      algebra_ = find_algebra(newest_major_for(card_.architecture, card_.driver_major));
    });
    return algebra_ != nullptr;
  }

  std::unique_ptr<gpu::Module> compile(const std::string& source) override {
    return std::make_unique<Cubin>(cuda_, nvrtc_.compile(source));
  }
  std::unique_ptr<gpu::Memory> allocate(size_t bytes) override {
    return std::make_unique<CardMemory>(cuda_, bytes);
  }
  std::unique_ptr<gpu::Memory> allocate_pinned(size_t bytes) override {
    return std::make_unique<MappedMemory>(cuda_, bytes);
  }
  void write(gpu::Memory& memory, size_t offset, const void* from, size_t bytes) override {
    const Address to = static_cast<CardMemory&>(memory).address + offset;
    cuda_.check(cuda_->copy_to_device(to, from, bytes), "copy the data");
    // The copy may return before it has arrived, and a graph's stream would not wait for it.
    cuda_.check(cuda_->wait(nullptr), "copy the data");
  }
  std::unique_ptr<gpu::Graph> prepare(const gpu::LaunchList& list) override {
    // A library may synchronise the card as it starts, which would spoil another thread's recording.
    const std::lock_guard lock(recording_);
    return record_graph(cuda_, list, algebra_);
  }

 private:
  Card card_;
  Nvrtc nvrtc_;
  Context cuda_;
  std::once_flag algebra_sought_;
  std::shared_ptr<const AlgebraApi> algebra_;
  std::mutex recording_;
};

}  // namespace

std::shared_ptr<gpu::Driver> open_card(int ordinal) { return std::make_shared<CudaDriver>(card_at(ordinal)); }

}  // namespace stanpede::targets::cuda
