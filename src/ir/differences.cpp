#include "ir/differences.hpp"

#include <algorithm>

#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"

namespace stanpede::ir {
namespace {

// The elements that a read gives as one unknown runs over the values that keep it in bounds.
struct Track {
  const int32_t* elements;
  const Value* unknown = nullptr;
  Range in_bounds;
  int64_t offset = 0;
  int64_t stride = 0;

  int64_t at(int64_t value) const { return elements[offset + (stride * value)]; }
};

std::optional<Track> track_of(const Value* element) {
  const auto read = defined_by<IndexOp>(element);
  if (!read || !read->array()->is(Op::Data)) return std::nullopt;
  const Tensor& data = *read->array()->def->data;
  if (data.ints.empty()) return std::nullopt;
  Track track{data.ints.data()};
  for (size_t k = 0; k < data.dims.size(); ++k) {
    const Value* index = read->indexes()[k];
    const int64_t size = data.dims[k];
    track.offset *= size;
    track.stride *= size;
    if (const std::optional<int> place = index->as_int()) {
      if (*place < 0 || *place >= size) return std::nullopt;
      track.offset += *place;
      continue;
    }
    const int64_t shift = index->is(Op::Add) ? index->def->operands[1]->as_int().value_or(0) : 0;
    const Value* unknown = shift != 0 ? index->def->operands[0] : index;
    if (track.unknown != nullptr && track.unknown != unknown) return std::nullopt;
    track.unknown = unknown;
    track.in_bounds = meet(track.in_bounds, {-shift, size - 1 - shift});
    track.offset += shift;
    track.stride += 1;
  }
  return track;
}

}  // namespace

std::optional<Range> range_of_difference(Op op, const Values& operands) {
  // The builder writes a - b as -b + a where b is the older value.
  const bool is_swapped = op == Op::Add && operands[0]->is(Op::Neg);
  if (op != Op::Sub && !is_swapped) return std::nullopt;
  const std::optional<Track> a = track_of(operands[is_swapped ? 1 : 0]);
  const std::optional<Track> b = track_of(is_swapped ? operands[0]->def->operands[0] : operands[1]);
  if (!a || !b || a->unknown == nullptr || a->unknown != b->unknown) return std::nullopt;
  const Range values = meet(a->in_bounds, b->in_bounds);
  if (values.low > values.high) return std::nullopt;
  Range range{INT64_MAX, INT64_MIN};
  for (int64_t value = values.low; value <= values.high; ++value) {
    const int64_t difference = a->at(value) - b->at(value);
    range = {std::min(range.low, difference), std::max(range.high, difference)};
  }
  return range.low < INT32_MIN || range.high > INT32_MAX ? Range{} : range;
}

}  // namespace stanpede::ir
