// Gives each buffer and tape of a function its memory: on the stack, in the arena, or on the heap.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "targets/cpu/codegen/regions.hpp"
#include "targets/cpu/codegen/scope.hpp"

namespace stanpede::targets::cpu {

struct Buffer {
  Reg base;
  AliasClass alias;
  int copies = 1;                     // one for each lane, interleaved
  const ir::Value* length = nullptr;  // if known
  // For one that is made within a Map on lanes, the lanes that may ever read it.
  std::optional<Reg> readers;
  std::optional<Arena::Slot> slot;
  bool padded = true;
  bool shared = false;   // other threads write their own elements of it
  bool streams = false;  // it is data, and too large for the nearer caches
};

class Storage {
 public:
  // A function that may recurse has no arena.
  Storage(Scope& scope, const ir::Function& function, Arena* arena);

  const Buffer& of(const ir::Value* buffer) const { return buffers_.at(buffer); }
  void bind(const ir::Value* buffer, Buffer memory) { buffers_[buffer] = std::move(memory); }

  void allocate(const ir::Stmt& alloc);
  // Frees the slots of the buffers that this statement is the last to use.
  void release_after(const ir::Stmt& stmt);

  // For the code generator's own use: `count` whole vectors.
  Buffer take_vectors(ir::Scalar scalar, int lanes, int count);
  void give_back(const Buffer& buffer);

  // Writes a block that is an iteration, or a whole function, and then frees the heap buffers that it took.
  void freeing_heap_buffers(const ir::Block& block, const std::function<void()>& write);

  void new_tape(const ir::Value* tape);
  void push(const ir::Value* tape, const Reg& value);
  Reg pop(const ir::Value* tape);

 private:
  enum class Home : uint8_t { Stack, Arena, Heap };

  struct Uses {
    const ir::Stmt* last = nullptr;  // in the block that makes the buffer
    bool yielded = false;
    bool needs_padding = false;
  };

  void find_uses(const ir::Block& block);
  Home home_of(const ir::Value* buffer) const;
  Buffer take(Home home, ir::Scalar scalar, int64_t most, const Reg& length, int copies);
  bool uses_heap(const ir::Block& block) const;
  Reg take_heap_buffer(const Reg& bytes);
  Reg field(const Reg& heap, size_t offset);

  Scope& scope_;
  FunctionWriter& writer_;
  Arena* arena_;
  std::unordered_map<const ir::Value*, Buffer> buffers_;
  std::unordered_map<const ir::Value*, Uses> uses_;
  std::unordered_map<const ir::Stmt*, std::vector<const ir::Value*>> last_used_by_;
};

// The parameters that every compiled function has, and what it returns.
inline Reg context() { return pointer("%context"); }
inline Reg constants() { return pointer("%constants"); }
Reg stopped();
Reg done();

}  // namespace stanpede::targets::cpu
