#include "analysis/arrays.hpp"

#include <algorithm>

#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

bool reads_data(const Value* value) {
  return value->is(Op::Index) && IndexOp(*value->def).array()->is(Op::Data);
}

bool has_constant_shape(const Value* value) {
  return std::ranges::all_of(value->shape,
                             [](const Value* size) { return size != nullptr && size->is_constant(); });
}

}  // namespace stanpede::analysis
