#include "targets/gpu/codegen/storage.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace stanpede::targets::gpu {
namespace {

constexpr int64_t kLineWords = 16;

int64_t whole_lines(int64_t words) { return (words + kLineWords - 1) / kLineWords * kLineWords; }

std::string real_text(double number) {
  if (!std::isfinite(number)) return fmt::format("FROM_BITS({}L)", std::bit_cast<int64_t>(number));
  std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

int64_t DataPool::offset_of(const ir::TensorPtr& tensor) {
  const auto [entry, is_new] = offsets_.try_emplace(tensor.get(), words_);
  if (is_new) {
    const size_t bytes = tensor->size() * (tensor->scalar == ir::Scalar::F64 ? 8 : 4);
    entries_.push_back({tensor, words_, bytes});
    words_ += whole_lines((bytes + 7) / 8);
  }
  return entry->second;
}

int64_t Arena::offset_of(ir::Value* owner, int64_t words) {
  const int64_t start = words > kLineWords ? whole_lines(words_) : words_;
  const auto [entry, is_new] = offsets_.try_emplace(owner, start);
  if (is_new) words_ = start + words;
  return entry->second;
}

const char* element_type(const ir::Value* value) {
  return value->type.scalar == ir::Scalar::F64 ? "double" : "int";
}

const char* variable_type(const ir::Value* value) {
  return value->type.is_scalar() ? element_type(value) : "wide";
}

std::string name_of(const ir::Value* value) {
  if (!value->is_constant()) return fmt::format("v{}", value->id);
  if (value->type != ir::kReal && value->is(INT32_MIN)) return "(-2147483647 - 1)";
  const std::string text =
      value->type == ir::kReal ? real_text(value->number) : std::to_string(*value->as_int());
  return text.starts_with('-') ? "(" + text + ")" : text;
}

}  // namespace stanpede::targets::gpu
