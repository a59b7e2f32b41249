#include "lower/inputs.hpp"

#include <algorithm>

#include "analysis/dataflow.hpp"
#include "lower/containers.hpp"

namespace stanpede::lower {
namespace {

constexpr int kMostJudgedApart = 32;
constexpr int kNowhere = -1;

// The number of elements, if each has a place of its own; otherwise the leaf has one place.
std::optional<int> small_count(Emitter& emitter, const Leaf& leaf) {
  const std::optional<int> count = count_of(emitter, leaf.dims())->as_int();
  return count && *count <= kMostJudgedApart ? count : std::nullopt;
}

ir::Values indexes_at(Emitter& emitter, const ir::Values& dims, ir::Value* offset) {
  ir::Values at(dims.size());
  for (size_t k = dims.size(); k-- > 0; offset = emitter.div(offset, dims[k]))
    at[k] = emitter.apply(ir::Op::Rem, {offset, dims[k]});
  return at;
}

ir::Value* offset_of(Emitter& emitter, const ir::Values& dims, const ir::Values& at) {
  ir::Value* offset = emitter.integer(0);
  for (size_t k = 0; k < dims.size(); ++k) offset = emitter.add(emitter.mul(offset, dims[k]), at[k]);
  return offset;
}

std::vector<Leaf> parts_of(Emitter& emitter, const Leaf& leaf) {
  const std::optional<int> count = small_count(emitter, leaf);
  if (!count) return {Leaf(leaf.store(emitter), leaf.dims())};
  std::vector<Leaf> elements;
  for (int k = 0; k < *count; ++k)
    elements.emplace_back(leaf.at(emitter, indexes_at(emitter, leaf.dims(), emitter.integer(k))));
  return elements;
}

ir::Value* end_to_end(Emitter& emitter, const std::vector<Leaf>& parts, ir::Value* length) {
  ir::Values scalars;
  for (const Leaf& part : parts) scalars.push_back(part.store(emitter));
  const auto is_scalar = [](const ir::Value* value) { return value->type.is_scalar(); };
  if (!parts.empty() && std::ranges::all_of(scalars, is_scalar)) return emitter.pack(scalars);
  ir::Value* all = emitter.new_acc(emitter.fill(emitter.real(-0.0), {length}));
  ir::Value* first = emitter.integer(0);
  for (const Leaf& part : parts) {
    emitter.for_each(part.dims(), [&](const ir::Values& at) {
      emitter.add_to(all, {emitter.add(first, offset_of(emitter, part.dims(), at))}, part.at(emitter, at));
    });
    first = emitter.add(first, count_of(emitter, part.dims()));
  }
  return emitter.freeze(all);
}

}  // namespace

Value inputs_among(Emitter& emitter, const std::vector<Value>& args) {
  std::vector<Leaf> varying;
  std::vector<Value> places;
  ir::Value* length = emitter.integer(0);
  for (const Value& arg : args) {
    for (const Leaf& leaf : arg.leaves) {
      if (!ir::is_real(leaf.scalar())) continue;
      for (const Leaf& part : parts_of(emitter, leaf)) {
        const bool varies = arg.is_parameter && analysis::may_vary(part.store(emitter));
        places.push_back(scalar_value(varies ? length : emitter.integer(kNowhere)));
        if (varies) length = emitter.add(length, count_of(emitter, varying.emplace_back(part).dims()));
      }
    }
  }
  const Value vector{{Base::Vector}, {Leaf(end_to_end(emitter, varying, length), {length})}, true};
  return tuple_of({vector, tuple_of(places)});
}

std::vector<Value> with_inputs(Emitter& emitter, const Value& inputs, std::vector<Value> args) {
  const Leaf vector = inputs.leaves.front();
  auto next_place = inputs.leaves.begin() + 1;
  const auto substitute = [&](const Leaf& part) {
    ir::Value* first = (next_place++)->store(emitter);
    if (first->is(kNowhere)) return part;
    return Leaf::view(ir::Scalar::F64, part.dims(), [=, &emitter](const ir::Values& at) {
      return vector.at(emitter, {emitter.add(first, offset_of(emitter, part.dims(), at))});
    });
  };
  for (Value& arg : args) {
    for (Leaf& leaf : arg.leaves) {
      if (!ir::is_real(leaf.scalar())) continue;
      if (leaf.dims().empty() || !small_count(emitter, leaf)) {
        leaf = substitute(leaf);
        continue;
      }
      ir::Values elements;
      for (const Leaf& part : parts_of(emitter, leaf)) elements.push_back(substitute(part).store(emitter));
      const auto is_nowhere = [&](const Leaf& place) { return place.store(emitter)->is(kNowhere); };
      if (std::all_of(next_place - std::ssize(elements), next_place, is_nowhere)) continue;
      leaf = Leaf::view(ir::Scalar::F64, leaf.dims(),
                        [&emitter, dims = leaf.dims(), all = emitter.pack(elements)](const ir::Values& at) {
                          return emitter.index(all, {offset_of(emitter, dims, at)});
                        });
    }
  }
  return args;
}

}  // namespace stanpede::lower
