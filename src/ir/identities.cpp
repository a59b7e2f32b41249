// Builder::apply: the algebra of scalars. On reals, an identity must round the same, or else be exact where
// the original is not.
#include <algorithm>
#include <cmath>

#include "ir/scalar_ops.hpp"
#include "ir/scopes.hpp"
#include "ir/views.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {
namespace {

Value* operand(const Value* value, int k) { return value->def->operands[k]; }

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::Eq || op == Op::Ne ||
         op == Op::And || op == Op::Or;
}

// Outer values first, so that invariant parts group together.
bool precedes(const Value* a, const Value* b) {
  return std::pair(a->block->depth, a->id) < std::pair(b->block->depth, b->id);
}

// Such a value stays one term, or its range would be lost: see differences.hpp.
bool is_narrower_than_its_terms(const Value* value) {
  if (!value->is(Op::Add) && !value->is(Op::Sub)) return false;
  // The range of any other sum is found again from its terms.
  if (!operand(value, 1)->is(Op::Index) && !operand(value, 1)->is(Op::Load)) return false;
  const Range loose = result_range(value->def->op, value->def->operands);
  return value->range.low > loose.low || value->range.high < loose.high;
}

// constant + sum of factor * value. Integers wrap, so any order of evaluation gives the same result.
struct Linear {
  static constexpr int kDepth = 6;
  uint32_t constant = 0;
  std::vector<std::pair<Value*, uint32_t>> terms;

  void add(Value* value, uint32_t factor, int depth = 0) {
    if (value->is_constant()) {
      constant += factor * static_cast<uint32_t>(*value->as_int());
    } else if (depth >= kDepth || value->def == nullptr || is_narrower_than_its_terms(value) ||
               !expand(value->def->op, value->def->operands, factor, depth)) {
      auto same = std::ranges::find(terms, value, &std::pair<Value*, uint32_t>::first);
      (same == terms.end() ? terms.emplace_back(value, 0) : *same).second += factor;
    }
  }

  bool expand(Op op, const Values& operands, uint32_t factor, int depth) {
    if (op == Op::Add || op == Op::Sub) {
      add(operands[0], factor, depth + 1);
      add(operands[1], op == Op::Add ? factor : -factor, depth + 1);
    } else if (op == Op::Neg) {
      add(operands[0], -factor, depth + 1);
    } else if (op == Op::Mul && operands[1]->is_constant()) {
      add(operands[0], factor * static_cast<uint32_t>(*operands[1]->as_int()), depth + 1);
    } else {
      return false;
    }
    return true;
  }

  // x / c * c + x % c is x.
  void join_quotients() {
    for (size_t r = 0; r < terms.size(); ++r) {
      const auto [rest, factor] = terms[r];
      if (factor == 0 || !rest->is(Op::Rem) || operand(rest, 1)->as_int().value_or(0) <= 0) continue;
      const auto quotient = std::ranges::find_if(terms, [&](const auto& term) {
        return term.first->is(Op::Div) && term.first->def->operands == rest->def->operands &&
               term.second == factor * static_cast<uint32_t>(*operand(rest, 1)->as_int());
      });
      if (quotient == terms.end()) continue;
      quotient->second = terms[r].second = 0;
      add(operand(rest, 0), factor);
    }
  }
};

// Whether the test is `a < b` or `a <= b` in other terms, as in `i < m + 1 ? i - 1 : m`.
bool compares(const Stmt& test, Value* a, Value* b) {
  constexpr int64_t kFarFromWrapping = 1 << 28;
  const auto is_modest = [](const Value* value) {
    return value->type == kInt && value->range.low > -kFarFromWrapping &&
           value->range.high < kFarFromWrapping;
  };
  if (!std::ranges::all_of(Values{a, b, test.operands[0], test.operands[1]}, is_modest)) return false;
  Linear excess;
  excess.expand(Op::Sub, {a, b}, 1, 0);
  excess.expand(Op::Sub, test.operands, -1U, 0);
  const uint32_t bound = excess.constant + (test.op == Op::Le ? 1 : 0);  // the test is a - b < bound
  return bound <= 1 && std::ranges::all_of(excess.terms, [](const auto& term) { return term.second == 0; });
}

// One whose reciprocal is exact.
bool is_power_of_two(const Value* constant) {
  const double number = constant->number;
  int exponent = 0;
  return std::isnormal(number) && std::isnormal(1 / number) &&
         (constant->type != kFloat || std::isnormal(static_cast<float>(1 / number))) &&
         std::fabs(std::frexp(number, &exponent)) == 0.5;
}

}  // namespace

class Identities {
 public:
  explicit Identities(Builder& builder) : builder_(builder) {}

  // Null if none applies.
  Value* simplify(Op op, const Values& operands) {
    Value* a = operands.front();
    Value* b = operands.back();
    if (op == Op::Select) return select(a, operands[1], b);
    if (op >= Op::Eq && op <= Op::Le) return compare(op, a, b);
    switch (a->type.scalar) {
      case Scalar::Bool: return logic(op, a, b);
      case Scalar::I32: return integer(op, operands);
      default: return real(op, a, b);
    }
  }

 private:
  Value* integer(Op op, const Values& operands) {
    Value* a = operands.front();
    Value* b = operands.back();
    if (Linear linear; linear.expand(op, operands, 1, 0)) return build(linear);
    if (op == Op::Min || op == Op::Max) {
      if (a == b || a->range.high <= b->range.low) return op == Op::Min ? a : b;
      if (b->range.high <= a->range.low) return op == Op::Min ? b : a;
    }
    const bool below = a->range.low >= 0 && a->range.high < b->range.low;
    if (op == Op::Div && (b->is(1) || below)) return below ? builder_.integer(0) : a;
    if (op == Op::Rem && (b->is(1) || below)) return below ? a : builder_.integer(0);
    return nullptr;
  }

  Value* build(Linear& linear) {
    linear.join_quotients();
    std::ranges::sort(linear.terms, precedes, &std::pair<Value*, uint32_t>::first);
    Value* total = nullptr;
    for (const auto& [value, bits] : linear.terms) {
      const auto factor = static_cast<int32_t>(bits);
      if (factor == 0) continue;
      if (factor == -1) {
        total = total == nullptr ? plain(Op::Neg, {value}) : plain(Op::Sub, {total, value});
        continue;
      }
      Value* term = factor == 1 ? value : plain(Op::Mul, {value, builder_.integer(factor)});
      total = total == nullptr ? term : plain(Op::Add, {total, term});
    }
    Value* constant = builder_.integer(static_cast<int32_t>(linear.constant));
    if (total == nullptr) return constant;
    return constant->is(0) ? total : plain(Op::Add, {total, constant});
  }

  Value* plain(Op op, const Values& operands) { return builder_.shared(op, operands, kInt); }

  Value* real(Op op, Value* a, Value* b) {
    switch (op) {
      case Op::Add:
        if (b->is(0)) return a;
        if (b->is(Op::Neg)) return builder_.sub(a, operand(b, 0));
        return a->is(Op::Neg) ? builder_.sub(b, operand(a, 0)) : nullptr;
      case Op::Sub:
        if (b->is(0)) return a;
        return b->is(Op::Neg) ? builder_.add(a, operand(b, 0)) : nullptr;
      case Op::Mul:
        if (b->is(1)) return a;
        if (b->is(-1)) return builder_.neg(a);
        return a->is(Op::Neg) && b->is_constant() ? builder_.mul(operand(a, 0), builder_.neg(b)) : nullptr;
      case Op::Div:
        if (!b->is_constant() || !is_power_of_two(b)) return nullptr;
        return builder_.mul(a, builder_.function().constant(b->type.scalar, 1 / b->number));
      case Op::Neg: return a->is(Op::Neg) ? operand(a, 0) : nullptr;
      case Op::Abs: return a->is(Op::Neg) || a->is(Op::Abs) ? builder_.apply(op, {operand(a, 0)}) : nullptr;
      case Op::Pow:
        if (b->is(1)) return a;
        return b->is(2) ? builder_.mul(a, a) : nullptr;
      case Op::Log: return a->is(Op::Exp) ? operand(a, 0) : nullptr;
      case Op::ToInt: return a->is(Op::ToReal) ? operand(a, 0) : nullptr;
      case Op::ToF32:
        if (a->is(Op::ToReal)) return builder_.apply(op, a->def->operands);
        return a->is(Op::ToF64) ? operand(a, 0) : nullptr;
      default: return nullptr;
    }
  }

  Value* logic(Op op, Value* a, Value* b) {
    if (op == Op::Not) {
      if (a->is(Op::Not)) return operand(a, 0);
      if (a->is(Op::Eq) || a->is(Op::Ne))
        return builder_.apply(a->is(Op::Eq) ? Op::Ne : Op::Eq, a->def->operands);
      return nullptr;
    }
    if (a == b) return a;
    if (!b->is_constant()) return nullptr;
    return b->is(op == Op::And ? 1 : 0) ? a : b;
  }

  Value* select(Value* condition, Value* a, Value* b) {
    if (auto truth = builder_.truth(condition)) return *truth ? a : b;
    if (a == b) return a;
    if (condition->is(Op::Not)) return builder_.select(operand(condition, 0), b, a);
    if (a->type == kInt && (condition->is(Op::Lt) || condition->is(Op::Le))) {
      if (condition->def->operands == Values{a, b}) return builder_.apply(Op::Min, {a, b});
      if (condition->def->operands == Values{b, a}) return builder_.apply(Op::Max, {a, b});
      if (compares(*condition->def, a, b)) return builder_.apply(Op::Min, {a, b});
      if (compares(*condition->def, b, a)) return builder_.apply(Op::Max, {a, b});
    }
    if (a->type == kBool) {
      if (b->is(0)) return builder_.both(condition, a);
      if (a->is(1)) return builder_.either(condition, b);
      if (a->is(0)) return builder_.both(builder_.negate(condition), b);
    }
    return nullptr;
  }

  Value* compare(Op op, Value* a, Value* b) {
    // Stan has no truth type, so conditions pass through integers and back.
    const auto choice = defined_by<SelectOp>(a);
    if (choice && choice->if_true()->is_constant() && choice->if_false()->is_constant() && b->is_constant()) {
      return builder_.select(choice->condition(), builder_.apply(op, {choice->if_true(), b}),
                             builder_.apply(op, {choice->if_false(), b}));
    }
    if (a->type == kInt) return compare_integers(op, a, b);
    if (!a->type.is_real_scalar()) return nullptr;
    Value* left = as_integer(a);
    Value* right = as_integer(b);
    return left != nullptr && right != nullptr ? builder_.apply(op, {left, right}) : nullptr;
  }

  Value* as_integer(Value* real) {
    if (real->is(Op::ToReal)) return operand(real, 0);
    const bool whole = real->is_constant() && std::fabs(real->number) <= INT32_MAX &&
                       std::trunc(real->number) == real->number;
    return whole ? builder_.integer(static_cast<int>(real->number)) : nullptr;
  }

  Value* compare_integers(Op op, Value* a, Value* b) {
    if (a == b) return builder_.boolean(op == Op::Eq || op == Op::Le);
    if (less(a, b)) return builder_.boolean(op != Op::Eq);
    if (less(b, a)) return builder_.boolean(op == Op::Ne);
    if (op == Op::Le && a->range.high <= b->range.low) return builder_.boolean(true);
    if (op == Op::Lt && b->range.high <= a->range.low) return builder_.boolean(false);
    if (op == Op::Le && a->is(Op::Add) && operand(a, 1)->is(1) && operand(a, 0)->range.high < INT32_MAX) {
      return builder_.lt(operand(a, 0), b);
    }
    return nullptr;
  }

  bool less(Value* a, Value* b) {
    if (a->range.high < b->range.low) return true;
    const auto& counts = builder_.scopes_->trip_counts;
    auto found = counts.find(a);
    if (found == counts.end()) return false;
    const Value* n = found->second;
    return n == b || (n->is(Op::Max) && operand(n, 0) == b && operand(n, 1)->is(0));
  }

  Builder& builder_;
};

Value* Builder::apply(Op op, Values operands) {
  ensure(is_scalar_op(op) && !operands.empty() && operands.size() <= 3, "apply takes a scalar operation");
  const Type type = result_type(op, operands);
  for (Value*& value : operands) {
    ensure(value->type.is_scalar(), "a scalar operation was given a container");
    if (value->type != kBool) continue;
    if (auto known = truth(value)) value = boolean(*known);
  }
  if (std::ranges::all_of(operands, &Value::is_constant)) {
    std::array<double, 3> numbers{};
    std::ranges::transform(operands, numbers.begin(), &Value::number);
    return function_.constant(type.scalar, compute(op, operands[0]->type.scalar, numbers));
  }
  if (commutes(op) && !operands[1]->is_constant() &&
      (operands[0]->is_constant() || precedes(operands[1], operands[0]))) {
    std::swap(operands[0], operands[1]);
  }
  Value* result = Identities(*this).simplify(op, operands);
  if (result == nullptr) result = shared(op, operands, type);
  if (type == kInt && result->range.low == result->range.high)
    return integer(static_cast<int>(result->range.low));
  return result;
}

}  // namespace stanpede::ir
