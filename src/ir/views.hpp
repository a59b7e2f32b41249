// Typed views of statements, which give names to the operands that ops.def lists by position.
//
//   IndexOp(stmt).array()                          for a statement that is known to be an index
//   if (const auto map = as<MapOp>(stmt)) ...      for one that may be a map
//   if (const auto fill = defined_by<FillOp>(value)) ...
//   UpdateOp(stmt, new_operands).indexes()         for values that stand one for one for the operands
//
// A view owns nothing. Arithmetic has no views: its operands are in the order of the formula.
#pragma once

#include <optional>
#include <span>

#include "ir/ir.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {

// Part of a list of values. It is copied where a list is wanted.
struct ValueRange : std::span<Value* const> {
  explicit ValueRange(std::span<Value* const> values) : std::span<Value* const>(values) {}
  operator Values() const { return {begin(), end()}; }  // NOLINT(google-explicit-constructor)
};

// The base of the views of the operations `ops`.
template <Op... ops>
class OpView {
 public:
  static bool matches(const Stmt& stmt) { return ((stmt.op == ops) || ...); }

  explicit OpView(const Stmt& stmt) : OpView(stmt, stmt.operands) {}
  OpView(const Stmt& stmt, const Values& operands) : stmt_(&stmt), operands_(&operands) {
    ensure(matches(stmt), "a statement was viewed as another operation");
  }
  OpView(const Stmt& stmt, Values&& operands) = delete;

  const Stmt& stmt() const { return *stmt_; }

 protected:
  Value* operand(size_t k) const { return (*operands_)[k]; }
  Value* last_operand() const { return operands_->back(); }
  ValueRange operands_from(size_t first, size_t dropped = 0) const {
    return part(*operands_, first, dropped);
  }

  static ValueRange part(const Values& values, size_t first, size_t dropped = 0) {
    return ValueRange({values.data() + first, values.size() - first - dropped});
  }

 private:
  const Stmt* stmt_;
  const Values* operands_;
};

template <typename View>
std::optional<View> as(const Stmt& stmt) {
  return View::matches(stmt) ? std::optional<View>(std::in_place, stmt) : std::nullopt;
}

// Nothing for null.
template <typename View>
std::optional<View> as(const Stmt* stmt) {
  return stmt != nullptr ? as<View>(*stmt) : std::nullopt;
}

template <typename View>
std::optional<View> defined_by(const Value* value) {
  return as<View>(value->def);
}

// Control flow.

struct MapOp : OpView<Op::Map> {
  using OpView::OpView;
  Value* trip_count() const { return operand(0); }
  ValueRange inner_dims() const { return operands_from(1); }
  Block& body() const { return stmt().body(); }
  Value* index() const { return body().args[0]; }
};

// In a loop, a carry begins at its start, and each iteration yields its next value.
struct LoopOp : OpView<Op::Loop> {
  using OpView::OpView;
  Value* trip_count() const { return operand(0); }
  ValueRange starts() const { return operands_from(1); }
  Block& body() const { return stmt().body(); }
  Value* index() const { return body().args[0]; }
  ValueRange carries() const { return part(body().args, 1); }
  ValueRange nexts() const { return part(body().yields, 0); }
};

struct WhileOp : OpView<Op::While> {
  using OpView::OpView;
  Value* first_condition() const { return operand(0); }
  ValueRange starts() const { return operands_from(1); }
  Block& body() const { return stmt().body(); }
  ValueRange carries() const { return part(body().args, 0); }
  Value* next_condition() const { return body().yields[0]; }
  ValueRange nexts() const { return part(body().yields, 1); }
};

struct IfOp : OpView<Op::If> {
  using OpView::OpView;
  Value* condition() const { return operand(0); }
  Block& then_block() const { return *stmt().blocks[0]; }
  Block& else_block() const { return *stmt().blocks[1]; }
};

// A loop whose trip count is known when it starts.
struct CountedOp : OpView<Op::Map, Op::Loop> {
  using OpView::OpView;
  Value* trip_count() const { return operand(0); }
  Block& body() const { return stmt().body(); }
  Value* index() const { return body().args[0]; }
};

// A loop that has carries.
struct CarryingOp : OpView<Op::Loop, Op::While> {
  using OpView::OpView;
  ValueRange starts() const { return operands_from(1); }
  Block& body() const { return stmt().body(); }
  ValueRange carries() const { return part(body().args, stmt().op == Op::Loop ? 1 : 0); }
  ValueRange nexts() const { return part(body().yields, stmt().op == Op::Loop ? 0 : 1); }
};

// Any statement that has blocks.
struct ControlOp : OpView<Op::Map, Op::Loop, Op::While, Op::If> {
  using OpView::OpView;
  // The trip count or the condition.
  Value* control() const { return operand(0); }
};

struct CallOp : OpView<Op::Call> {
  using OpView::OpView;
  Function& callee() const { return *stmt().callee; }
  ValueRange args() const { return operands_from(0); }
};

struct CheckOp : OpView<Op::Check> {
  using OpView::OpView;
  Value* condition() const { return operand(0); }
  ValueRange shown() const { return operands_from(1); }
  bool is_guard() const { return stmt().site->kind == Site::Kind::Guard; }
};

struct SelectOp : OpView<Op::Select> {
  using OpView::OpView;
  Value* condition() const { return operand(0); }
  Value* if_true() const { return operand(1); }
  Value* if_false() const { return operand(2); }
};

struct SelectStreamOp : OpView<Op::SelectStream> {
  using OpView::OpView;
  Value* stream() const { return operand(0); }
};

// Arrays and accumulators.

struct FillOp : OpView<Op::Fill> {
  using OpView::OpView;
  Value* value() const { return operand(0); }
  ValueRange dims() const { return operands_from(1); }
};

struct DimOp : OpView<Op::Dim> {
  using OpView::OpView;
  Value* array() const { return operand(0); }
  int axis() const { return static_cast<int>(operand(1)->number); }
};

struct IndexOp : OpView<Op::Index> {
  using OpView::OpView;
  Value* array() const { return operand(0); }
  ValueRange indexes() const { return operands_from(1); }
};

struct UpdateOp : OpView<Op::Update> {
  using OpView::OpView;
  Value* array() const { return operand(0); }
  ValueRange indexes() const { return operands_from(1, 1); }
  Value* value() const { return last_operand(); }
};

struct NewAccOp : OpView<Op::NewAcc> {
  using OpView::OpView;
  Value* start() const { return operand(0); }
};

struct AddToOp : OpView<Op::AddTo> {
  using OpView::OpView;
  Value* acc() const { return operand(0); }  // in buffer form, a buffer
  ValueRange indexes() const { return operands_from(1, 1); }
  Value* offset() const { return operand(1); }  // in buffer form
  Value* value() const { return last_operand(); }
};

struct FreezeOp : OpView<Op::Freeze> {
  using OpView::OpView;
  Value* acc() const { return operand(0); }
};

// Any read or write of one element.
struct AccessOp : OpView<Op::Index, Op::Update, Op::AddTo, Op::Load, Op::Store> {
  using OpView::OpView;
  bool writes() const { return stmt().op != Op::Index && stmt().op != Op::Load; }
  Value* container() const { return operand(0); }  // an array, an acc or a buffer
  ValueRange indexes() const { return operands_from(1, writes() ? 1 : 0); }
  Value* offset() const { return operand(1); }     // in buffer form
  Value* value() const { return last_operand(); }  // if it writes
};

// Derivatives.

struct CustomDerivativeOp : OpView<Op::CustomDerivative> {
  using OpView::OpView;
  Value* value() const { return operand(0); }
  ValueRange pairs() const { return operands_from(1); }
  size_t input_count() const { return pairs().size() / 2; }
  Value* input(size_t k) const { return operand((2 * k) + 1); }
  Value* partial(size_t k) const { return operand((2 * k) + 2); }  // of the value, by input k
  bool detaches() const { return input_count() == 0; }
};

struct PushOp : OpView<Op::Push> {
  using OpView::OpView;
  Value* tape() const { return operand(0); }
  Value* value() const { return operand(1); }
};

struct PopOp : OpView<Op::Pop> {
  using OpView::OpView;
  Value* tape() const { return operand(0); }
  ValueRange dims() const { return operands_from(1); }
};

// Either use of a tape.
struct TapeOp : OpView<Op::Push, Op::Pop> {
  using OpView::OpView;
  Value* tape() const { return operand(0); }
};

// Buffers.

struct AllocOp : OpView<Op::Alloc> {
  using OpView::OpView;
  Value* length() const { return operand(0); }
};

struct LoadOp : OpView<Op::Load> {
  using OpView::OpView;
  Value* buffer() const { return operand(0); }
  Value* offset() const { return operand(1); }
};

struct StoreOp : OpView<Op::Store> {
  using OpView::OpView;
  Value* buffer() const { return operand(0); }
  Value* offset() const { return operand(1); }
  Value* value() const { return operand(2); }
};

struct ExportOp : OpView<Op::Export> {
  using OpView::OpView;
  Value* buffer() const { return operand(0); }
  ValueRange dims() const { return operands_from(1); }
};

}  // namespace stanpede::ir
