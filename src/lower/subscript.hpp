// Indexing: reading through a list of indexes, and writing through a chain of them.
#pragma once

#include <optional>
#include <vector>

#include "lower/value.hpp"

namespace stanpede::lower {

// One pair of brackets, as a rule that takes each element of the selection back to its place in the
// container.
class Subscript {
 public:
  // `name` is the container's, for messages.
  Subscript(Emitter& emitter, const Value& container, std::string_view name);

  // These add the next index, counted from 1, and guard it. A null bound is the container's own.
  // `from` names the variable that holds the index, if one does.
  void pick(ir::Value* index, std::string_view from);
  void slice(ir::Value* first, ir::Value* last);
  void gather(Leaf indexes, std::string_view from);

  Value read(const Value& container) const;
  ir::Values source(const ir::Values& indexes) const;

 private:
  struct Axis {
    ir::Value* size;             // of the container
    ir::Value* start = nullptr;  // counted from 0
    ir::Value* count = nullptr;  // null if the index is single
    std::optional<Leaf> gathered;
    std::string_view gathered_from;
  };

  ir::Value* next_size() const;
  void guard_index(ir::Value* index, ir::Value* size, ir::Value* is_unused, std::string_view from = {}) const;
  Type selected_type(Type container) const;

  Emitter& emitter_;
  Origin origin_;
  std::string_view name_;
  ir::Values sizes_;
  std::vector<Axis> axes_;
};

// A part of a variable that is about to be assigned.
class Place {
 public:
  explicit Place(const Value& variable) : variable_(variable), part_(variable) {}

  const Value& part() const { return part_; }
  bool is_indexed() const { return !subscripts_.empty(); }

  void narrow(Subscript subscript);
  void narrow_to_member(int k);
  // The variable, with the part replaced by a value of its type and shape.
  Value write(Emitter& emitter, const Value& value) const;

 private:
  Value variable_;
  Value part_;
  size_t first_leaf_ = 0;
  std::vector<Subscript> subscripts_;
};

// What the leading indexes, counted from 0 and known to be in range, select.
Value element(Emitter& emitter, const Value& container, const ir::Values& indexes);

// The array with `element(indexes)` written at `place(indexes)`, for all indexes within `dims`, in order.
ir::Value* overwrite(Emitter& emitter, ir::Value* array, const ir::Values& dims, const Leaf::Element& element,
                     const std::function<ir::Values(const ir::Values&)>& place);

}  // namespace stanpede::lower
