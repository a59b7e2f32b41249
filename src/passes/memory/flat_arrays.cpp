#include "passes/memory/flat_arrays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/uniformity.hpp"
#include "ir/views.hpp"

namespace stanpede::passes {

using ir::Op;
using ir::Value;
using ir::Values;

Place Memory::at_start_of(Value* buffer, Values dims) {
  return {buffer, builder_.integer(0), std::move(dims)};
}

Place Memory::allocate(ir::Scalar scalar, const Values& dims) {
  check_size(dims);
  return at_start_of(builder_.emit(Op::Alloc, {size(dims)}, {ir::buffer_of(scalar)})->result(), dims);
}

// Offsets are i32s, and must not wrap.
void Memory::check_size(const Values& dims) {
  double most = 1;
  for (const Value* dim : dims) most *= static_cast<double>(dim->range.high);
  if (most <= INT32_MAX) return;

  Value* elements = builder_.real(1);
  for (Value* dim : dims) elements = builder_.mul(elements, builder_.apply(Op::ToReal, {dim}));
  auto site = std::make_shared<ir::Site>();
  site->kind = ir::Site::Kind::Fatal;
  site->text = {fmt::format("Line {} needs an array of ", builder_.line),
                fmt::format(" elements, but the most is {}. Check its sizes.", INT32_MAX)};
  builder_.check(builder_.le(elements, builder_.real(INT32_MAX)), site, {elements});
}

bool Memory::is_whole_buffer(const Place& place) {
  return place.buffer->is(Op::Alloc) && ir::AllocOp(*place.buffer->def).length() == size(place.dims);
}

Value* Memory::size(const Values& dims) {
  Value* product = builder_.integer(1);
  for (Value* dim : dims) product = builder_.mul(product, dim);
  return product;
}

// A sum of products, outermost first, so that the builder can lift each partial sum out of the inner loops.
Place Memory::part(const Place& place, const Values& indexes) {
  Place part = place;
  for (Value* index : analysis::flattened(indexes, place.dims, builder_.integer(0))) {
    part.dims.erase(part.dims.begin());
    if (part.buffer != nullptr) part.offset = builder_.add(part.offset, builder_.mul(index, size(part.dims)));
  }
  return part;
}

Value* Memory::load(const Place& place, Value* position) {
  if (place.buffer == nullptr) return place.filling;
  return builder_.emit(Op::Load, {place.buffer, builder_.add(place.offset, position)}, {{place.scalar()}})
      ->result();
}

void Memory::store(const Place& place, Value* position, Value* value) {
  builder_.emit(Op::Store,
                {place.buffer, builder_.add(place.offset, position), convert(value, place.scalar())});
}

Value* Memory::convert(Value* value, ir::Scalar to) {
  if (value->type.scalar == to) return value;
  if (value->is_real()) return builder_.convert(value, to);
  if (value->type == ir::kInt) return builder_.apply(Op::ToReal, {value});
  return builder_.select(value, builder_.real(1), builder_.real(0));
}

void Memory::copy(const Place& to, const Place& from) {
  if (to.starts_at(from)) return;
  if (to.dims.empty()) return store(to, load(from));
  builder_.map(size(to.dims), [&](Value* i) {
    store(to, i, load(from, i));
    return Values{};
  });
}

Place Memory::duplicate(const Place& from) {
  Place to = allocate(from.scalar(), from.dims);
  copy(to, from);
  return to;
}

void Memory::copy_all(const std::vector<Place>& to, std::vector<Place> from) {
  for (size_t k = 0; k < to.size(); ++k) {
    bool overwritten = false;
    for (size_t earlier = 0; earlier < k; ++earlier) {
      overwritten = overwritten || (to[earlier].starts_at(from[k]) && !to[earlier].starts_at(from[earlier]));
    }
    if (overwritten) from[k] = duplicate(from[k]);
  }
  for (size_t k = 0; k < to.size(); ++k) copy(to[k], from[k]);
}

void Memory::pass(const Place& place, Values& operands) {
  operands.push_back(place.buffer != nullptr && place.offset->is(0) ? place.buffer : duplicate(place).buffer);
  operands.insert(operands.end(), place.dims.begin(), place.dims.end());
}

}  // namespace stanpede::passes
