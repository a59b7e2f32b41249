// The checker's rules for expressions other than calls.
#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "syntax/check/checker.hpp"
#include "syntax/names.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

bool all_data(const std::vector<Expr>& operands) {
  return std::ranges::all_of(operands, [](const Expr& e) { return e.data_only || !e.present(); });
}

Type common_element_type(const Expr& container, Type start, const char* hint) {
  for (const Expr& element : container.operands) {
    const std::optional<Type> common = common_type(start, element.type);
    if (!common) {
      throw InputError(
          element.where,
          fmt::format("this element is {}, where {} is expected", to_string(element.type), to_string(start)),
          hint);
    }
    start = *common;
  }
  return start;
}

Type row_vector_type(const Expr& e) {
  const bool rows = !e.operands.empty() && complex_of(e.operands[0].type.base) == Base::ComplexRowVector;
  const Type element =
      common_element_type(e, {rows ? Base::RowVector : Base::Real},
                          "[...] holds scalars for a row vector, or row vectors for a matrix.");
  const Base base = rows ? Base::Matrix : Base::RowVector;
  return {scalar_of(element.base) == Base::Complex ? complex_of(base) : base};
}

Type tuple_type(const Expr& e) {
  Type tuple{Base::Tuple};
  for (const Expr& member : e.operands) tuple.members.push_back(member.type);
  return tuple;
}

Type member_type(const Expr& e) {
  const Type& tuple = e.operands[0].type;
  if (!tuple.is(Base::Tuple)) {
    throw InputError(e.where, fmt::format("'.{}' needs a tuple, not {}", e.int_value, to_string(tuple)));
  }
  if (e.int_value < 1 || e.int_value > tuple.members.size()) {
    throw InputError(e.where, fmt::format("{} has no member {}", to_string(tuple), e.int_value),
                     fmt::format("Its members count from 1 to {}.", tuple.members.size()));
  }
  return tuple.members[e.int_value - 1];
}

bool is_data_member(const Expr& e) {
  const Expr& tuple = e.operands[0];
  if (tuple.kind == ExprKind::Tuple) return tuple.operands[e.int_value - 1].data_only;
  return tuple.data_only || holds_only_ints(e.type);
}

// The type of a constant, container or member whose operands are checked.
Type literal_type(const Expr& e) {
  switch (e.kind) {
    case ExprKind::Int: return {Base::Int};
    case ExprKind::Real: return {Base::Real};
    case ExprKind::Imaginary: return {Base::Complex};
    case ExprKind::String: return {Base::String};
    case ExprKind::Array:
      return array_of(common_element_type(e, e.operands[0].type, "All elements of an array have one type."));
    case ExprKind::RowVector: return row_vector_type(e);
    case ExprKind::Tuple: return tuple_type(e);
    case ExprKind::Member: return member_type(e);
    default: throw InternalError("the checker met an expression that only the library may have");
  }
}

// A single index removes its dimension, and any other keeps it.
Type indexed_type(const Expr& e) {
  const Type& whole = e.operands[0].type;
  const int count = static_cast<int>(e.operands.size()) - 1;
  const int rank = whole.array_rank + rank_of(whole.base);
  if (count > rank) {
    throw InputError(e.operands[rank + 1].where, fmt::format("too many indexes for {}", to_string(whole)),
                     rank == 0 ? "It takes none." : fmt::format("It takes at most {}.", rank));
  }
  const auto is_single = [&](int k) { return k < count && e.operands[k + 1].type.is(Base::Int); };
  Type part = whole;
  for (int k = 0; k < whole.array_rank; ++k) part.array_rank -= is_single(k) ? 1 : 0;
  const bool first = is_single(whole.array_rank);
  const bool second = is_single(whole.array_rank + 1);
  if (!first && !second) return part;
  const bool scalar = rank_of(whole.base) == 1 || (first && second);
  part.base = scalar ? Base::Real : first ? Base::RowVector : Base::Vector;
  if (scalar_of(whole.base) == Base::Complex) part.base = complex_of(part.base);
  return part;
}

std::string operator_hint(const Expr& e) {
  const Type& left = e.operands.front().type;
  const Type& right = e.operands.back().type;
  if (e.op == Operator::Modulo) return "It takes two ints. For reals, use fmod.";
  if (e.op == Operator::IntDivide) return "It takes two ints. For reals, use '/'.";
  if (e.op == Operator::Transpose) return "It takes a vector, a row vector or a matrix.";
  if (e.op == Operator::LeftDivide) return "It takes a matrix, then a vector or a matrix.";
  if (e.op <= Operator::GreaterEqual || e.op == Operator::Not)
    return "It takes scalars. Loop over the elements.";
  if (left.is_array() || right.is_array())
    return "Arrays have no arithmetic. Convert with to_vector or to_matrix.";
  if (rank_of(left.base) == 0 || rank_of(right.base) == 0) return "";
  if (left == right) return fmt::format("To work element by element, write '.{}'.", spelling(e.op));
  return "Check which is a row and which a column. The operator ' turns one into the other.";
}

}  // namespace

void Checker::expression(Expr& e) {
  modernize(e);
  switch (e.kind) {
    case ExprKind::Variable: return variable(e);
    case ExprKind::Call:
      call(e);
      if (!e.type.is(Base::Void)) return;
      throw InputError(e.where, fmt::format("'{}' returns nothing", e.name),
                       "Call it as a statement of its own.");
    case ExprKind::Target:
      if (block_ != Block::TransformedParameters) require_target(e.where, "target()");
      e.type = {Base::Real};
      return;
    case ExprKind::Unary: return operation(e, false);
    case ExprKind::Binary: {
      const std::vector<Expr*> links = chain_of(e);
      for (size_t k = links.size(); k-- > 0;) operation(*links[k], k + 1 < links.size());
      return;
    }
    case ExprKind::Conditional: return conditional(e);
    case ExprKind::Index: index(e); break;
    default:
      for (Expr& operand : e.operands) expression(operand);
      e.type = literal_type(e);
  }
  e.data_only = e.kind == ExprKind::Member ? is_data_member(e) : all_data(e.operands);
}

void Checker::integer(Expr& e, const char* what) {
  expression(e);
  if (e.type.is(Base::Int)) return;
  throw InputError(e.where, fmt::format("{} must be int, not {}", what, to_string(e.type)),
                   e.type.is(Base::Real) ? "Real data can be converted with to_int." : "");
}

void Checker::condition(Expr& e) {
  expression(e);
  if (e.type.is(Base::Real)) compare_with_zero(e);
  if (e.type.is(Base::Int)) return;
  throw InputError(e.where, fmt::format("a condition must be int, not {}", to_string(e.type)),
                   "Compare scalars, as in x[1] > 0.");
}

void Checker::variable(Expr& e) {
  const Variable* variable = find_variable(e.name);
  if (!variable) refuse_unknown_variable(e);
  if (in_global_size_ && variable->block >= Block::Parameters) {
    throw InputError(
        e.where,
        fmt::format("this size cannot use '{}', of the {} block", e.name, spelling(*variable->block)),
        "The sizes of a block's variables may use only data and transformed data.");
  }
  e.type = variable->type;
  e.data_only = variable->data_only || block_ == Block::GeneratedQuantities;
}

void Checker::operation(Expr& e, bool has_checked_first) {
  const bool logical = e.op == Operator::And || e.op == Operator::Or || e.op == Operator::Not;
  for (Expr& operand : e.operands) {
    if (!has_checked_first || &operand != e.operands.data()) expression(operand);
    if (logical && operand.type.is(Base::Real)) compare_with_zero(operand);
  }
  if (const std::optional<Type> result = result_of(e.op, e.operands)) {
    e.type = *result;
    e.data_only = all_data(e.operands);
    return;
  }
  std::vector<std::string> types;
  for (const Expr& operand : e.operands) types.push_back(to_string(operand.type));
  throw InputError(e.where,
                   fmt::format("the operator {} cannot take {}", spelling(e.op), listed(types, " and ")),
                   operator_hint(e));
}

std::optional<Type> Checker::result_of(Operator op, const std::vector<Expr>& operands) {
  const std::vector<Argument> arguments = arguments_of(operands);
  Fit fit =
      overloads_.choose_builtin(function_of(op == Operator::IntDivide ? Operator::Modulo : op), arguments);
  if (!fit.ok() && op == Operator::Divide) fit = overloads_.choose_builtin("mdivide_right", arguments);
  if (!fit.ok()) return std::nullopt;
  return fit.overload->signature.result;
}

void Checker::conditional(Expr& e) {
  std::vector<Expr*> links = chain_of(e);
  for (Expr* link : links) {
    Expr& test = link->operands[0];
    expression(test);
    if (!test.type.is(Base::Int)) {
      throw InputError(test.where, fmt::format("a condition must be int, not {}", to_string(test.type)),
                       "Compare scalars, as in x > 0.");
    }
    expression(link->operands[1]);
  }
  expression(links.back()->operands[2]);
  for (; !links.empty(); links.pop_back()) {
    Expr& link = *links.back();
    const std::optional<Type> common = common_type(link.operands[1].type, link.operands[2].type);
    if (!common) {
      throw InputError(link.where,
                       fmt::format("the two choices must have one type, but are {} and {}",
                                   to_string(link.operands[1].type), to_string(link.operands[2].type)));
    }
    link.type = *common;
    link.data_only = all_data(link.operands);
  }
}

void Checker::index(Expr& e) {
  expression(e.operands[0]);
  for (Expr& index : std::span(e.operands).subspan(1)) {
    if (index.kind == ExprKind::Range) {
      for (Expr& bound : index.operands) {
        if (bound.present()) integer(bound, "the bound of a range");
      }
      index.data_only = all_data(index.operands);
      continue;
    }
    expression(index);
    if (index.type.base != Base::Int || index.type.array_rank > 1) {
      throw InputError(index.where, fmt::format("an index cannot be {}", to_string(index.type)),
                       "It is an int, an array[] int, or a range such as 2:N.");
    }
  }
  e.type = indexed_type(e);
}

}  // namespace stanpede::syntax
