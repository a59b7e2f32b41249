// Where buffers lie in a GPU's memory.
#pragma once

#include <string>

#include "targets/gpu/driver.hpp"
#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {

// The data of all kernels, packed in one allocation. Sizes and offsets count bytes.
class DataPool {
 public:
  struct Entry {
    ir::TensorPtr tensor;
    int64_t offset;
    size_t bytes;
  };

  int64_t offset_of(const ir::TensorPtr& tensor);
  const std::vector<Entry>& entries() const { return entries_; }
  int64_t bytes() const { return bytes_; }
  // A driver refuses to allocate nothing.
  int64_t bytes_to_allocate() const { return bytes_ + kElementBytes; }

 private:
  std::vector<Entry> entries_;
  std::map<const ir::Tensor*, int64_t> offsets_;
  int64_t bytes_ = 0;
};

// One chain's temporaries. Element e of a tile's chain c lies at e * tile + c, so that a gather serves the
// whole tile from one cache sector. Element 0 holds the chain's failure, and its basic block.
class Arena {
 public:
  // The index of the owner's first element, which is the same each time.
  int64_t index_of(ir::Value* owner, int64_t length);
  // Gives all of the lists the same room. Each holds owners with their lengths, and no two are in use at
  // once.
  void overlay(const std::vector<ValueMap<int64_t>>& lists);
  // In whole cache lines.
  int64_t bytes() const;

 private:
  ValueMap<int64_t> offsets_;
  int64_t bytes_ = kElementBytes;
};

// Whether two of its elements share one of the arena's.
bool is_packed(ir::Value* buffer, const Buffers& buffers);
// The arena's elements that so many copies of it take.
int64_t room_for(ir::Value* buffer, int64_t copies, const Buffers& buffers);

// The C type of a buffer's elements, and of a variable that holds a value.
const char* element_type(ir::Scalar scalar);
inline const char* element_type(const ir::Value* value) { return element_type(value->type.scalar); }
const char* variable_type(const ir::Value* value);

// A variable's name, or a constant's text.
std::string name_of(const ir::Value* value);

}  // namespace stanpede::targets::gpu
