#include "targets/cuda/cuda_driver.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"
#include "targets/cuda/api.hpp"
#include "targets/cuda/nvrtc.hpp"

namespace stanpede::targets::cuda {
namespace {

// The API, with the card's context made current in whichever thread calls it.
class Context {
 public:
  explicit Context(int device) { api_.check(api_.retain_context(&handle_, device), "open the card"); }

  const Api* operator->() const {
    api_.set_context(handle_);
    return &api_;
  }
  void check(int error, const char* action) const { api_.check(error, action); }

 private:
  const Api& api_ = Api::get();
  Handle handle_ = nullptr;
};

struct CardMemory : gpu::Memory {
  CardMemory(const Context& context, size_t words) : cuda(context) {
    cuda.check(cuda->allocate(&address, 8 * words), "allocate memory on the card");
  }
  ~CardMemory() override { cuda->free(address); }

  const Context& cuda;
  Address address = 0;
};

// Kernels read and write it in place, which is faster than a copy each way.
struct MappedMemory : gpu::Memory {
  MappedMemory(const Context& context, size_t count) : cuda(context), words(count) {
    cuda.check(cuda->allocate_host(&pointer, 8 * words, kMapToDevice), "allocate mapped memory");
  }
  ~MappedMemory() override { cuda->free_host(pointer); }
  std::span<double> host() override { return {static_cast<double*>(pointer), words}; }

  const Context& cuda;
  size_t words;
  void* pointer = nullptr;
};

struct Cubin : gpu::Module {
  Cubin(const Context& context, const std::string& image) : cuda(context) {
    cuda.check(cuda->load_module(&handle, image.data()), "load the kernels");
  }
  ~Cubin() override { cuda->unload_module(handle); }

  const Context& cuda;
  Handle handle = nullptr;
};

class GraphTrip : public gpu::Trip {
 public:
  explicit GraphTrip(const Context& context) : cuda_(context) {
    cuda_.check(cuda_->create_stream(&stream_, kNonBlockingStream), "create a stream");
  }
  ~GraphTrip() override {
    if (replay_ != nullptr) cuda_->destroy_replay(replay_);
    cuda_->destroy_stream(stream_);
  }

  void record(const gpu::Itinerary& itinerary) {
    Address data = static_cast<CardMemory*>(itinerary.data)->address;
    Address work = static_cast<CardMemory*>(itinerary.work)->address;
    Address inbox = mapped(*itinerary.inbox);
    Address outbox = mapped(*itinerary.outbox);
    int chains = itinerary.chains;
    std::array<void*, 6> arguments = {&data, &work, &work, &inbox, &outbox, &chains};
    Handle module = static_cast<const Cubin*>(itinerary.module)->handle;

    cuda_.check(cuda_->begin_capture(stream_, kRelaxedCapture), "record a graph");
    for (const auto& [kernel, groups, threads] : itinerary.launches) {
      Handle function = nullptr;
      cuda_.check(cuda_->find_function(&function, module, kernel.c_str()), "find a kernel");
      cuda_.check(cuda_->launch(function, groups[0], groups[1], 1, threads[0], threads[1], 1, 0, stream_,
                                arguments.data(), nullptr),
                  "launch a kernel");
    }
    Handle graph = nullptr;
    cuda_.check(cuda_->end_capture(stream_, &graph), "record a graph");
    const int error = cuda_->instantiate_graph(&replay_, graph, 0);
    cuda_->destroy_graph(graph);
    cuda_.check(error, "build a graph");
  }

  void run() override {
    cuda_.check(cuda_->launch_replay(replay_, stream_), "launch the kernels");
    cuda_.check(cuda_->wait(stream_), "run the kernels");
  }

 private:
  Address mapped(gpu::Memory& mailbox) const {
    Address address = 0;
    cuda_.check(cuda_->device_address(&address, mailbox.host().data(), 0), "map memory");
    return address;
  }

  const Context& cuda_;
  Handle stream_ = nullptr;
  Handle replay_ = nullptr;
};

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
    auto trip = std::make_unique<GraphTrip>(cuda_);
    trip->record(itinerary);
    return trip;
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
