#include "lower/containers.hpp"

#include <algorithm>
#include <span>

namespace stanpede::lower {
namespace {

// Elements of up to this many scalars are listed one by one.
constexpr int kListedElementSize = 64;

Leaf listed(Emitter& emitter, std::span<const Leaf> parts, int part_size, const ir::Values& dims) {
  ir::Values scalars;
  for (const Leaf& part : parts) {
    for (int offset = 0; offset < part_size; ++offset) {
      ir::Values indexes(dims.size() - 1);
      int rest = offset;
      for (size_t k = indexes.size(); k-- > 0; rest /= *dims[k + 1]->as_int()) {
        indexes[k] = emitter.integer(rest % *dims[k + 1]->as_int());
      }
      scalars.push_back(part.at(emitter, indexes));
    }
  }
  ir::Value* list = emitter.pack(std::move(scalars));
  if (dims.size() == 1) return Leaf(list, dims);
  return Leaf::view(list->type.scalar, dims, [&emitter, list, dims](const ir::Values& indexes) {
    ir::Value* offset = emitter.integer(0);
    for (size_t k = 0; k < dims.size(); ++k) offset = emitter.add(emitter.mul(offset, dims[k]), indexes[k]);
    return emitter.index(list, {offset});
  });
}

// An element of the part that `which` picks, by bisection.
ir::Value* chosen(Emitter& emitter, std::span<const Leaf> parts, int first, ir::Value* which,
                  const ir::Values& indexes) {
  if (parts.size() == 1) return parts.front().at(emitter, indexes);
  const int half = parts.size() / 2;
  const auto early = [&] { return ir::Values{chosen(emitter, parts.first(half), first, which, indexes)}; };
  const auto late = [&] {
    return ir::Values{chosen(emitter, parts.subspan(half), first + half, which, indexes)};
  };
  return emitter.branch(emitter.lt(which, emitter.integer(first + half)), early, late).front();
}

Leaf stack(Emitter& emitter, const std::vector<Leaf>& parts) {
  ir::Values dims = parts.front().dims();
  const std::optional<int> part_size = count_of(emitter, dims)->as_int();
  dims.insert(dims.begin(), emitter.integer(parts.size()));
  if (part_size && *part_size > 0 && *part_size <= kListedElementSize) {
    return listed(emitter, parts, *part_size, dims);
  }
  return Leaf::view(parts.front().scalar(), dims, [&emitter, parts](const ir::Values& indexes) {
    return chosen(emitter, parts, 0, indexes.front(), {indexes.begin() + 1, indexes.end()});
  });
}

}  // namespace

Value stack(Emitter& emitter, std::vector<Value> elements) {
  Type type = elements.front().type;
  for (const Value& element : elements) type = common_type(emitter, type, element.type);
  const Value first = promote(emitter, elements.front(), type);
  for (Value& element : elements)
    element = conform(emitter, std::move(element), first, "each element of this list");

  Value array{syntax::array_of(type), {}, any_parameter(elements)};
  for (size_t k = 0; k < first.leaves.size(); ++k) {
    std::vector<Leaf> parts;
    for (const Value& element : elements) parts.push_back(element.leaves[k]);
    array.leaves.push_back(stack(emitter, parts));
  }
  return array;
}

Value as_rows(Emitter& emitter, Value array) {
  const Type row = element_of(array.type);
  if (row.is_scalar()) return contained_like(emitter, std::move(array), {Base::RowVector});
  if (row.is_array() || complex_of(row.base) != Base::ComplexRowVector) {
    emitter.fault("a matrix cannot have rows of type " + to_string(row));
  }
  array.type = {row.base == Base::RowVector ? Base::Matrix : Base::ComplexMatrix};
  return array;
}

Value contained_like(Emitter& emitter, Value array, const Type& model) {
  if (syntax::rank_of(array.type.base) > 0 || array.type.base == Base::Tuple) return array;
  if (syntax::rank_of(model.base) == 0 || array.type.array_rank != rank_of(model)) return array;
  if (array.type.base == Base::Int) array = promote(emitter, array, {Base::Real, array.type.array_rank});
  for (const Base base : {Base::Vector, Base::RowVector, Base::Matrix}) {
    if (complex_of(base) != complex_of(model.base)) continue;
    array.type = {array.type.base == Base::Complex ? complex_of(base) : base, model.array_rank};
  }
  return array;
}

Value transpose(Emitter& emitter, Value value) {
  Base& base = value.type.base;
  if (value.type.is_array() || syntax::rank_of(base) == 0)
    emitter.fault("cannot transpose " + to_string(value.type));
  switch (base) {
    case Base::Vector: base = Base::RowVector; break;
    case Base::RowVector: base = Base::Vector; break;
    case Base::ComplexVector: base = Base::ComplexRowVector; break;
    case Base::ComplexRowVector: base = Base::ComplexVector; break;
    default:
      for (Leaf& leaf : value.leaves) {
        leaf =
            Leaf::view(leaf.scalar(), {leaf.dims()[1], leaf.dims()[0]},
                       [&emitter, leaf](const ir::Values& at) { return leaf.at(emitter, {at[1], at[0]}); });
      }
  }
  return value;
}

ir::Value* sum_of(Emitter& emitter, const Value& container) {
  if (container.leaves.size() != 1) emitter.fault("cannot sum " + to_string(container.type));
  const Leaf& leaf = container.leaves.front();
  if (leaf.dims().empty()) return leaf.store(emitter);
  return emitter.sum(leaf.scalar(), leaf.dims(),
                     [&](const ir::Values& indexes) { return leaf.at(emitter, indexes); });
}

ir::Value* product_of(Emitter& emitter, const Value& reals) {
  const Leaf& leaf = reals.leaves.front();
  const auto step = [&](ir::Value* i, const ir::Values& carries) {
    return ir::Values{emitter.mul(carries.front(), leaf.at(emitter, {i}))};
  };
  return emitter.loop(leaf.dims().front(), {emitter.real(1)}, step).front();
}

ir::Value* count_of(Emitter& emitter, const ir::Values& dims) {
  ir::Value* count = emitter.integer(1);
  for (ir::Value* dim : dims) count = emitter.mul(count, dim);
  return count;
}

}  // namespace stanpede::lower
