#include "passes/memory/tapes.hpp"

#include "ir/views.hpp"

namespace stanpede::passes {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// Past these, a tape is left to grow. A bound that rests on a range may be far from the truth.
constexpr double kLongestBound = 1 << 28;
constexpr double kLongestLooseBound = 1 << 22;

// The counts whose product bounds the elements that one Push adds. A null one is unknown.
Values factors_of(const ir::Stmt& push, const ir::Block* home) {
  const Value* pushed = ir::PushOp(push).value();
  Values factors = pushed->shape;
  factors.resize(pushed->type.rank);
  for (const ir::Block* block = push.parent; block != home; block = block->owner->parent) {
    const ir::Stmt& owner = *block->owner;
    if (owner.is_loop())
      factors.push_back(owner.op == Op::While ? nullptr : ir::CountedOp(owner).trip_count());
  }
  return factors;
}

// Null if there is no bound.
Value* bound_of(ir::Builder& builder, const Value& tape, std::span<const ir::Stmt* const> users,
                const Tape::Translate& translate) {
  Value* bound = builder.integer(0);
  double most = 0;
  double limit = kLongestBound;
  for (const ir::Stmt* user : users) {
    if (user->op == Op::Pop) continue;
    if (user->op != Op::Push) return nullptr;
    Value* product = builder.integer(1);
    double largest = 1;
    for (const Value* factor : factors_of(*user, tape.block)) {
      if (factor == nullptr) return nullptr;
      Value* known = translate(factor);
      if (known == nullptr) {
        known = builder.integer(static_cast<int>(factor->range.high));
        limit = kLongestLooseBound;
      }
      product = builder.mul(product, builder.apply(Op::Max, {known, builder.integer(0)}));
      largest *= static_cast<double>(std::max<int64_t>(known->range.high, 0));
    }
    bound = builder.add(bound, product);
    most += largest;
  }
  return most <= limit ? bound : nullptr;
}

}  // namespace

Tape::Tape(ir::Builder& builder, const Value& tape, std::span<const ir::Stmt* const> users,
           const Translate& translate)
    : builder_(builder), memory_(builder) {
  if (Value* bound = bound_of(builder, tape, users, translate)) {
    elements_ = memory_.allocate(tape.type.scalar, {bound});
    length_ = memory_.duplicate(Place::filled(builder.integer(0)));
  } else {
    growing_ = builder.emit(Op::NewTape, {}, {type_of(tape)})->result();
  }
}

void Tape::push(const Place& from) {
  Value* size = memory_.size(from.dims);
  if (growing_ == nullptr) {
    Value* length = memory_.load(length_);
    memory_.copy({elements_.buffer, length, from.dims}, from);
    memory_.store(length_, builder_.add(length, size));
  } else if (from.dims.empty()) {
    builder_.emit(Op::Push, {growing_, memory_.load(from)});
  } else {
    builder_.loop(size, {}, [&](Value* i, const Values&) {
      builder_.emit(Op::Push, {growing_, memory_.load(from, i)});
      return Values{};
    });
  }
}

Place Tape::take(const Values& dims) {
  Value* rest = builder_.sub(memory_.load(length_), memory_.size(dims));
  memory_.store(length_, rest);
  return {elements_.buffer, rest, dims};
}

Value* Tape::pop() {
  if (growing_ == nullptr) return memory_.load(take({}));
  return builder_.emit(Op::Pop, {growing_}, {{growing_->type.scalar}})->result();
}

void Tape::pop(const Place& to) {
  if (growing_ == nullptr) return memory_.copy(to, take(to.dims));
  Value* size = memory_.size(to.dims);
  builder_.loop(size, {}, [&](Value* i, const Values&) {
    memory_.store(to, builder_.sub(builder_.sub(size, builder_.integer(1)), i), pop());
    return Values{};
  });
}

}  // namespace stanpede::passes
