// A Stan value while it is being lowered: a type, and the rectangular IR arrays that hold its numbers.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lower/emitter.hpp"
#include "syntax/types.hpp"

namespace stanpede::syntax {
struct Function;
}

namespace stanpede::lower {

using syntax::Base;
using syntax::Type;

// An IR scalar or array, or a view: a rule that finds each element in other arrays, so that a slice, a
// transpose or a promotion costs nothing until it is read. A view may be read only where the values that it
// captured are in scope.
class Leaf {
 public:
  using Element = std::function<ir::Value*(const ir::Values& indexes)>;

  explicit Leaf(ir::Value* stored, ir::Values dims = {});
  static Leaf of(ir::Builder& builder, ir::Value* stored) { return Leaf(stored, builder.dims(stored)); }
  // Without dims, this is the one element itself.
  static Leaf view(ir::Scalar scalar, ir::Values dims, Element element);

  ir::Scalar scalar() const { return scalar_; }
  const ir::Values& dims() const { return dims_; }
  bool is_view() const { return stored_ == nullptr; }
  bool same_as(const Leaf& other) const { return stored_ == other.stored_ && element_ == other.element_; }

  ir::Value* at(ir::Builder& builder, const ir::Values& indexes) const;
  // The IR value, which for a view is built now.
  ir::Value* store(ir::Builder& builder) const;
  // A view of the same elements, under dims that are known to be equal to the present ones.
  Leaf with_dims(ir::Builder& builder, ir::Values dims) const;

 private:
  Leaf() = default;

  ir::Scalar scalar_ = ir::Scalar::F64;
  ir::Values dims_;
  ir::Value* stored_ = nullptr;
  std::shared_ptr<const Element> element_;
};

Leaf as_reals(Emitter& emitter, const Leaf& leaf);
// Guards that the leaf has these dims. `name` is that of the variable which demands them.
Leaf with_shape(Emitter& emitter, const Leaf& leaf, const ir::Values& dims, std::string_view name);

// What a failed check says of a value, beside its name.
struct Label {
  std::optional<Leaf> leaf;  // the label holds only while this is the value's first leaf
  ir::Values position;       // in the argument that it is an element of
  Message source;            // "y[5] in the data"
};

// A complex value has two leaves, and a tuple those of its members in order. The dims of an array come first
// in each of its leaves, so an array of tuples is held as a tuple of arrays. Strings and functions have no
// leaves.
struct Value {
  Type type;
  std::vector<Leaf> leaves;
  // Whether Stan would hold it in an autodiff type, which decides the terms that `~` drops.
  bool is_parameter = false;
  std::string_view text;                       // a string, or the name of a function
  const syntax::Function* function = nullptr;  // if that function is the user's
  std::shared_ptr<const Label> label;          // see labels.hpp

  const ir::Values& dims() const { return leaves.front().dims(); }
};

// The number of indexes that a type takes. Of a tuple, only the arrays around it count.
int rank_of(const Type& type);
std::vector<ir::Type> leaf_types(const Type& type);
// The type that is left after `count` single indexes.
Type indexed_type(Type type, int count);

Value scalar_value(ir::Value* scalar);
// Stan's 0 or 1 for an IR bool.
Value truth_value(Emitter& emitter, ir::Value* truth);
Value string_value(std::string_view text);
Value stored_value(ir::Builder& builder, Type type, const ir::Values& arrays);

// Of an int or real scalar.
ir::Value* scalar_of(Emitter& emitter, const Value& value);
ir::Value* int_of(Emitter& emitter, const Value& value);
ir::Value* real_of(Emitter& emitter, const Value& value);
ir::Value* truth_of(Emitter& emitter, const Value& value);

ir::Values store(ir::Builder& builder, const Value& value);
// The same value without views.
Value materialize(ir::Builder& builder, Value value);

// Where member k of a tuple starts among its leaves.
size_t first_leaf(const Type& tuple, int k);
// Member k, from 0. For an array of tuples, the array of those members.
Value member(const Value& tuple, int k);
Value tuple_of(const std::vector<Value>& members);

// The narrowest type to which both can be promoted.
Type common_type(Emitter& emitter, const Type& a, const Type& b);
// Along int -> real -> complex. An `any` changes nothing.
Value promote(Emitter& emitter, Value value, const Type& to);
// Promotes the value to the model's type, and guards that it has the model's shape. `name` is the model's.
Value conform(Emitter& emitter, Value value, const Value& model, std::string_view name);

bool any_parameter(const std::vector<Value>& values);

}  // namespace stanpede::lower
