#include "targets/cpu/codegen/storage.hpp"

#include <algorithm>
#include <cstddef>

#include "ir/views.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Op;

// On the stack, LLVM can turn a buffer into registers.
constexpr int kLongestOnStack = 32;
// A length that is known only by its bound may be far below it.
constexpr size_t kLargestBound = 32 << 20;

bool is_access(const ir::Stmt& stmt) {
  return stmt.op == Op::Load || stmt.op == Op::Store || stmt.op == Op::AddTo;
}

}  // namespace

Reg stopped() { return int32(static_cast<int>(Status::Stopped)); }
Reg done() { return int32(static_cast<int>(Status::Done)); }

Storage::Storage(Scope& scope, const ir::Function& function, Arena* arena)
    : scope_(scope), writer_(scope.writer), arena_(arena) {
  find_uses(*function.body);
  ir::walk(*function.body, [&](const ir::Stmt& stmt) {
    if (stmt.op != Op::Alloc) return;
    const Uses& uses = uses_.at(stmt.result());
    if (!uses.yielded) last_used_by_[uses.last].push_back(stmt.result());
  });
}

void Storage::find_uses(const ir::Block& block) {
  for (const ir::Stmt* stmt : block.stmts) {
    if (stmt->op == Op::Alloc) uses_[stmt->result()].last = stmt;
    for (const ir::Value* operand : stmt->operands) {
      if (!operand->is(Op::Alloc)) continue;
      Uses& uses = uses_[operand];
      uses.last = stmt;
      while (uses.last->parent != operand->block) uses.last = uses.last->parent->owner;
      bool in_runs = !is_access(*stmt) || scope_.lanes.stride(ir::AccessOp(*stmt).offset()) == 1;
      uses.needs_padding = uses.needs_padding || (in_runs && !scope_.lanes.varies(operand));
    }
    for (const ir::Block* nested : stmt->blocks) find_uses(*nested);
  }
  for (const ir::Value* yield : block.yields) {
    if (yield->is(Op::Alloc)) uses_[yield].yielded = true;
  }
}

Storage::Home Storage::home_of(const ir::Value* buffer) const {
  const Uses& uses = uses_.at(buffer);
  const ir::Value* length = ir::AllocOp(*buffer->def).length();
  int copies = scope_.lanes.varies(buffer) ? kMostLanes : 1;
  if (!length->is_constant() && length->range.high * copies * sizeof(double) > kLargestBound)
    return Home::Heap;
  if (length->range.high <= kLongestOnStack && !uses.needs_padding && !uses.yielded) return Home::Stack;
  return arena_ != nullptr ? Home::Arena : Home::Heap;
}

Buffer Storage::take(Home home, ir::Scalar scalar, int64_t most, const Reg& length, int copies) {
  most = std::max<int64_t>(most, 1);
  size_t step = element_size(scalar) * copies;
  Buffer buffer{.copies = copies, .padded = home != Home::Stack};
  if (home == Home::Stack) {
    buffer.base = writer_.stack_slot(Scope::stored_element(scalar), copies, static_cast<int>(most));
    buffer.alias = writer_.module().new_alias_class();
  } else if (home == Home::Arena) {
    buffer.slot = arena_->take(most * step, writer_.module());
    buffer.base = writer_.byte_address(pointer("%arena"), buffer.slot->offset);
    buffer.alias = buffer.slot->alias;
  } else {
    Reg elements = writer_.cast("zext", writer_.intrinsic("smax", {length, int32(1)}), Element::I64);
    Reg heap = take_heap_buffer(writer_.binary("mul", elements, int64(static_cast<int64_t>(step))));
    buffer.base = writer_.load(Element::Ptr, 1, field(heap, offsetof(HeapBuffer, begin)));
    // Heap buffers are reused, but never in the sight of LLVM: a call to the host lies between two uses.
    buffer.alias = writer_.module().new_alias_class();
  }
  return buffer;
}

void Storage::allocate(const ir::Stmt& alloc) {
  const ir::Value* result = alloc.result();
  const ir::Value* length = ir::AllocOp(alloc).length();
  Home home = home_of(result);
  Reg longest = scope_.first(length);
  if (home == Home::Heap && !scope_.lanes.is_uniform(length)) {
    longest = writer_.greatest(writer_.select(scope_.mask, scope_.all(length), int32(0)));
  }
  int copies = scope_.lanes.varies(result) ? scope_.width : 1;
  Buffer buffer = take(home, result->type.scalar, length->range.high, longest, copies);
  buffer.length = length;
  if (scope_.map != nullptr) buffer.readers = scope_.mask;
  bind(result, buffer);
}

void Storage::release_after(const ir::Stmt& stmt) {
  auto found = last_used_by_.find(&stmt);
  if (found == last_used_by_.end()) return;
  for (const ir::Value* buffer : found->second) give_back(of(buffer));
}

Buffer Storage::take_vectors(ir::Scalar scalar, int lanes, int count) {
  Home home = count <= kLongestOnStack ? Home::Stack : arena_ != nullptr ? Home::Arena : Home::Heap;
  return take(home, scalar, count, int32(count), lanes);
}

void Storage::give_back(const Buffer& buffer) {
  if (buffer.slot) arena_->give_back(*buffer.slot);
}

bool Storage::uses_heap(const ir::Block& block) const {
  return std::any_of(block.stmts.begin(), block.stmts.end(), [&](const ir::Stmt* stmt) {
    switch (stmt->op) {
      case Op::If: return uses_heap(ir::IfOp(*stmt).then_block()) || uses_heap(ir::IfOp(*stmt).else_block());
      case Op::Alloc: return home_of(stmt->result()) == Home::Heap;
      case Op::Map: return arena_ == nullptr && scope_.lanes.of(*stmt) > 1;
      default: return stmt->op == Op::NewTape || stmt->op == Op::Call;
    }
  });
}

void Storage::freeing_heap_buffers(const ir::Block& block, const std::function<void()>& write) {
  if (!uses_heap(block)) return write();
  Reg count = field(context(), offsetof(Context, heap_buffers_in_use));
  Reg before = writer_.load(Element::I64, 1, count);
  write();
  writer_.store(before, count);
}

Reg Storage::take_heap_buffer(const Reg& bytes) {
  Reg heap = writer_.call_host(Element::Ptr, "take_heap_buffer", {context(), bytes}, Purity::Impure);
  writer_.leave_if(writer_.compare("eq", heap, pointer("null")), stopped);
  return heap;
}

Reg Storage::field(const Reg& heap, size_t offset) { return writer_.byte_address(heap, offset); }

void Storage::new_tape(const ir::Value* tape) { bind(tape, {take_heap_buffer(int64(0))}); }

void Storage::push(const ir::Value* tape, const Reg& value) {
  const Reg& heap = of(tape).base;
  Reg top_field = field(heap, offsetof(HeapBuffer, top));
  Reg end = writer_.load(Element::Ptr, 1, field(heap, offsetof(HeapBuffer, end)));
  writer_.when(writer_.compare("eq", writer_.load(Element::Ptr, 1, top_field), end), [&] {
    Reg status = writer_.call_host(Element::I32, "grow_tape", {context(), heap}, Purity::Cold);
    writer_.leave_if(writer_.compare("eq", status, stopped()), stopped);
  });
  Reg top = writer_.load(Element::Ptr, 1, top_field);
  writer_.store(scope_.to_memory(value), top);
  writer_.store(writer_.address(top, Element::F64, int32(1)), top_field);
}

Reg Storage::pop(const ir::Value* tape) {
  Reg top_field = field(of(tape).base, offsetof(HeapBuffer, top));
  Reg top = writer_.address(writer_.load(Element::Ptr, 1, top_field), Element::F64, int32(-1));
  writer_.store(top, top_field);
  ir::Scalar scalar = tape->type.scalar;
  return scope_.from_memory(writer_.load(Scope::stored_element(scalar), 1, top), scalar);
}

}  // namespace stanpede::targets::cpu
