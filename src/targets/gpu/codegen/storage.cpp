#include "targets/gpu/codegen/storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace stanpede::targets::gpu {
namespace {

std::string real_text(double number) {
  if (!std::isfinite(number)) return fmt::format("FROM_BITS({}L)", std::bit_cast<int64_t>(number));
  std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string float_text(float number) {
  if (!std::isfinite(number)) return fmt::format("FLOAT_FROM_BITS({})", std::bit_cast<int32_t>(number));
  const std::string text = fmt::format("{}", number);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

}  // namespace

int64_t DataPool::offset_of(const ir::TensorPtr& tensor) {
  const auto [entry, is_new] = offsets_.try_emplace(tensor.get(), bytes_);
  if (is_new) {
    const size_t bytes = tensor->size() * ir::element_bytes(tensor->scalar);
    entries_.push_back({tensor, bytes_, bytes});
    bytes_ += in_whole_lines(bytes);
  }
  return entry->second;
}

int64_t Arena::index_of(ir::Value* owner, int64_t length) {
  const int64_t start = bytes_of(length) > kCacheLineBytes ? in_whole_lines(bytes_) : bytes_;
  const auto [entry, is_new] = offsets_.try_emplace(owner, start);
  if (is_new) bytes_ = start + bytes_of(length);
  return elements_in(entry->second);
}

void Arena::overlay(const std::vector<ValueMap<int64_t>>& lists) {
  const int64_t start = bytes_;
  int64_t end = start;
  for (const ValueMap<int64_t>& lengths : lists) {
    bytes_ = start;
    for (const auto& [owner, length] : lengths) index_of(owner, length);
    end = std::max(end, bytes_);
  }
  bytes_ = end;
}

int64_t Arena::bytes() const { return in_whole_lines(bytes_); }

bool is_packed(ir::Value* buffer, const Buffers& buffers) {
  return buffer->is_float32() && !buffers.has_aliases(buffer);
}

int64_t room_for(ir::Value* buffer, int64_t copies, const Buffers& buffers) {
  return divide_up(buffers.capacity(buffer) * copies, is_packed(buffer, buffers) ? 2 : 1);
}

const char* element_type(ir::Scalar scalar) {
  return scalar == ir::Scalar::F32 ? "float" : scalar == ir::Scalar::F64 ? "double" : "int";
}

const char* variable_type(const ir::Value* value) {
  return value->type.is_scalar() ? element_type(value) : "i64";
}

std::string name_of(const ir::Value* value) {
  if (!value->is_constant()) return fmt::format("v{}", value->id);
  if (!value->is_real() && value->is(INT32_MIN)) return "(-2147483647 - 1)";
  const std::string text = value->is_float32() ? float_text(static_cast<float>(value->number))
                           : value->is_real()  ? real_text(value->number)
                                               : std::to_string(*value->as_int());
  return text.starts_with('-') ? "(" + text + ")" : text;
}

}  // namespace stanpede::targets::gpu
