#include "passes/ad/pace.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

// Near zero, an exponent or a standardised value may change by so much in a step. Error control sees the
// rest.
constexpr double kWidth = 4;

class PaceFinder {
 public:
  PaceFinder(Builder& builder, const Block& block)
      : b_(builder), on_state_(analysis::dependent_values(builder.function(), block, slice(block.args, 1))) {}

  void observe(const Stmt& stmt, const Values& operands, const Values& tangents) {
    switch (stmt.op) {
      case Op::Sin:
      case Op::Cos: frequencies_[stmt.result()] = tangents[0]; return;
      case Op::Exp:
      case Op::Expm1:
      case Op::Atan:
      case Op::Cosh:
      case Op::Erf:
      case Op::Erfc:
      case Op::Tanh: return note_exponent(stmt.operands[0], operands[0], tangents[0]);
      case Op::Log: return note_divisor(stmt.operands[0], operands[0], tangents[0]);
      case Op::Log1p: return note_divisor(stmt.operands[0], b_.add(operands[0], b_.real(1)), tangents[0]);
      case Op::Div: return note_divisor(stmt.operands[1], operands[1], tangents[1]);
      case Op::Mul: return operands[0] == operands[1] ? note_waves(stmt.operands[0]) : void();
      case Op::CustomDerivative: return observe_custom_derivative(stmt, operands, tangents);
      default: return;
    }
  }

  Value* finish() {
    Value* total = b_.freeze(fourth_powers_);
    return has_paces_ ? b_.apply(Op::Sqrt, {b_.apply(Op::Sqrt, {total})}) : b_.real(0);
  }

 private:
  // The library gives custom derivatives to its powers, and to functions of a standardised value.
  void observe_custom_derivative(const Stmt& stmt, const Values& operands, const Values& tangents) {
    const CustomDerivativeOp old(stmt), custom(stmt, operands), slopes(stmt, tangents);
    const Value* value = custom.value();
    const bool is_power = value->is(Op::Pow) || value->is(Op::Div) || value->is(Op::Sqrt);
    for (size_t k = 0; k < custom.input_count(); ++k) {
      Value *input = custom.input(k), *slope = slopes.input(k);
      if (slope == nullptr || custom.partial(k)->is_constant()) continue;
      if (!is_power || (value->is(Op::Pow) && value->def->operands[0] != input)) {
        note_exponent(old.input(k), input, slope);
      } else if (!on_state_[old.input(k)]) {
        note_divisor(old.input(k), input, slope);
        if (!value->is(Op::Pow)) continue;
        Value* power = value->def->operands[1];
        note_exponent(old.input(k), b_.mul(power, b_.apply(Op::Log, {b_.apply(Op::Abs, {input})})),
                      b_.mul(power, b_.div(slope, input)));
      }
    }
  }

  void note_exponent(const Value* old, Value* exponent, Value* slope) {
    if (slope == nullptr) return;
    note(b_.div(slope, b_.add(b_.apply(Op::Abs, {exponent}), b_.real(kWidth))));
    note_waves(old);
  }

  // Its inverse peaks where it comes nearest to zero. Nearly every rate divides by its state, which error
  // control follows anyway.
  void note_divisor(const Value* old, Value* divisor, Value* slope) {
    if (slope == nullptr || on_state_[old]) return;
    Value* growth = b_.div(slope, divisor);
    note(b_.select(b_.lt(growth, b_.real(0)), growth, b_.real(0)));
    note_waves(old);
  }

  // Midway between two pulses of a train, an exponent stands still, and so does a square.
  void note_waves(const Value* old) {
    std::unordered_set<const Value*> seen;
    for (std::vector<const Value*> left{old}; !left.empty();) {
      const Value* value = left.back();
      left.pop_back();
      if (value->def == nullptr || !seen.insert(value).second) continue;
      if (const auto wave = frequencies_.find(value); wave != frequencies_.end() && wave->second != nullptr)
        note(wave->second);
      if (is_scalar_op(value->def->op) || value->is(Op::CustomDerivative))
        left.insert(left.end(), value->def->operands.begin(), value->def->operands.end());
    }
  }

  void note(Value* pace) {
    has_paces_ = true;
    Value* square = b_.mul(pace, pace);
    b_.add_to(fourth_powers_, {}, b_.select(b_.eq(pace, pace), b_.mul(square, square), b_.real(0)));
  }

  Builder& b_;
  analysis::ValueSet on_state_;
  std::unordered_map<const Value*, Value*> frequencies_;  // of the block's sines and cosines
  Value* fourth_powers_ = b_.new_acc(b_.real(0));
  bool has_paces_ = false;
};

}  // namespace

Value* find_pace(ForwardMode& mode, const Block& block, Builder& builder, const Values& args,
                 const Values& tangents) {
  PaceFinder finder(builder, block);
  mode.tangents_of(block, builder, args, tangents, std::bind_front(&PaceFinder::observe, &finder));
  return finder.finish();
}

}  // namespace stanpede::passes
