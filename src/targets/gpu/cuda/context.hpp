// A card's context, and what lives in it.
#pragma once

#include "targets/gpu/cuda/api.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets::cuda {

// The API, with the card's context made current in whichever thread calls it.
class Context {
 public:
  explicit Context(int device) { api_.check(api_.retain_context(&handle_, device), "open the card"); }

  const Api* operator->() const {
    api_.set_context(handle_);
    return &api_;
  }
  void check(int error, const char* action, const char* mend = nullptr) const {
    api_.check(error, action, mend);
  }

 private:
  const Api& api_ = Api::get();
  Handle handle_ = nullptr;
};

struct Addressed : gpu::Memory {
  Address address = 0;  // as kernels see it
};

struct CardMemory : Addressed {
  CardMemory(const Context& context, size_t bytes) : cuda(context) {
    cuda.check(cuda->allocate(&address, bytes), "allocate memory on the card");
  }
  ~CardMemory() override { cuda->free(address); }

  const Context& cuda;
};

// Kernels read and write it in place, which is faster than a copy each way.
struct MappedMemory : Addressed {
  MappedMemory(const Context& context, size_t bytes) : cuda(context), length(gpu::elements_in(bytes)) {
    cuda.check(
        cuda->allocate_host(&pointer, bytes, kMapToDevice), "pin memory on the host",
        "The host limits pinned memory, most of all under WSL. Run fewer chains, or use `--device cpu`.");
    cuda.check(cuda->device_address(&address, pointer, 0), "map memory");
  }
  ~MappedMemory() override { cuda->free_host(pointer); }
  std::span<double> host() override { return {static_cast<double*>(pointer), length}; }

  const Context& cuda;
  size_t length;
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

}  // namespace stanpede::targets::cuda
