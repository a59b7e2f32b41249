// A driver that runs the CUDA dialect on the host, in a GPU's shapes. PoCL gets groups of one thread, so only
// this tries the barriers and the tiles of chains without a card.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "platform/names.hpp"
#include "platform/shared_library.hpp"
#include "runtime/routines/blas.hpp"
#include "support/errors.hpp"
#include "support/surroundings.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

class Emulator : public Driver {
 public:
  Emulator() {
    if (kIsWindows) skip_test("the emulator needs a C++ compiler");
  }

  const DeviceInfo& info() const override { return info_; }
  Machine machine() const override { return {.units = 2}; }

  bool load_algebra() override { return true; }

  std::unique_ptr<Module> compile(const std::string& source) override {
    char path[] = "/tmp/stanpede-kernels-XXXXXX";
    close(mkstemp(path));
    const std::string command =
        std::string("${CXX:-c++} -x c++ - -shared -fPIC -w -include gpu_emulation.h -o ") + path;
    FILE* compiler = popen(command.c_str(), "w");
    fputs(source.c_str(), compiler);
    const std::optional<SharedLibrary> library =
        pclose(compiler) == 0 ? SharedLibrary::open(path) : std::nullopt;
    unlink(path);
    if (!library) throw DeviceError("the kernels did not compile as C++");
    return std::make_unique<Compiled>(*library);
  }

  std::unique_ptr<Memory> allocate(size_t bytes) override { return std::make_unique<Elements>(bytes); }
  std::unique_ptr<Memory> allocate_pinned(size_t bytes) override { return allocate(bytes); }
  void write(Memory& memory, size_t offset, const void* from, size_t bytes) override {
    std::memcpy(memory.host().data() + elements_in(offset), from, bytes);
  }
  std::unique_ptr<Graph> prepare(const LaunchList& list) override { return std::make_unique<Replay>(list); }

 private:
  struct Compiled : Module {
    explicit Compiled(SharedLibrary opened) : library(std::move(opened)) {}
    SharedLibrary library;
  };

  // What was never written is a huge number, or a huge index.
  struct Elements : Memory {
    explicit Elements(size_t bytes) : elements(elements_in(bytes)) {
      std::memset(elements.data(), 0x7f, bytes);
    }
    std::span<double> host() override { return elements; }
    std::vector<double> elements;
  };

  static void carry_out(const AlgebraCall& call, double* data, double* work) {
    const auto start = [&](const Matrix& matrix) { return (matrix.is_data ? data : work) + matrix.offset; };
    Matrix a = call.matrices[0];
    const Matrix& b = call.matrices[1];
    const Matrix& c = call.matrices.back();
    const CBLAS_TRANSPOSE turn = call.transposed ? CblasTrans : CblasNoTrans;
    const int inner = call.transposed ? a.rows : a.columns;
    char upper = 'U';
    switch (call.kind) {
      case AlgebraCall::Kind::Factor:
        dpotrf_(&upper, &a.rows, start(a), &a.stride, reinterpret_cast<int*>(start(b)));
        return;
      case AlgebraCall::Kind::Solve:
        return cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, turn, CblasNonUnit, b.rows, b.columns, 1,
                           start(a), a.stride, start(b), b.stride);
      case AlgebraCall::Kind::Gram:
        return cblas_dsyrk(CblasRowMajor, CblasLower, turn, b.rows, inner, 1, start(a), a.stride,
                           call.accumulates, start(b), b.stride);
      case AlgebraCall::Kind::Product:
        return cblas_dgemm(CblasRowMajor, turn, call.is_b_transposed ? CblasTrans : CblasNoTrans, c.rows,
                           c.columns, inner, 1, start(a), a.stride, start(b), b.stride, call.accumulates,
                           start(c), c.stride);
    }
  }

  struct Replay : Graph {
    explicit Replay(LaunchList given) : list(std::move(given)) {}

    void start() override {}
    void finish() override {
      if (list.staging != nullptr) std::ranges::copy(list.staging->host(), list.data->host().begin());
      static std::mutex one_at_a_time;
      const std::lock_guard lock(one_at_a_time);
      for (const auto& [module, name, arguments, groups, threads, calls] : list.launches) {
        std::array<double*, 4> memory{};
        std::ranges::transform(arguments, memory.begin(), [](Memory* part) { return part->host().data(); });
        for (int chain = 0; chain < list.chains; ++chain) {
          for (const AlgebraCall& call : calls)
            carry_out(call, memory[0], memory[1] + chain * elements_in(list.work_bytes));
        }
        if (!calls.empty()) continue;
        const SharedLibrary& library = static_cast<const Compiled*>(module)->library;
        void (*emulate)(void (*)(), const int*, const int*, double**, int) = nullptr;
        library.bind(emulate, "emulate");
        void (*kernel)() = nullptr;
        library.bind(kernel, name.c_str());
        emulate(kernel, groups.data(), threads.data(), memory.data(), list.chains);
      }
    }

    LaunchList list;
  };

  DeviceInfo info_{.id = "cuda:emulated", .name = "emulator", .is_gpu = true};
};

}  // namespace stanpede::targets::gpu
