// The two blocks of memory that are laid out while a program is compiled: its data, and its temporaries.
#pragma once

#include <map>
#include <vector>

#include "ir/tensor.hpp"
#include "platform/raw_memory.hpp"
#include "targets/cpu/codegen/llvm_writer.hpp"

namespace stanpede::targets::cpu {

size_t element_size(ir::Scalar scalar);

// Shared by all runs. The code knows only where each tensor starts.
class Constants {
 public:
  size_t offset_of(const ir::TensorPtr& tensor);
  // Lets go of each tensor once it is copied.
  RawMemory take_image();

 private:
  std::map<ir::TensorPtr, size_t> offsets_;
  size_t size_ = 0;
};

// One for each batch. Buffers that are never live together share a slot, and so an alias class.
class Arena {
 public:
  struct Slot {
    size_t offset = 0;
    size_t size = 0;
    AliasClass alias;
  };

  Slot take(size_t bytes, ModuleWriter& module);
  void give_back(const Slot& slot) { free_.emplace(slot.size, slot); }
  size_t size() const;

 private:
  std::multimap<size_t, Slot> free_;
  size_t end_ = 0;
};

}  // namespace stanpede::targets::cpu
