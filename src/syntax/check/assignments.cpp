// The checker's rules for assignments.
#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "syntax/check/checker.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

// In `x[1:2][1] = y`, older Stan took the second index for the next dimension, unlike the same text on the
// right.
void refuse_index_of_slice(const Expr& place) {
  if (place.kind == ExprKind::Variable) return;
  const Expr& inner = place.operands[0];
  const auto is_multiple = [](const Expr& index) { return !index.type.is(Base::Int); };
  if (place.kind == ExprKind::Index && inner.kind == ExprKind::Index &&
      std::any_of(inner.operands.begin() + 1, inner.operands.end(), is_multiple)) {
    throw InputError(place.where, "cannot assign to part of a slice",
                     "Put all the indexes in one pair of brackets, as in x[2:3, 1].");
  }
  refuse_index_of_slice(inner);
}

// "x.1.2." for x.1[n].2
std::string path_of(const Expr& place) {
  if (place.kind == ExprKind::Variable) return place.name + ".";
  return path_of(place.operands[0]) +
         (place.kind == ExprKind::Member ? fmt::format("{}.", place.int_value) : "");
}

void collect_places(const Expr& e, std::vector<const Expr*>& places) {
  if (e.kind != ExprKind::Tuple) return places.push_back(&e);
  for (const Expr& member : e.operands) collect_places(member, places);
}

// Like Stan, this does not look into the indexes of an index.
bool mentions(const Expr& e, const std::string& name) {
  if (e.kind == ExprKind::Variable) return e.name == name;
  if (e.kind == ExprKind::Index) return mentions(e.operands[0], name);
  return std::ranges::any_of(e.operands, [&](const Expr& operand) { return mentions(operand, name); });
}

bool is_indexed_by(const Expr& place, const std::string& name) {
  if (place.kind == ExprKind::Variable) return false;
  return is_indexed_by(place.operands[0], name) ||
         std::any_of(place.operands.begin() + 1, place.operands.end(),
                     [&](const Expr& index) { return mentions(index, name); });
}

// Unpacking seems to assign all places at once only if none affects another.
void require_independent_places(const Expr& tuple) {
  constexpr const char* kMend = "Unpack into a new variable, and assign from that.";
  std::vector<const Expr*> places;
  collect_places(tuple, places);
  for (const Expr* place : places) {
    const std::string& name = variable_of(*place).name;
    for (const Expr* other : places) {
      if (other != place && variable_of(*other).name == name &&
          path_of(*other).starts_with(path_of(*place))) {
        throw InputError(other->where, fmt::format("'{}' is assigned twice in one statement", name), kMend);
      }
      if (is_indexed_by(*other, name)) {
        throw InputError(other->where, fmt::format("'{}' is both assigned and used as an index", name),
                         kMend);
      }
    }
  }
}

std::string conversion_hint(const Type& from, const Type& to) {
  if (from.is(Base::Real) && to.is(Base::Int))
    return "Declare the variable real, or convert data with to_int.";
  const int from_rank = from.array_rank + rank_of(from.base);
  if (from_rank == 0 && from.base != Base::Tuple && to.array_rank + rank_of(to.base) > 0) {
    return "To fill a container with one value, use rep_vector, rep_row_vector, rep_matrix or rep_array.";
  }
  if (from_rank == 1 && (to.is(Base::Vector) || to.is(Base::RowVector))) {
    return fmt::format("Convert it with to_{}.", to_string(to));
  }
  if (from_rank == 1 && !from.is_array() && to == Type{Base::Real, 1}) return "Convert it with to_array_1d.";
  return "Only int to real, and real to complex, are converted.";
}

}  // namespace

void Checker::assignment(Stmt& stmt) {
  Expr& target = stmt.operands[0];
  Expr& value = stmt.operands[1];
  place(target);
  if (target.kind == ExprKind::Tuple) {
    require_independent_places(target);
  } else if (is_indexed_by(target, variable_of(target).name)) {
    older_.record(target.where, "a variable in its own index");
  }
  expression(value);
  if (stmt.op == Operator::None) return require_assignable(target.type, value);

  const bool elementwise = stmt.op == Operator::EltMultiply || stmt.op == Operator::EltDivide;
  const Fit fit = overloads_.choose_builtin(function_of(stmt.op), arguments_of(stmt.operands));
  if (fit.ok() && fit.overload->signature.result == target.type && !(elementwise && target.type.is_scalar()))
    return;
  throw InputError(
      value.where,
      fmt::format("'{}=' cannot update {} with {}", spelling(stmt.op), to_string(target.type),
                  to_string(value.type)),
      elementwise && target.type.is_scalar()
          ? fmt::format("For a scalar, write '{}='.", spelling(stmt.op) + 1)
          : fmt::format("In x {0}= y, the result of x {0} y must have the type of x.", spelling(stmt.op)));
}

void Checker::place(Expr& e) {
  expression(e);
  std::vector<const Expr*> places;
  collect_places(e, places);
  for (const Expr* part : places) {
    require_writable(variable_of(*part));
    refuse_index_of_slice(*part);
  }
}

void Checker::require_writable(const Expr& e) const {
  const Variable& variable = variables_.at(e.name);
  std::string what;
  if (variable.role == Role::Parameter) what = "a function's parameter";
  if (variable.role == Role::LoopVariable) what = "a loop's variable";
  if (variable.block != block_) what = fmt::format("a variable of the {} block", spelling(*variable.block));
  if (what.empty()) return;
  throw InputError(e.where, fmt::format("cannot assign to '{}', {}", e.name, what),
                   "Copy it to a new variable, and change that.");
}

void Checker::require_assignable(const Type& type, const Expr& value) {
  if (promotion_cost(value.type, type) != kNoPromotion) return;
  throw InputError(value.where, fmt::format("cannot assign {} to {}", to_string(value.type), to_string(type)),
                   conversion_hint(value.type, type));
}

}  // namespace stanpede::syntax
