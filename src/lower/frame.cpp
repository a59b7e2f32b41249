#include "lower/frame.hpp"

#include <algorithm>
#include <utility>

namespace stanpede::lower {

// One branch of an If.
struct Frame::Side {
  ir::Block* block;
  Slots slots;
  ir::Values yields;
};

// A variable after an If. The leaves at `yielded` are still to be replaced by the If's results.
struct Frame::Merge {
  size_t slot;
  Value value;
  std::vector<size_t> yielded;
  std::vector<bool> keeps_dims;
};

Frame::Frame(Emitter& emitter, ir::Value* target) : emitter_(emitter), slots_(kReservedCount) {
  set_scalar(kTarget, target);
  set_flags(kReturned, emitter.boolean(false));
}

size_t Frame::declare(std::string_view name, Resizing resizing) {
  slots_.push_back({name, nullptr, resizing == Resizing::Forbidden});
  return slots_.size() - 1;
}

size_t Frame::declare(std::string_view name, Value value, Resizing resizing) {
  const size_t slot = declare(name, resizing);
  set(slot, std::move(value));
  return slot;
}

std::optional<size_t> Frame::find(std::string_view name) const {
  for (size_t slot = slots_.size(); slot-- > kReservedCount;) {
    if (slots_[slot].name == name) return slot;
  }
  return std::nullopt;
}

void Frame::set_flags(Reserved last, ir::Value* truth) {
  set_scalar(kSkipping, truth);
  for (size_t flag = kLeaving; flag <= last; ++flag) slots_[flag].value = slots_[kSkipping].value;
}

void Frame::fork(ir::Value* condition, const Action& then, const Action& otherwise) {
  if (const auto known = emitter_.truth(condition)) return *known ? then() : otherwise();
  Side first = run_side(condition, ir::Side::Then, then);
  Side second = run_side(condition, ir::Side::Else, otherwise);

  std::vector<Merge> merges;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (first.slots[slot].value != second.slots[slot].value) merges.push_back(merge(slot, first, second));
  }
  const ir::Values results =
      emitter_.close_if(condition, first.block, first.yields, second.block, second.yields);
  auto result = results.begin();
  for (Merge& merged : merges) {
    for (const size_t k : merged.yielded) {
      Leaf& leaf = merged.value.leaves[k];
      leaf = merged.keeps_dims[k] ? Leaf(*result, leaf.dims()) : Leaf::of(emitter_, *result);
      ++result;
    }
    set(merged.slot, std::move(merged.value));
  }
}

Value Frame::choose(ir::Value* condition, const std::function<Value()>& then,
                    const std::function<Value()>& otherwise) {
  if (const auto known = emitter_.truth(condition)) return *known ? then() : otherwise();
  const Scope scope(*this);
  const size_t chosen = declare({});
  fork(condition, [&] { set(chosen, then()); }, [&] { set(chosen, otherwise()); });
  return *slots_[chosen].value;
}

Frame::Side Frame::run_side(ir::Value* condition, ir::Side side, const Action& action) {
  Slots before = slots_;
  ir::Block* block = emitter_.open_branch(condition, side);
  action();
  emitter_.leave();
  return {block, std::exchange(slots_, std::move(before))};
}

Frame::Merge Frame::merge(size_t slot, Side& then, Side& otherwise) {
  const Value& left = *(then.slots[slot].value ? then : otherwise).slots[slot].value;
  const Value& right = *(otherwise.slots[slot].value ? otherwise : then).slots[slot].value;
  if (left.text != right.text) emitter_.fault("a string or function cannot be chosen at run time");
  const Type type = common_type(emitter_, left.type, right.type);
  const Value first = yield_side(then, slot, right, type);
  const Value second = yield_side(otherwise, slot, left, type);

  Merge merged{slot, first};
  merged.value.is_parameter |= second.is_parameter;
  for (size_t k = 0; k < first.leaves.size(); ++k) {
    merged.keeps_dims.push_back(first.leaves[k].dims() == second.leaves[k].dims());
    if (first.leaves[k].same_as(second.leaves[k])) continue;
    merged.yielded.push_back(k);
    then.yields.push_back(first.leaves[k].store(emitter_));
    otherwise.yields.push_back(second.leaves[k].store(emitter_));
  }
  return merged;
}

// A side that has not given the slot a value will never have it read, so any value of the right type serves.
Value Frame::yield_side(Side& side, size_t slot, const Value& other, const Type& type) {
  emitter_.reenter(side.block);
  const auto& own = side.slots[slot].value;
  Value value = materialize(emitter_, promote(emitter_, own ? *own : placeholder_for(other), type));
  emitter_.leave();
  return value;
}

Value Frame::placeholder_for(const Value& value) const {
  Value placeholder = value;
  for (Leaf& leaf : placeholder.leaves) {
    ir::Values dims = leaf.dims();
    std::ranges::replace_if(
        dims, [&](ir::Value* dim) { return !emitter_.in_scope(dim); }, emitter_.integer(0));
    leaf = Leaf(emitter_.fill(emitter_.zero(leaf.scalar()), dims), dims);
  }
  return placeholder;
}

void Frame::loop(ir::Value* count, const std::vector<size_t>& carried,
                 const std::function<void(ir::Value*)>& body) {
  Slots before = slots_;
  const ir::Values first = starts(carried);
  ir::Block* block = emitter_.open_loop(count, first);
  bind(carried, before, block->args.data() + 1);
  body(block->args.front());
  const ir::Values yields = end_iteration(carried, before);
  emitter_.leave();
  bind(carried, before, emitter_.close_loop(count, first, block, yields).data());
}

void Frame::repeat(ir::Value* go, const std::vector<size_t>& carried,
                   const std::function<ir::Value*()>& body) {
  Slots before = slots_;
  const ir::Values first = starts(carried);
  ir::Block* block = emitter_.open_while(first);
  bind(carried, before, block->args.data());
  ir::Value* go_on = body();
  ir::Values yields = end_iteration(carried, before);
  yields.insert(yields.begin(), go_on);
  emitter_.leave();
  bind(carried, before, emitter_.close_while(go, first, block, yields).data());
}

void Frame::rehearse(const Action& action) {
  Slots before = slots_;
  emitter_.open_while({});
  action();
  emitter_.leave();
  slots_ = std::move(before);
}

ir::Values Frame::starts(const std::vector<size_t>& carried) const {
  ir::Values all;
  for (const size_t slot : carried)
    std::ranges::copy(store(emitter_, *slots_[slot].value), std::back_inserter(all));
  return all;
}

void Frame::bind(const std::vector<size_t>& carried, const Slots& before, ir::Value* const* carries) {
  slots_ = before;
  for (const size_t slot : carried) {
    Value value = *before[slot].value;
    for (Leaf& leaf : value.leaves) leaf = Leaf(*carries++, leaf.dims());
    set(slot, std::move(value));
  }
}

// Also notes in `before` which variables have come to hold parameters.
ir::Values Frame::end_iteration(const std::vector<size_t>& carried, Slots& before) {
  for (const size_t slot : carried) {
    Value start = *before[slot].value;
    start.is_parameter |= slots_[slot].value->is_parameter;
    set(slot,
        conform(emitter_, *slots_[slot].value, start, slot == kResult ? "the result" : slots_[slot].name));
    before[slot].value = std::make_shared<const Value>(std::move(start));
  }
  return starts(carried);
}

}  // namespace stanpede::lower
