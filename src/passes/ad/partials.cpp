#include "passes/ad/partials.hpp"

#include <algorithm>
#include <numbers>
#include <string>

#include "support/errors.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

// Lets the table read as formulas.
struct Term {
  Builder* builder;
  Value* value;

  Term number(double constant) const { return {builder, builder->real(constant)}; }
  Term operator()(Op op) const { return {builder, builder->apply(op, {value})}; }
  Term operator()(Op op, Term other) const { return {builder, builder->apply(op, {value, other.value})}; }
  Term detached() const { return {builder, builder->detach(value)}; }
  Term choose(Term then, Term otherwise) const {
    return {builder, builder->select(value, then.value, otherwise.value)};
  }
};

Term operator-(Term a) { return a(Op::Neg); }
Term operator+(Term a, Term b) { return a(Op::Add, b); }
Term operator-(Term a, Term b) { return a(Op::Sub, b); }
Term operator*(Term a, Term b) { return a(Op::Mul, b); }

// A divisor from outside the loop is inverted there, once.
Term operator/(Term a, Term b) {
  const bool invariant = b.value->is_constant() || b.value->block->depth < a.builder->current()->depth;
  return invariant ? a * a.number(1)(Op::Div, b) : a(Op::Div, b);
}

// z = op(x, y), and g is the cotangent of z.
Term by_first(Op op, Term x, Term y, Term z, Term g) {
  const Term zero = g.number(0);
  const Term one = g.number(1);
  const auto bell = [&] { return g.number(2 * std::numbers::inv_sqrtpi) * (-(x * x))(Op::Exp); };
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Fmod: return g;
    case Op::Neg: return -g;
    case Op::Mul: return g * y;
    case Op::Div: return g / y;
    case Op::Abs: return x(Op::Lt, zero).choose(-g, zero(Op::Lt, x).choose(g, x.detached()));
    case Op::Sqrt: return g / (z + z);
    case Op::Cbrt: return g / (g.number(3) * z * z);
    case Op::Exp: return g * z;
    case Op::Expm1: return g * x(Op::Exp);
    case Op::Log: return g(Op::Div, x);
    case Op::Log1p: return g / (one + x);
    case Op::Pow: return g * y * x(Op::Pow, y - one);
    case Op::Sin: return g * x(Op::Cos);
    case Op::Cos: return -(g * x(Op::Sin));
    case Op::Tan: return g * (one + z * z);
    case Op::Asin: return g / ((one - x) * (one + x))(Op::Sqrt);
    case Op::Acos: return -(g / ((one - x) * (one + x))(Op::Sqrt));
    case Op::Atan: return g / (one + x * x);
    case Op::Atan2: return g * y / (x * x + y * y);
    case Op::Sinh: return g * x(Op::Cosh);
    case Op::Cosh: return g * x(Op::Sinh);
    case Op::Tanh: return g * ((one - z) * (one + z));
    case Op::Asinh: return g / (x * x + one)(Op::Sqrt);
    case Op::Acosh: return g / ((x - one) * (x + one))(Op::Sqrt);
    case Op::Atanh: return g / ((one - x) * (one + x));
    case Op::Erf: return g * bell();
    case Op::Erfc: return -(g * bell());
    default: throw InternalError(std::string("the library must state the derivative of ") + name_of(op));
  }
}

Term by_second(Op op, Term x, Term y, Term z, Term g) {
  switch (op) {
    case Op::Add: return g;
    case Op::Sub: return -g;
    case Op::Mul: return g * x;
    case Op::Div: return -(g / y * z);
    case Op::Pow: return x(Op::Eq, g.number(0)).choose(g.number(0), g * z * x(Op::Log));
    case Op::Atan2: return -(g * x / (x * x + y * y));
    default: return -(g * x(Op::Div, y)(Op::Trunc));  // Fmod
  }
}

}  // namespace

void ensure_no_derivative_is_missing(const Program& program) {
  for (const auto& function : program.functions) {
    const Value* missing = function->constant(Scalar::F64, kMissingDerivative);
    walk(*function->body, [&](const Stmt& stmt) {
      ensure(stmt.op == Op::CustomDerivative || std::ranges::count(stmt.operands, missing) == 0,
             "a custom derivative was differentiated past its order");
    });
  }
}

Value* pull_back_scalar(Builder& builder, Op op, const Values& operands, Value* result, size_t k,
                        Value* cotangent) {
  if (op == Op::Select) {
    return k == 1 ? builder.select(operands[0], cotangent, builder.real(0))
                  : builder.select(operands[0], builder.real(0), cotangent);
  }
  const auto term = [&](Value* value) { return Term{&builder, value}; };
  const auto rule = k == 0 ? by_first : by_second;
  return rule(op, term(operands.front()), term(operands.back()), term(result), term(cotangent)).value;
}

}  // namespace stanpede::passes
