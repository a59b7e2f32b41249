#include "ir/verifier.hpp"

#include <algorithm>
#include <array>

#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {
namespace {

constexpr std::array kArities = {
#define SCALAR(name, text, arity) size_t{arity},
#include "ir/ops.def"
};

using Span = std::span<Value* const>;

bool all_are(Span values, Type type) {
  return std::ranges::all_of(values, [&](const Value* value) { return value->type == type; });
}

bool same_types(Span a, Span b) { return std::ranges::equal(a, b, {}, &Value::type, &Value::type); }

bool scalar_op_is_typed(const Stmt& stmt) {
  const Span operands = stmt.operands;
  if (operands.size() != kArities[static_cast<size_t>(stmt.op)] || stmt.results.size() != 1) return false;
  const Type type = operands.back()->type;
  if (!type.is_scalar() || stmt.result()->type != result_type(stmt.op, stmt.operands)) return false;
  if (const auto select = as<SelectOp>(stmt))
    return select->condition()->type == kBool && select->if_true()->type == type;
  if (!all_are(operands, type)) return false;
  if (is_math_op(stmt.op) || stmt.op == Op::ToInt) return type.is_real();
  if (stmt.op == Op::ToF32) return type == kReal || type == kInt;
  if (stmt.op == Op::ToF64) return type == kFloat;
  if (stmt.op == Op::ToReal || (stmt.op >= Op::Rem && stmt.op <= Op::Max)) return type == kInt;
  if (stmt.op >= Op::And) return type == kBool;
  return type != kBool || stmt.op == Op::Eq || stmt.op == Op::Ne;
}

bool access_is_typed(const Stmt& stmt, Kind kind) {
  const AccessOp access(stmt);
  const Type type = access.container()->type;
  const size_t rank = kind == Kind::Buffer ? 1 : type.rank;
  return type.kind == kind && stmt.operands.size() == rank + (access.writes() ? 2 : 1) &&
         all_are(access.indexes(), kInt) && (!access.writes() || access.value()->type == Type{type.scalar});
}

bool map_is_typed(const Stmt& stmt) {
  const Values& yields = stmt.body().yields;
  size_t sizes = 1;
  for (const Value* yield : yields) sizes += yield->type.rank;
  return all_are(stmt.operands, kInt) && stmt.operands.size() == sizes && stmt.body().args.size() == 1 &&
         std::ranges::equal(yields, stmt.results, [](const Value* element, const Value* stack) {
           return stack->type == array_of(element->type.scalar, element->type.rank + 1);
         });
}

bool is_typed(const Stmt& stmt) {
  if (is_scalar_op(stmt.op)) return scalar_op_is_typed(stmt);
  const Span operands = stmt.operands;
  switch (stmt.op) {
    case Op::Data: return stmt.data != nullptr;
    case Op::Loop:
      return LoopOp(stmt).trip_count()->type == kInt && same_types(operands, stmt.body().args) &&
             same_types(LoopOp(stmt).starts(), stmt.body().yields) &&
             same_types(stmt.results, stmt.body().yields);
    case Op::While:
      return WhileOp(stmt).first_condition()->type == kBool && same_types(operands, stmt.body().yields) &&
             same_types(WhileOp(stmt).starts(), stmt.body().args) &&
             same_types(stmt.results, stmt.body().args);
    case Op::If:
      return IfOp(stmt).condition()->type == kBool &&
             same_types(stmt.results, IfOp(stmt).then_block().yields) &&
             same_types(stmt.results, IfOp(stmt).else_block().yields);
    case Op::Map: return map_is_typed(stmt);
    case Op::Call:
      return same_types(operands, stmt.callee->body->args) &&
             same_types(stmt.results, stmt.callee->body->yields);
    case Op::Check: return stmt.site && CheckOp(stmt).condition()->type == kBool;
    case Op::Print: return stmt.site != nullptr;
    case Op::AddTo: return access_is_typed(stmt, Kind::Acc) || access_is_typed(stmt, Kind::Buffer);
    case Op::Push: {
      const Type tape = PushOp(stmt).tape()->type;
      return tape.kind == Kind::Tape && PushOp(stmt).value()->type == array_of(tape.scalar, tape.rank);
    }
    case Op::Pop: {
      const Type tape = PopOp(stmt).tape()->type;
      return tape.kind == Kind::Tape && PopOp(stmt).dims().size() == tape.rank;
    }
    case Op::Fill: return FillOp(stmt).value()->type.is_scalar() && all_are(FillOp(stmt).dims(), kInt);
    case Op::Pack: return operands[0]->type.is_scalar() && all_are(operands, operands[0]->type);
    case Op::Index: return access_is_typed(stmt, Kind::Array);
    case Op::Update: return access_is_typed(stmt, Kind::Array);
    case Op::Convert:
      return operands[0]->is_real() && operands[0]->type.is_array() && stmt.result()->is_real() &&
             operands[0]->type.scalar != stmt.result()->type.scalar;
    case Op::Freeze:
      return FreezeOp(stmt).acc()->type.kind == Kind::Acc && FreezeOp(stmt).acc()->block == stmt.parent;
    case Op::CustomDerivative:
      return operands.size() % 2 == 1 &&
             std::ranges::all_of(CustomDerivativeOp(stmt).pairs(), &Type::is_real_scalar, &Value::type);
    case Op::SelectStream:
    case Op::Alloc: return operands.size() == 1 && operands[0]->type == kInt;
    case Op::Load: return access_is_typed(stmt, Kind::Buffer);
    case Op::Store: return access_is_typed(stmt, Kind::Buffer);
    default: return true;
  }
}

class Verifier {
 public:
  Verifier(const Function& function, std::string_view culprit)
      : usable_(function.value_count()), culprit_(culprit) {}

  void block(const Block& block) {
    define(block.args, block);
    for (const Stmt* stmt : block.stmts) statement(*stmt, block);
    use(block.yields, block.owner);
    for (const Value* arg : block.args) usable_[arg->id] = false;
    for (const Stmt* stmt : block.stmts) {
      for (const Value* result : stmt->results) usable_[result->id] = false;
    }
  }

 private:
  void statement(const Stmt& stmt, const Block& parent) {
    require(stmt.parent == &parent, &stmt, "has a wrong parent");
    use(stmt.operands, &stmt);
    for (const Block* nested : stmt.blocks) {
      require(nested->owner == &stmt && nested->depth == parent.depth + 1, &stmt, "has a misplaced block");
      block(*nested);
    }
    require(is_typed(stmt), &stmt, "is ill-typed");
    if (stmt.op == Op::Freeze) usable_[FreezeOp(stmt).acc()->id] = false;
    define(stmt.results, parent);
  }

  void define(const Values& values, const Block& block) {
    for (const Value* value : values) {
      require(value->block == &block && !usable_[value->id], value->def,
              "defines a value twice, or out of place");
      usable_[value->id] = true;
    }
  }

  void use(const Values& values, const Stmt* user) const {
    for (const Value* value : values) {
      require(value != nullptr && value->id < usable_.size() && (value->is_constant() || usable_[value->id]),
              user, "uses a value that is out of scope, or an acc that is frozen");
    }
  }

  void require(bool holds, const Stmt* stmt, const char* fault) const {
    if (holds) return;
    const std::string who =
        stmt == nullptr ? "a function" : name_of(stmt->op) + (" of line " + std::to_string(stmt->line));
    throw InternalError("after " + std::string(culprit_) + ", " + who + " " + fault);
  }

  std::vector<bool> usable_;
  std::string_view culprit_;
};

}  // namespace

void verify(const Program& program, std::string_view culprit) {
  for (const auto& function : program.functions) Verifier(*function, culprit).block(*function->body);
}

}  // namespace stanpede::ir
