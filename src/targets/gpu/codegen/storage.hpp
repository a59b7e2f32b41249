// Where buffers lie in a GPU's memory.
#pragma once

#include <string>

#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {

// The data of all kernels, packed in one allocation.
class DataPool {
 public:
  struct Entry {
    ir::TensorPtr tensor;
    int64_t offset;  // in words
    size_t bytes;
  };

  int64_t offset_of(const ir::TensorPtr& tensor);
  const std::vector<Entry>& entries() const { return entries_; }
  int64_t words() const { return words_; }

 private:
  std::vector<Entry> entries_;
  std::map<const ir::Tensor*, int64_t> offsets_;
  int64_t words_ = 0;
};

// One chain's temporaries. Every element takes a word, and word w of a tile's chain c lies at w * tile + c,
// so that a gather serves the whole tile from one cache sector. Word 0 holds the chain's failure.
class Arena {
 public:
  // The same owner gets the same offset each time.
  int64_t offset_of(ir::Value* owner, int64_t words);
  int64_t words() const { return words_; }

 private:
  ValueMap<int64_t> offsets_;
  int64_t words_ = 1;
};

// The C type of a buffer's elements, and of a variable that holds a value.
const char* element_type(const ir::Value* value);
const char* variable_type(const ir::Value* value);

// A variable's name, or a constant's text.
std::string name_of(const ir::Value* value);

}  // namespace stanpede::targets::gpu
