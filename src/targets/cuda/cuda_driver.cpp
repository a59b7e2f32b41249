#include "targets/cuda/cuda_driver.hpp"

#include <fmt/core.h>

#include <mutex>

#include "support/errors.hpp"
#include "targets/cuda/graph_trip.hpp"
#include "targets/cuda/nvrtc.hpp"

namespace stanpede::targets::cuda {
namespace {

int card_count() {
  int count = 0;
  Api::get().check(Api::get().device_count(&count), "count the cards");
  return count;
}

int device_at(int ordinal) {
  if (ordinal >= card_count()) {
    throw DeviceError(fmt::format("there is no cuda:{}. `stanpede devices` lists the devices.", ordinal));
  }
  int device = 0;
  Api::get().check(Api::get().device_at(&device, ordinal), "find the card");
  return device;
}

DeviceInfo describe(int ordinal) {
  std::array<char, 256> name{};
  Api::get().check(Api::get().device_name(name.data(), name.size() - 1, device_at(ordinal)), "name the card");
  return {.id = fmt::format("cuda:{}", ordinal), .name = name.data(), .is_gpu = true};
}

int driver_major() {
  int version = 0;
  Api::get().check(Api::get().driver_version(&version), "tell its version");
  return version / 1000;
}

class CudaDriver : public gpu::Driver {
 public:
  explicit CudaDriver(int ordinal)
      : info_(describe(ordinal)), device_(device_at(ordinal)), nvrtc_(driver_major()), cuda_(device_) {}

  const DeviceInfo& info() const override { return info_; }
  gpu::Machine machine() const override { return {.units = attribute(kMultiprocessorCount)}; }

  bool load_algebra() override {
    if (!algebra_) algebra_ = find_algebra(driver_major());
    return algebra_ != nullptr;
  }

  std::unique_ptr<gpu::Module> compile(const std::string& source) override {
    const int architecture = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor);
    return std::make_unique<Cubin>(cuda_, nvrtc_.compile(source, architecture));
  }
  std::unique_ptr<gpu::Memory> allocate(size_t words) override {
    return std::make_unique<CardMemory>(cuda_, words);
  }
  std::unique_ptr<gpu::Memory> allocate_mailbox(size_t words) override {
    return std::make_unique<MappedMemory>(cuda_, words);
  }
  void write(gpu::Memory& memory, size_t offset, const void* bytes, size_t byte_count) override {
    const Address to = static_cast<CardMemory&>(memory).address + 8 * offset;
    cuda_.check(cuda_->copy_to_device(to, bytes, byte_count), "copy the data");
    // The copy may return before it has arrived, and a trip's stream would not wait for it.
    cuda_.check(cuda_->wait(nullptr), "copy the data");
  }
  std::unique_ptr<gpu::Trip> prepare(const gpu::Itinerary& itinerary) override {
    // A library may synchronise the card as it starts, which would spoil another thread's recording.
    const std::lock_guard lock(recording_);
    return record_trip(cuda_, itinerary, algebra_);
  }

 private:
  int attribute(int which) const {
    int value = 0;
    cuda_.check(cuda_->device_attribute(&value, which, device_), "describe the card");
    return value;
  }

  DeviceInfo info_;
  int device_;
  Nvrtc nvrtc_;
  Context cuda_;
  std::shared_ptr<const AlgebraApi> algebra_;
  std::mutex recording_;
};

}  // namespace

std::vector<DeviceInfo> list_cards() {
  std::vector<DeviceInfo> cards;
  for (int ordinal = 0; ordinal < card_count(); ++ordinal) cards.push_back(describe(ordinal));
  try {
    const Nvrtc compiler(driver_major());
  } catch (const DeviceError& missing) {
    for (DeviceInfo& card : cards) {
      card.usable = false;
      card.reason = missing.what();
    }
  }
  return cards;
}

std::shared_ptr<gpu::Driver> open_card(int ordinal) { return std::make_shared<CudaDriver>(ordinal); }

}  // namespace stanpede::targets::cuda
