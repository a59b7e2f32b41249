// All of our use of LLVM's libraries: assembly text to an object file, and an object file to code that can
// run.
#pragma once

#include <memory>
#include <string>

#include "targets/cpu/processor.hpp"

namespace stanpede::targets::cpu {

enum class Effort : uint8_t { Least, Full };

// Takes the object file from the disk cache if it can.
std::string compile_object(const std::string& assembly, const Processor& processor, Effort effort);

// An object file, linked to the host's functions.
class LoadedObject {
 public:
  explicit LoadedObject(const std::string& object);
  void* find(const char* name) const;

 private:
  struct Dispose {
    void operator()(void* jit) const;
  };
  std::unique_ptr<void, Dispose> jit_;
};

}  // namespace stanpede::targets::cpu
