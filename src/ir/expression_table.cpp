#include "ir/expression_table.hpp"

#include <algorithm>
#include <utility>

namespace stanpede::ir {
namespace {

size_t hash_of(Op op, const Values& operands) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  auto hash = static_cast<uint64_t>(op);
  for (const Value* operand : operands) hash = hash * kGoldenRatio + operand->id;
  return hash * kGoldenRatio >> 32U;
}

}  // namespace

Value* ExpressionTable::find(Op op, const Values& operands) const {
  if (slots_.empty()) return nullptr;
  const size_t hash = hash_of(op, operands);
  for (size_t k = hash;; ++k) {
    const Slot& slot = slots_[k & (slots_.size() - 1)];
    if (slot.value == nullptr) return nullptr;
    if (slot.hash == hash && slot.value->is(op) && slot.value->def->operands == operands) return slot.value;
  }
}

void ExpressionTable::insert(Value* result) {
  if (2 * ++count_ > slots_.size()) {
    const size_t size = std::max<size_t>(8, 2 * slots_.size());
    for (const Slot& slot : std::exchange(slots_, std::pmr::vector<Slot>(size, slots_.get_allocator()))) {
      if (slot.value != nullptr) place(slot);
    }
  }
  place({hash_of(result->def->op, result->def->operands), result});
}

void ExpressionTable::place(const Slot& slot) {
  size_t k = slot.hash;
  while (slots_[k & (slots_.size() - 1)].value != nullptr) ++k;
  slots_[k & (slots_.size() - 1)] = slot;
}

}  // namespace stanpede::ir
