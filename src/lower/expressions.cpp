#include <algorithm>

#include "library/library.hpp"
#include "lower/containers.hpp"
#include "lower/expander.hpp"
#include "syntax/walk.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::ExprKind;
using syntax::Operator;

namespace {

bool is_number(const Value& value) { return value.type.is(Base::Int) || value.type.is(Base::Real); }

ir::Value* divide_ints(Emitter& emitter, ir::Op op, ir::Value* a, ir::Value* b) {
  ir::Value* is_defined = emitter.apply(ir::Op::Ne, {b, emitter.integer(0)});
  if (!is_defined->is(1)) {
    emitter.require(ir::Site::Kind::Reject, is_defined,
                    emitter.new_message().append("integer division by zero"));
  }
  return emitter.apply(op, {a, b});
}

// An operator on two scalars of one type, unless it is the library's.
std::optional<Value> built_in(Emitter& emitter, Operator op, ir::Value* a, ir::Value* b) {
  const bool is_int = a->type.scalar == ir::Scalar::I32;
  switch (op) {
    case Operator::Equal: return truth_value(emitter, emitter.eq(a, b));
    case Operator::NotEqual: return truth_value(emitter, emitter.apply(ir::Op::Ne, {a, b}));
    case Operator::Less: return truth_value(emitter, emitter.lt(a, b));
    case Operator::LessEqual: return truth_value(emitter, emitter.le(a, b));
    case Operator::Greater: return truth_value(emitter, emitter.lt(b, a));
    case Operator::GreaterEqual: return truth_value(emitter, emitter.le(b, a));
    case Operator::Add: return scalar_value(emitter.add(a, b));
    case Operator::Subtract: return scalar_value(emitter.sub(a, b));
    case Operator::Multiply:
    case Operator::EltMultiply: return scalar_value(emitter.mul(a, b));
    case Operator::Divide:
    case Operator::EltDivide:
    case Operator::IntDivide:
      return scalar_value(is_int ? divide_ints(emitter, ir::Op::Div, a, b) : emitter.div(a, b));
    case Operator::Modulo:
      if (!is_int) emitter.fault("% needs ints");
      return scalar_value(divide_ints(emitter, ir::Op::Rem, a, b));
    default: return std::nullopt;
  }
}

}  // namespace

Expander::Expander(Unit& unit, std::string name, Mode mode)
    : unit_(unit),
      emitter_(unit.program.add(std::move(name))),
      blocks_{Frame(emitter_, emitter_.real(0)), mode} {}

// The library's own lines mean nothing to the user.
Emitter::Blame Expander::blame(const Location& where) {
  return {emitter_, active_->is_library ? emitter_.origin() : Origin{&where}};
}

Value Expander::evaluate(const Expr& expr) {
  const Emitter::Blame here = blame(expr.where);
  switch (expr.kind) {
    case ExprKind::Int: return scalar_value(emitter_.integer(expr.int_value));
    case ExprKind::Real: return scalar_value(emitter_.real(expr.real_value));
    case ExprKind::Imaginary:
      return {{Base::Complex}, {Leaf(emitter_.real(0)), Leaf(emitter_.real(expr.real_value))}};
    case ExprKind::String: return string_value(expr.name);
    case ExprKind::Variable: return named(expr);
    case ExprKind::Unary: return unary(expr);
    case ExprKind::Binary: return binary(expr);
    case ExprKind::Conditional: return conditional(expr);
    case ExprKind::Call:
      if (active_->is_library && expr.name.ends_with("__")) return intrinsic(expr);
      return call(expr, evaluate_all(expr.operands));
    case ExprKind::Target: return {{Base::Real}, {Leaf(target())}, blocks_.mode.has_parameters};
    case ExprKind::Array:
    case ExprKind::RowVector: return list(expr);
    case ExprKind::Tuple: return tuple_of(evaluate_all(expr.operands));
    case ExprKind::Member: return member(evaluate(expr.operands.front()), expr.int_value - 1);
    case ExprKind::Index: return indexed(expr);
    case ExprKind::ArrayFor: return comprehension(expr, &Expander::tabulate);
    case ExprKind::RowVectorFor: return as_rows(emitter_, comprehension(expr, &Expander::tabulate));
    default: emitter_.fault("this expression has no value");
  }
}

std::vector<Value> Expander::evaluate_all(std::span<const Expr> exprs) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) {
    if (expr.kind == ExprKind::Spread) {
      const auto rest = active_->args.subspan(active_->function->parameters.size() - 1);
      values.insert(values.end(), rest.begin(), rest.end());
    } else {
      values.push_back(evaluate(expr));
    }
  }
  return values;
}

ir::Value* Expander::size(const Expr& expr, std::string_view variable) {
  const auto known = unit_.constants.sizes.find(&expr);
  if (known != unit_.constants.sizes.end()) return emitter_.integer(known->second);
  const Emitter::Blame here = blame(expr.where);
  ir::Value* size = integer(expr);
  emitter_.guard(emitter_.le(emitter_.integer(0), size), "a size of ", variable, " is ", size,
                 ", but must not be negative");
  return emitter_.not_below_zero(size);
}

const Value* Expander::find(std::string_view name) {
  if (const auto slot = frame().find(name)) return frame()[*slot].value.get();
  if (active_ != &blocks_) return nullptr;
  const auto constant = unit_.constants.variables.find(name);
  if (constant == unit_.constants.variables.end()) return nullptr;

  Value& value = data_[constant->first];
  if (value.leaves.empty()) {
    value = {constant->second.type};
    for (const ir::TensorPtr& tensor : constant->second.leaves) {
      value.leaves.emplace_back(emitter_.data(tensor), emitter_.integers(tensor->dims));
    }
    if (value.type.is(Base::Int)) label_datum(value, constant->first, {});
  }
  return &value;
}

Value Expander::variable(std::string_view name) {
  const Value* value = find(name);
  if (!value) emitter_.fault(std::string(name) + " has no value");
  return *value;
}

Value Expander::named(const Expr& expr) {
  const bool is_function = active_->is_library
                               ? !frame().find(expr.name) && !library::overloads(expr.name).empty()
                               : expr.function || expr.type.base == Base::Function;
  if (is_function) return {.type = {Base::Function}, .text = expr.name, .function = expr.function};
  return variable(expr.name);
}

Value Expander::unary(const Expr& expr) {
  Value operand = evaluate(expr.operands.front());
  switch (expr.op) {
    case Operator::Not: return truth_value(emitter_, emitter_.negate(truth_of(emitter_, operand)));
    case Operator::Transpose: return transpose(emitter_, std::move(operand));
    case Operator::Plus: return operand;
    default: break;
  }
  if (!is_number(operand)) return call_library(function_of(expr.op), {std::move(operand)});
  operand.leaves.front() = Leaf(emitter_.neg(scalar_of(emitter_, operand)));
  return operand;
}

Value Expander::binary(const Expr& expr) {
  std::vector<const Expr*> links = syntax::chain_of(expr);
  Value left = evaluate(links.back()->operands[0]);
  for (; !links.empty(); links.pop_back()) {
    const Expr& link = *links.back();
    const Emitter::Blame here = blame(link.where);
    if (link.op == Operator::And || link.op == Operator::Or) {
      left = logical(link, left);
      continue;
    }
    Value right = evaluate(link.operands[1]);
    guard_overflow(link, link.op, left, right);
    left = operate(link.op, std::move(left), std::move(right));
  }
  return left;
}

Value Expander::logical(const Expr& expr, const Value& left) {
  const bool is_and = expr.op == Operator::And;
  ir::Value* first = truth_of(emitter_, left);
  const auto second = [&] { return scalar_value(condition(expr.operands[1])); };
  const auto settled = [&] { return scalar_value(emitter_.boolean(!is_and)); };
  const Value truth =
      is_and ? frame().choose(first, second, settled) : frame().choose(first, settled, second);
  return truth_value(emitter_, scalar_of(emitter_, truth));
}

Value Expander::operate(Operator op, Value left, Value right) {
  if (is_number(left) && is_number(right)) {
    const auto operand = left.type == right.type ? scalar_of : real_of;
    if (auto result = built_in(emitter_, op, operand(emitter_, left), operand(emitter_, right))) {
      result->is_parameter = result->type.base == Base::Real && (left.is_parameter || right.is_parameter);
      return *result;
    }
  }
  const bool by_matrix =
      op == Operator::Divide && !left.type.is_scalar() && syntax::rank_of(right.type.base) == 2;
  return call_library(by_matrix ? "mdivide_right" : function_of(op), {std::move(left), std::move(right)});
}

// With a constant condition only one side is expanded, but the other still has its say in the type.
Value Expander::conditional(const Expr& expr) {
  if (!active_->is_library && expr.operands[2].kind == ExprKind::Conditional)
    return choose_along(syntax::chain_of(expr));
  const auto side = [&](int k) {
    Value value = evaluate(expr.operands[k]);
    if (!active_->is_library) return promote(emitter_, std::move(value), expr.type);
    const bool needs_real = value.type.is(Base::Int) && looks_real(expr.operands[3 - k]);
    return needs_real ? promote(emitter_, std::move(value), {Base::Real}) : value;
  };
  Value chosen =
      frame().choose(condition(expr.operands[0]), [&] { return side(1); }, [&] { return side(2); });
  if (!active_->is_library) chosen.is_parameter = is_parameter(expr);
  return chosen;
}

bool Expander::is_parameter(const Expr& expr) {
  if (holds_only_ints(expr.type) || expr.type.base == Base::Function) return false;
  if (expr.kind == ExprKind::Target) return blocks_.mode.has_parameters;
  if (expr.kind == ExprKind::Variable) return variable(expr.name).is_parameter;
  return std::ranges::any_of(expr.operands, [&](const Expr& operand) { return is_parameter(operand); });
}

// For library code, which has no types until it is expanded.
bool Expander::looks_real(const Expr& expr) {
  const auto is_real = [&](const Expr& operand) { return looks_real(operand); };
  switch (expr.kind) {
    case ExprKind::Real: return true;
    case ExprKind::Variable:
    case ExprKind::Index: {
      const Value* value = find(variable_of(expr).name);
      return value && syntax::scalar_of(value->type.base) == Base::Real;
    }
    case ExprKind::Unary: return expr.op != Operator::Not && is_real(expr.operands.front());
    case ExprKind::Binary: return expr.op >= Operator::Add && std::ranges::any_of(expr.operands, is_real);
    case ExprKind::Conditional: return is_real(expr.operands[1]) || is_real(expr.operands[2]);
    case ExprKind::Call: {
      const auto overloads = library::overloads(expr.name);
      const auto gives_int = [](const syntax::Function& function) {
        return function.result.base == Base::Int || function.result.base == Base::Any;
      };
      return !overloads.empty() && std::ranges::none_of(overloads, gives_int);
    }
    default: return false;
  }
}

Value Expander::indexed(const Expr& expr) {
  const Expr& whole = expr.operands.front();
  const Value container = evaluate(whole);
  const Subscript indexes = subscript(container, expr);
  Value part = indexes.read(container);
  const bool is_datum = active_ == &blocks_ && whole.kind == ExprKind::Variable && !frame().find(whole.name);
  if (is_datum && part.type.is(Base::Int) && scalar_of(emitter_, part)->is_constant())
    label_datum(part, whole.name, indexes.source({}));
  return part;
}

Value Expander::list(const Expr& expr) {
  if (expr.operands.empty()) {
    return stored_value(emitter_, {Base::RowVector},
                        {emitter_.fill(emitter_.real(0), {emitter_.integer(0)})});
  }
  Value array = stack(emitter_, evaluate_all(expr.operands));
  return expr.kind == ExprKind::Array ? array : as_rows(emitter_, std::move(array));
}

Subscript Expander::subscript(const Value& container, const Expr& index) {
  const auto name_in = [&](const Expr& expr) {
    const Expr& variable = variable_of(expr);
    return variable.kind == ExprKind::Variable && !active_->is_library ? variable.name : std::string_view();
  };
  Subscript subscript(emitter_, container, name_in(index));
  const auto bound = [&](const Expr& expr) { return expr.present() ? integer(expr) : nullptr; };
  for (const Expr& expr : std::span(index.operands).subspan(1)) {
    if (expr.kind == ExprKind::Range) {
      ir::Value* first = bound(expr.operands[0]);
      subscript.slice(first, bound(expr.operands[1]));
    } else if (const Value value = evaluate(expr); value.type.is_array()) {
      subscript.gather(promote(emitter_, value, {Base::Int, 1}).leaves.front(), name_in(expr));
    } else {
      subscript.pick(int_of(emitter_, value), name_in(expr));
    }
  }
  return subscript;
}

}  // namespace stanpede::lower
