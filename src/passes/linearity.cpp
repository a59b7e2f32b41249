#include "passes/linearity.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace stanpede::passes {

using namespace ir;

namespace {

class Follower {
 public:
  Follower(const Value* source, const Uses& uses) : home_(*source->block), uses_(uses) { track(source, 1); }

  std::optional<LinearExit> follow() {
    if (!scan(home_)) return std::nullopt;
    for (size_t k = 0; k < home_.yields.size(); ++k) {
      if (is_tracked(home_.yields[k]))
        exits_.push_back({nullptr, static_cast<int>(k), factor(home_.yields[k])});
    }
    return exits_.size() == 1 ? std::optional(exits_[0]) : std::nullopt;
  }

 private:
  bool is_tracked(const Value* value) const { return factors_.contains(value); }
  double factor(const Value* value) const { return is_tracked(value) ? factors_.at(value) : 0; }

  // False for a factor of 0: infinities do not cancel.
  bool track(const Value* value, double factor) {
    factors_[value] = factor;
    for (const Use& use : uses_[value]) {
      const Stmt* user = use.stmt != nullptr ? use.stmt : use.block->owner;
      while (user != nullptr && touched_.insert(user).second) user = user->parent->owner;
    }
    return factor != 0;
  }

  bool either(const Value* a, const Value* b, const Value* result) {
    return factor(a) == factor(b) && (!is_tracked(a) || track(result, factor(a)));
  }

  bool scan(const Block& block) {
    return std::ranges::all_of(block.stmts,
                               [&](const Stmt* stmt) { return !touched_.contains(stmt) || step(*stmt); });
  }

  bool step(const Stmt& stmt) {
    const Value* a = stmt.operands.front();
    const Value* b = stmt.operands.back();
    switch (stmt.op) {
      case Op::Add: return track(stmt.result(), factor(a) + factor(b));
      case Op::Sub: return track(stmt.result(), factor(a) - factor(b));
      case Op::Neg: return track(stmt.result(), -factor(a));
      case Op::Mul: return b->is_constant() && track(stmt.result(), factor(a) * b->number);
      case Op::Select: return either(stmt.operands[1], b, stmt.result());
      case Op::NewAcc:
      case Op::Freeze: return track(stmt.result(), factor(a));
      case Op::AddTo: return add_to(stmt);
      case Op::If:
        return scan(*stmt.blocks[0]) && scan(*stmt.blocks[1]) &&
               std::ranges::all_of(stmt.results, [&](const Value* result) {
                 return either(stmt.blocks[0]->yields[result->position],
                               stmt.blocks[1]->yields[result->position], result);
               });
      case Op::Map: {
        const auto tracked = [&](const Value* value) { return is_tracked(value); };
        return std::ranges::none_of(stmt.operands, tracked) && scan(stmt.body()) &&
               std::ranges::none_of(stmt.body().yields, tracked);
      }
      case Op::Loop:
      case Op::While: return !is_tracked(a) && loop(stmt);
      default: return false;
    }
  }

  bool add_to(const Stmt& stmt) {
    const Value* acc = stmt.operands.front();
    const Value* term = stmt.operands.back();
    if (acc->type.rank != 0) return false;
    if (!is_tracked(term)) return true;
    if (stmt.parent == acc->block) return track(acc, factor(acc) + factor(term));
    exits_.push_back({acc, 0, factor(term)});
    return stmt.parent == &home_;
  }

  bool loop(const Stmt& stmt) {
    const std::vector<Carry> carries = carries_of(stmt);
    for (const Carry& carry : carries) {
      if (is_tracked(carry.start)) track(carry.arg, factor(carry.start));
    }
    return scan(stmt.body()) && std::ranges::all_of(carries, [&](const Carry& carry) {
             return either(carry.arg, carry.yield, carry.result);
           });
  }

  const Block& home_;
  const Uses& uses_;
  std::unordered_map<const Value*, double> factors_;
  std::unordered_set<const Stmt*> touched_;
  std::vector<LinearExit> exits_;
};

}  // namespace

std::optional<LinearExit> linear_exit(const Value* source, const Uses& uses) {
  return Follower(source, uses).follow();
}

}  // namespace stanpede::passes
