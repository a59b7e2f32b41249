// Buffer-form statements for the passes that follow bufferisation. The builder adds them just as given, since
// an expression that it lifted out of a parallel map would pass through memory from one kernel to the next.
#pragma once

#include "ir/builder.hpp"
#include "ir/scalar_ops.hpp"

namespace stanpede::targets::gpu {

inline ir::Value* compute(ir::Builder& b, ir::Op op, const ir::Values& operands) {
  return b.emit(op, operands, {ir::result_type(op, operands)})->result();
}

inline ir::Value* allocate(ir::Builder& b, ir::Scalar scalar, int64_t length) {
  return b.emit(ir::Op::Alloc, {b.integer(static_cast<int>(length))}, {ir::buffer_of(scalar)})->result();
}

inline ir::Value* load(ir::Builder& b, ir::Value* buffer, ir::Value* offset) {
  return b.emit(ir::Op::Load, {buffer, offset}, {{buffer->type.scalar}})->result();
}

inline void store(ir::Builder& b, ir::Value* buffer, ir::Value* offset, ir::Value* value) {
  b.emit(ir::Op::Store, {buffer, offset, value});
}

inline void map_over(ir::Builder& b, int64_t count, ir::Mapping mapping,
                     const std::function<void(ir::Value* i)>& body) {
  const auto yield_nothing = [&](ir::Value* i) {
    body(i);
    return ir::Values{};
  };
  b.map(b.integer(static_cast<int>(count)), yield_nothing, mapping);
}

}  // namespace stanpede::targets::gpu
