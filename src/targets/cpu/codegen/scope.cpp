#include "targets/cpu/codegen/scope.hpp"

namespace stanpede::targets::cpu {

Element element_of(ir::Scalar scalar) {
  return scalar == ir::Scalar::Bool ? Element::I1 : Scope::stored_element(scalar);
}

Element Scope::stored_element(ir::Scalar scalar) {
  if (scalar == ir::Scalar::F32) return Element::F32;
  return scalar == ir::Scalar::F64 ? Element::F64 : Element::I32;
}

Reg Scope::first(const ir::Value* value) const {
  if (!value->is_constant()) return registers_[value->id];
  if (value->is_real()) return real(value->number, element_of(value->type.scalar));
  return value->type == ir::kInt ? int32(*value->as_int()) : truth(value->number != 0);
}

Reg Scope::all(const ir::Value* value) {
  if (lanes.stride(value).value_or(0) == 0) return first(value);
  return writer.binary("add", first(value), ramp(width, *lanes.stride(value)));
}

Reg Scope::all_as(const ir::Value* like, const ir::Value* value) {
  return writer.splat(all(value), lanes.varies(like) ? width : 1);
}

void Scope::bind(const ir::Value* value, const Reg& reg) {
  registers_[value->id] = writer.splat(reg, lanes.varies(value) ? width : 1);
}

Reg Scope::to_memory(const Reg& value) {
  return value.element == Element::I1 ? writer.cast("zext", value, Element::I32) : value;
}

Reg Scope::from_memory(const Reg& stored, ir::Scalar scalar) {
  return scalar == ir::Scalar::Bool ? writer.compare("ne", stored, int32(0)) : stored;
}

}  // namespace stanpede::targets::cpu
