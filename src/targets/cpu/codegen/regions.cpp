#include "targets/cpu/codegen/regions.hpp"

#include <cstring>

#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {

size_t element_size(ir::Scalar scalar) {
  return scalar == ir::Scalar::F64 ? sizeof(double) : sizeof(int32_t);
}

// Nothing writes here, so the tensors serve as each other's padding.
size_t Constants::offset_of(const ir::TensorPtr& tensor) {
  auto [found, is_new] = offsets_.try_emplace(tensor);
  if (is_new) {
    size_t bytes = tensor->size() * element_size(tensor->scalar);
    size_ = round_up(size_, bytes < kCacheLine ? sizeof(double) : kCacheLine);
    found->second = kPadding + size_;
    size_ += bytes;
  }
  return found->second;
}

RawMemory Constants::take_image() {
  RawMemory image(size_ + 2 * kPadding);
  for (; !offsets_.empty(); offsets_.erase(offsets_.begin())) {
    const auto& [tensor, offset] = *offsets_.begin();
    size_t bytes = tensor->size() * element_size(tensor->scalar);
    if (bytes > 0) std::memcpy(image.data() + offset, tensor->bytes(), bytes);
  }
  return image;
}

Arena::Slot Arena::take(size_t bytes, ModuleWriter& module) {
  bytes = round_up(bytes, kCacheLine);
  // A much larger slot is better kept for a much larger buffer.
  if (auto fit = free_.lower_bound(bytes); fit != free_.end() && fit->first <= 2 * bytes) {
    return free_.extract(fit).mapped();
  }
  Slot slot{end_ + kPadding, bytes, module.new_alias_class()};
  end_ = slot.offset + bytes;
  return slot;
}

size_t Arena::size() const { return end_ + kPadding; }

}  // namespace stanpede::targets::cpu
