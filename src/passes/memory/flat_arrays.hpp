// Arrays as runs of a flat buffer, and the buffer-form code that makes, reads and moves them.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace stanpede::passes {

// Row-major, from `offset`. An array of equal elements needs no memory: it has a `filling` instead.
struct Place {
  ir::Value* buffer = nullptr;
  ir::Value* offset = nullptr;
  ir::Values dims;
  ir::Value* filling = nullptr;

  static Place filled(ir::Value* value, ir::Values dims = {}) {
    return {nullptr, nullptr, std::move(dims), value};
  }
  ir::Scalar scalar() const { return (buffer != nullptr ? buffer : filling)->type.scalar; }
  bool starts_at(const Place& other) const { return buffer == other.buffer && offset == other.offset; }
};

class Memory {
 public:
  explicit Memory(ir::Builder& builder) : builder_(builder) {}

  Place at_start_of(ir::Value* buffer, ir::Values dims);
  Place allocate(ir::Scalar scalar, const ir::Values& dims);
  // The part that the leading indexes choose.
  Place part(const Place& place, const ir::Values& indexes);
  bool is_whole_buffer(const Place& place);
  ir::Value* size(const ir::Values& dims);

  // These count `position` from the place's start.
  ir::Value* load(const Place& place, ir::Value* position);
  void store(const Place& place, ir::Value* position, ir::Value* value);
  // Of the first element.
  ir::Value* load(const Place& place) { return load(place, builder_.integer(0)); }
  void store(const Place& place, ir::Value* value) { store(place, builder_.integer(0), value); }

  // Integers and truths become reals if `to` holds reals.
  void copy(const Place& to, const Place& from);
  Place duplicate(const Place& from);
  // As if all the copies were made at once.
  void copy_all(const std::vector<Place>& to, std::vector<Place> from);
  // Appends a buffer that starts with the array, then its dims.
  void pass(const Place& place, ir::Values& operands);

 private:
  void check_size(const ir::Values& dims);
  ir::Value* convert(ir::Value* value, ir::Scalar to);

  ir::Builder& builder_;
};

}  // namespace stanpede::passes
