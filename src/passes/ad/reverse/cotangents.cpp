// Summing the cotangent of each value.
#include <utility>

#include "analysis/arrays.hpp"
#include "passes/ad/reverse/differentiator.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

void Differentiator::add(const Value* old, Value* cotangent) {
  if (cotangent == nullptr || !active_[old] || cotangent->is(0)) return;
  Builder& b = builder();
  Cotangent& sum = cotangents_[old->id];
  if (sum.acc == nullptr && sum.value == nullptr) {
    sum.value = with_known_shape(old, cotangent);
  } else if (sum.acc == nullptr && old->type.is_scalar()) {
    const bool may_vanish = may_vanish_.contains(sum.value) && may_vanish_.contains(cotangent);
    sum.value = b.add(sum.value, cotangent);
    if (may_vanish) may_vanish_.insert(sum.value);
  } else {
    Value* acc = open(old);
    b.for_each(b.dims(cotangent), [&](const Values& at) { b.add_to(acc, at, b.index(cotangent, at)); });
  }
}

// A branch or a call may have lost sizes that the value itself has.
Value* Differentiator::with_known_shape(const Value* old, Value* cotangent) {
  if (!has_constant_shape(old) || has_constant_shape(cotangent)) return cotangent;
  return builder().tabulate(get(old->shape),
                            [&](const Values& at) { return builder().index(cotangent, at); });
}

Value* Differentiator::open(const Value* old) {
  Cotangent& sum = cotangents_[old->id];
  if (sum.acc == nullptr) sum.acc = builder().new_acc(or_zeros(std::exchange(sum.value, nullptr), old));
  return sum.acc;
}

Value* Differentiator::take(const Value* old) {
  const Cotangent sum = std::exchange(cotangents_[old->id], {});
  if (sum.acc == nullptr) return sum.value;
  Value* total = builder().freeze(sum.acc);
  may_vanish_.insert(total);
  return total;
}

Values Differentiator::take(const Values& old) {
  Values taken;
  for (const Value* value : old) taken.push_back(take(value));
  return taken;
}

Value* Differentiator::or_zeros(Value* cotangent, const Value* old) {
  Builder& b = builder();
  return cotangent != nullptr ? cotangent : b.fill(b.real(0), b.dims(get(old)));
}

}  // namespace stanpede::passes
