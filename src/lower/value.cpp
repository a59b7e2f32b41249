#include "lower/value.hpp"

#include <algorithm>

#include "ir/views.hpp"
#include "lower/labels.hpp"

namespace stanpede::lower {
namespace {

void append_leaf_types(const Type& type, int outer_rank, std::vector<ir::Type>& types) {
  const int rank = outer_rank + rank_of(type);
  switch (syntax::scalar_of(type.base)) {
    case Base::Int: types.push_back(ir::array_of(ir::Scalar::I32, rank)); break;
    case Base::Real: types.push_back(ir::array_of(ir::Scalar::F64, rank)); break;
    case Base::Complex: types.insert(types.end(), 2, ir::array_of(ir::Scalar::F64, rank)); break;
    default:
      for (const Type& member : type.members) append_leaf_types(member, rank, types);
  }
}

void append_promoted(Emitter& emitter, const Type& from, const Type& to, const Leaf*& next,
                     std::vector<Leaf>& leaves) {
  if (from.base == Base::Tuple) {
    for (size_t k = 0; k < from.members.size(); ++k) {
      append_promoted(emitter, from.members[k], to.members[k], next, leaves);
    }
    return;
  }
  leaves.push_back(to.base == Base::Int ? *next : as_reals(emitter, *next));
  ++next;
  if (syntax::scalar_of(from.base) == Base::Complex) {
    leaves.push_back(*next++);
  } else if (syntax::scalar_of(to.base) == Base::Complex) {
    leaves.push_back(Leaf::view(ir::Scalar::F64, leaves.back().dims(),
                                [zero = emitter.real(0)](const ir::Values&) { return zero; }));
  }
}

}  // namespace

Leaf::Leaf(ir::Value* stored, ir::Values dims)
    : scalar_(stored->type.scalar), dims_(std::move(dims)), stored_(stored) {}

Leaf Leaf::view(ir::Scalar scalar, ir::Values dims, Element element) {
  if (dims.empty()) return Leaf(element({}));
  Leaf leaf;
  leaf.scalar_ = scalar;
  leaf.dims_ = std::move(dims);
  leaf.element_ = std::make_shared<const Element>(std::move(element));
  return leaf;
}

ir::Value* Leaf::at(ir::Builder& builder, const ir::Values& indexes) const {
  return is_view() ? (*element_)(indexes) : builder.index(stored_, indexes);
}

ir::Value* Leaf::store(ir::Builder& builder) const {
  return is_view() ? builder.tabulate(dims_, *element_) : stored_;
}

Leaf Leaf::with_dims(ir::Builder& builder, ir::Values dims) const {
  return view(scalar_, std::move(dims),
              [&builder, leaf = *this](const ir::Values& indexes) { return leaf.at(builder, indexes); });
}

Leaf as_reals(Emitter& emitter, const Leaf& leaf) {
  if (ir::is_real(leaf.scalar())) return leaf;
  return Leaf::view(ir::Scalar::F64, leaf.dims(), [&emitter, leaf](const ir::Values& indexes) {
    return emitter.as_real(leaf.at(emitter, indexes));
  });
}

// The elements of an empty array have no shape to disagree on.
Leaf with_shape(Emitter& emitter, const Leaf& leaf, const ir::Values& dims, std::string_view name) {
  if (leaf.dims() == dims) return leaf;
  ir::Value* is_empty = emitter.boolean(false);
  for (size_t k = 0; k < dims.size(); ++k) {
    const std::string dimension = dims.size() > 1 ? " in dimension " + std::to_string(k + 1) : "";
    emitter.guard(emitter.either(is_empty, emitter.eq(leaf.dims()[k], dims[k])), name, " has size ", dims[k],
                  dimension, ", but is given a value of size ", leaf.dims()[k]);
    is_empty = emitter.either(is_empty, emitter.eq(dims[k], emitter.integer(0)));
  }
  return leaf.with_dims(emitter, dims);
}

int rank_of(const Type& type) { return type.array_rank + syntax::rank_of(type.base); }

std::vector<ir::Type> leaf_types(const Type& type) {
  std::vector<ir::Type> types;
  append_leaf_types(type, 0, types);
  return types;
}

Type indexed_type(Type type, int count) {
  const int beyond_arrays = count - type.array_rank;
  type.array_rank = std::max(0, -beyond_arrays);
  if (beyond_arrays == syntax::rank_of(type.base)) {
    type.base = syntax::scalar_of(type.base);
  } else if (beyond_arrays > 0) {
    type.base = type.base == Base::Matrix ? Base::RowVector : Base::ComplexRowVector;
  }
  return type;
}

Value scalar_value(ir::Value* scalar) {
  return {{scalar->is_real() ? Base::Real : Base::Int}, {Leaf(scalar)}};
}

Value truth_value(Emitter& emitter, ir::Value* truth) {
  return scalar_value(emitter.select(truth, emitter.integer(1), emitter.integer(0)));
}

Value string_value(std::string_view text) { return {.type = {Base::String}, .text = text}; }

Value stored_value(ir::Builder& builder, Type type, const ir::Values& arrays) {
  Value value{std::move(type)};
  for (ir::Value* array : arrays) value.leaves.push_back(Leaf::of(builder, array));
  return value;
}

ir::Value* scalar_of(Emitter& emitter, const Value& value) {
  if (!value.type.is(Base::Int) && !value.type.is(Base::Real)) {
    emitter.fault("expected an int or a real, but found " + to_string(value.type));
  }
  return value.leaves.front().store(emitter);
}

ir::Value* int_of(Emitter& emitter, const Value& value) {
  if (!value.type.is(Base::Int)) emitter.fault("expected an int, but found " + to_string(value.type));
  return scalar_of(emitter, value);
}

ir::Value* real_of(Emitter& emitter, const Value& value) {
  return emitter.as_real(scalar_of(emitter, value));
}

ir::Value* truth_of(Emitter& emitter, const Value& value) {
  ir::Value* scalar = scalar_of(emitter, value);
  const auto choice = ir::defined_by<ir::SelectOp>(scalar);
  if (choice && choice->if_true()->is(1) && choice->if_false()->is(0)) return choice->condition();
  return emitter.apply(ir::Op::Ne, {scalar, emitter.zero(scalar->type.scalar)});
}

ir::Values store(ir::Builder& builder, const Value& value) {
  ir::Values arrays;
  for (const Leaf& leaf : value.leaves) arrays.push_back(leaf.store(builder));
  return arrays;
}

Value materialize(ir::Builder& builder, Value value) {
  for (Leaf& leaf : value.leaves) {
    if (leaf.is_view()) leaf = Leaf(leaf.store(builder), leaf.dims());
  }
  return value;
}

size_t first_leaf(const Type& tuple, int k) {
  size_t first = 0;
  for (int earlier = 0; earlier < k; ++earlier) first += leaf_types(tuple.members[earlier]).size();
  return first;
}

Value member(const Value& tuple, int k) {
  const auto leaves = tuple.leaves.begin();
  return {syntax::array_of(tuple.type.members.at(k), tuple.type.array_rank),
          {leaves + first_leaf(tuple.type, k), leaves + first_leaf(tuple.type, k + 1)},
          tuple.is_parameter && !holds_only_ints(tuple.type.members[k])};
}

Value tuple_of(const std::vector<Value>& members) {
  Value tuple{.type = {Base::Tuple}, .is_parameter = any_parameter(members)};
  for (const Value& member : members) {
    tuple.type.members.push_back(member.type);
    tuple.leaves.insert(tuple.leaves.end(), member.leaves.begin(), member.leaves.end());
  }
  return tuple;
}

Type common_type(Emitter& emitter, const Type& a, const Type& b) {
  if (const std::optional<Type> common = syntax::common_type(a, b)) return *common;
  emitter.fault(to_string(a) + " and " + to_string(b) + " have no type in common");
}

Value promote(Emitter& emitter, Value value, const Type& to) {
  if (to.base == Base::Any || value.type == to) return value;
  if (promotion_cost(value.type, to) == syntax::kNoPromotion) {
    emitter.fault("expected " + to_string(to) + ", but found " + to_string(value.type));
  }
  Value promoted{to, {}, value.is_parameter};
  const Leaf* next = value.leaves.data();
  append_promoted(emitter, value.type, to, next, promoted.leaves);
  if (const Label* label = label_of(value)) attach(promoted, *label);
  return promoted;
}

Value conform(Emitter& emitter, Value value, const Value& model, std::string_view name) {
  value = promote(emitter, std::move(value), model.type);
  for (size_t k = 0; k < value.leaves.size(); ++k) {
    value.leaves[k] = with_shape(emitter, value.leaves[k], model.leaves[k].dims(), name);
  }
  return value;
}

bool any_parameter(const std::vector<Value>& values) {
  return std::any_of(values.begin(), values.end(), [](const Value& value) { return value.is_parameter; });
}

}  // namespace stanpede::lower
