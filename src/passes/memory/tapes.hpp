// Tapes in buffer form: a buffer and a counter where the length has a bound, else a tape of scalars.
#pragma once

#include <functional>
#include <span>

#include "passes/memory/flat_arrays.hpp"

namespace stanpede::passes {

class Tape {
 public:
  // Gives what a value-form scalar has become in buffer form, or null if the current block lacks it so far.
  using Translate = std::function<ir::Value*(const ir::Value*)>;

  // Makes the memory for a value-form tape, before the first of its `users`.
  Tape(ir::Builder& builder, const ir::Value& tape, std::span<const ir::Stmt* const> users,
       const Translate& translate);
  // One that a function is given.
  Tape(ir::Builder& builder, ir::Value* growing) : builder_(builder), memory_(builder), growing_(growing) {}

  static ir::Type type_of(const ir::Value& tape) { return {tape.type.scalar, ir::Kind::Tape}; }
  // Null if the tape has become a buffer, as one that a Call takes never does.
  ir::Value* growing() const { return growing_; }

  void push(const Place& from);
  ir::Value* pop();
  void pop(const Place& to);

 private:
  Place take(const ir::Values& dims);

  ir::Builder& builder_;
  Memory memory_;
  ir::Value* growing_ = nullptr;
  Place elements_;
  Place length_;
};

}  // namespace stanpede::passes
