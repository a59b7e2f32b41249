// A driver that runs the CUDA dialect on the host, in a GPU's shapes. PoCL gets groups of one thread, so only
// this tries the barriers and the tiles of chains without a card.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "support/errors.hpp"
#include "support/shared_library.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

class Emulator : public Driver {
 public:
  const DeviceInfo& info() const override { return info_; }
  Machine machine() const override { return {.units = 2}; }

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

  std::unique_ptr<Memory> allocate(size_t words) override { return std::make_unique<Words>(words); }
  std::unique_ptr<Memory> allocate_mailbox(size_t words) override { return allocate(words); }
  void write(Memory& memory, size_t offset, const void* bytes, size_t count) override {
    std::memcpy(memory.host().data() + offset, bytes, count);
  }
  std::unique_ptr<Trip> prepare(const Itinerary& itinerary) override {
    return std::make_unique<Replay>(itinerary);
  }

 private:
  struct Compiled : Module {
    explicit Compiled(SharedLibrary opened) : library(std::move(opened)) {}
    SharedLibrary library;
  };

  // What was never written is a huge number, or a huge index.
  struct Words : Memory {
    explicit Words(size_t count) : words(count) { std::memset(words.data(), 0x7f, 8 * count); }
    std::span<double> host() override { return words; }
    std::vector<double> words;
  };

  struct Replay : Trip {
    explicit Replay(Itinerary route) : itinerary(std::move(route)) {}

    void run() override {
      static std::mutex one_at_a_time;
      const std::lock_guard lock(one_at_a_time);
      const SharedLibrary& library = static_cast<const Compiled*>(itinerary.module)->library;
      void (*emulate)(void (*)(), const int*, const int*, double**, int) = nullptr;
      library.bind(emulate, "emulate");
      std::array memory = {itinerary.data->host().data(), itinerary.work->host().data(),
                           itinerary.inbox->host().data(), itinerary.outbox->host().data()};
      for (const auto& [name, groups, threads] : itinerary.launches) {
        void (*kernel)() = nullptr;
        library.bind(kernel, name.c_str());
        emulate(kernel, groups.data(), threads.data(), memory.data(), itinerary.chains);
      }
    }

    Itinerary itinerary;
  };

  DeviceInfo info_{.id = "cuda:emulated", .name = "emulator", .is_gpu = true};
};

}  // namespace stanpede::targets::gpu
