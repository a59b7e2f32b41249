// The adjoints of statements without blocks.
#include <algorithm>

#include "ir/runtime.hpp"
#include "ir/views.hpp"
#include "passes/ad/partials.hpp"
#include "passes/ad/reverse/differentiator.hpp"
#include "support/errors.hpp"

namespace stanpede::passes {

using namespace ir;

void Differentiator::reverse_simple(const Stmt& stmt) {
  Builder& b = builder();
  if (stmt.op == Op::Call) return reverse_call(stmt);
  if (stmt.op == Op::Routine) return reverse_routine(stmt);
  const auto element = [&](Value* array, const Values& at) {
    Value* read = b.index(array, at);
    if (!at.empty() && !read->is_constant()) may_vanish_.insert(read);
    return read;
  };
  if (const auto addition = as<AddToOp>(stmt)) {
    Value* known = cotangents_[addition->acc()->id].value;
    return add(addition->value(), known != nullptr ? element(known, get(addition->indexes())) : nullptr);
  }
  Value* cotangent = take(stmt.result());
  if (stmt.op == Op::Freeze) {
    cotangents_[FreezeOp(stmt).acc()->id] = {.value = cotangent, .complete = true};
    return;
  }
  if (cotangent == nullptr) return;
  switch (stmt.op) {
    case Op::NewAcc: return add(NewAccOp(stmt).start(), cotangent);
    case Op::Index: return b.add_to(open(IndexOp(stmt).array()), get(IndexOp(stmt).indexes()), cotangent);
    case Op::Update: {
      const UpdateOp old(stmt);
      const Values at = get(old.indexes());
      add(old.value(), element(cotangent, at));
      return add(old.array(), b.update(cotangent, at, b.real(0)));
    }
    case Op::Fill:
      return add(FillOp(stmt).value(), b.sum(cotangent->type.scalar, b.dims(cotangent),
                                             [&](const Values& at) { return b.index(cotangent, at); }));
    case Op::Pack:
      for (size_t k = 0; k < stmt.operands.size(); ++k)
        add(stmt.operands[k], element(cotangent, {b.integer(static_cast<int>(k))}));
      return;
    default: return reverse_scalar(stmt, cotangent);
  }
}

void Differentiator::reverse_scalar(const Stmt& stmt, Value* cotangent) {
  Builder& b = builder();
  const Op op = stmt.op;
  // Only the operand's sign counts.
  const bool is_recorded_abs = op == Op::Abs && std::ranges::count(context_.branches, &stmt) > 0;
  const Values operands = is_recorded_abs ? Values{recorded_outcome(stmt)} : get(stmt.operands);
  const bool may_vanish = may_vanish_.contains(cotangent);
  const auto custom = as<CustomDerivativeOp>(stmt);
  for (size_t k = 0; k < (custom ? custom->input_count() : operands.size()); ++k) {
    const Value* input = custom ? custom->input(k) : stmt.operands[k];
    if (!active_[input]) continue;
    Value* gain = custom ? b.mul(cotangent, get(custom->partial(k)))
                         : pull_back_scalar(b, op, operands, get(stmt.result()), k, cotangent);
    // What was not used must add nothing, even where its derivative is infinite. Data is taken to be finite.
    const bool is_linear = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Select ||
                           (op == Op::Mul && !active_[stmt.operands[1 - k]]);
    if (may_vanish && !is_linear) gain = b.select(b.eq(cotangent, b.real(0)), b.real(0), gain);
    if ((may_vanish || op == Op::Select) && !gain->is_constant()) may_vanish_.insert(gain);
    add(input, gain);
  }
}

void Differentiator::reverse_routine(const Stmt& stmt) {
  ensure(stmt.routine->pull_back != nullptr, "a routine without a derivative was given a parameter");
  const Values seeds = take(stmt.results);
  if (std::ranges::count(seeds, nullptr) == seeds.size()) return;
  std::vector<bool> wanted;
  for (const Value* operand : stmt.operands) wanted.push_back(active_[operand]);
  const Values gains =
      stmt.routine->pull_back(builder(), get(stmt.operands), get(stmt.results), seeds, wanted);
  for (size_t k = 0; k < gains.size(); ++k) add(stmt.operands[k], gains[k]);
}

}  // namespace stanpede::passes
