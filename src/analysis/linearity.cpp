#include "analysis/linearity.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_set>
#include <utility>
#include <variant>

#include "analysis/carries.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

// All that is left of a value's effect is `factor` times a later value.
struct Relay {
  const Value* value;
  double factor;
};

class Follower {
 public:
  Follower(const Value* source, const Uses& uses, const std::vector<int>& places)
      : home_(*source->block),
        uses_(uses),
        places_(places),
        next_(source->def != nullptr ? places[source->def->id] + 1 : 0) {
    track(source, 1);
    last_use_ = last_use_of(source);
  }

  // Goes as far as the first relay or the exit.
  std::variant<Relay, std::optional<LinearExit>> follow() {
    for (; next_ <= last_use_ && next_ < std::ssize(home_.stmts); ++next_) {
      const Stmt& stmt = *home_.stmts[next_];
      if (!touched_.contains(&stmt)) continue;
      if (ends_in_local_sum(stmt)) return Relay{AddToOp(stmt).acc(), factor(AddToOp(stmt).value())};
      if (!step(stmt)) return std::nullopt;
      if (const std::optional<Relay> relay = pass(stmt)) return *relay;
    }
    for (size_t k = 0; k < home_.yields.size(); ++k) {
      if (is_tracked(home_.yields[k]))
        exits_.push_back({nullptr, static_cast<int>(k), factor(home_.yields[k])});
    }
    return exits_.size() == 1 ? std::optional(exits_[0]) : std::nullopt;
  }

 private:
  bool is_tracked(const Value* value) const { return factors_.contains(value); }
  double factor(const Value* value) const { return is_tracked(value) ? factors_.at(value) : 0; }

  // The place in the home block of the statement that is, or holds, the value's last use.
  int last_use_of(const Value* value) const {
    int last = -1;
    for (const Use& use : uses_[value]) {
      const Stmt* user = ancestor_in(home_, use.stmt != nullptr ? use.stmt : use.block->owner);
      last = std::max(last, user != nullptr ? places_[user->id] : static_cast<int>(home_.stmts.size()));
    }
    return last;
  }

  bool is_last_user() const { return last_use_ == next_ && exits_.empty(); }

  bool ends_in_local_sum(const Stmt& stmt) const {
    if (stmt.op != Op::AddTo) return false;
    const Value* acc = AddToOp(stmt).acc();
    return is_last_user() && acc->block == &home_ && acc->type.rank == 0 && !is_tracked(acc);
  }

  std::optional<Relay> pass(const Stmt& stmt) {
    Values made;
    std::ranges::copy_if(stmt.results, std::back_inserter(made),
                         [&](const Value* value) { return is_tracked(value); });
    if (stmt.op == Op::AddTo && is_tracked(AddToOp(stmt).acc())) made.push_back(AddToOp(stmt).acc());
    if (is_last_user() && made.size() == 1 && made[0]->type.is_real_scalar())
      return Relay{made[0], factor(made[0])};
    for (const Value* value : made) last_use_ = std::max(last_use_, last_use_of(value));
    return std::nullopt;
  }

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
      case Op::Select: return either(SelectOp(stmt).if_true(), SelectOp(stmt).if_false(), stmt.result());
      case Op::NewAcc:
      case Op::Freeze: return track(stmt.result(), factor(a));
      case Op::AddTo: return add_to(stmt);
      case Op::If:
        return scan(IfOp(stmt).then_block()) && scan(IfOp(stmt).else_block()) &&
               std::ranges::all_of(stmt.results, [&](const Value* result) {
                 return either(IfOp(stmt).then_block().yields[result->position],
                               IfOp(stmt).else_block().yields[result->position], result);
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
    const Value* acc = AddToOp(stmt).acc();
    const Value* term = AddToOp(stmt).value();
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
  const std::vector<int>& places_;
  int next_;
  int last_use_;  // of any tracked value
  std::unordered_map<const Value*, double> factors_;
  std::unordered_set<const Stmt*> touched_;
  std::vector<LinearExit> exits_;
};

}  // namespace

LinearExits::LinearExits(const Function& function, const Uses& uses)
    : uses_(uses), places_(function.stmt_count()) {
  const auto number = [&](const Block* block) {
    for (size_t k = 0; k < block->stmts.size(); ++k) places_[block->stmts[k]->id] = static_cast<int>(k);
  };
  number(function.body);
  walk(*function.body, [&](const Stmt& stmt) { std::ranges::for_each(stmt.blocks, number); });
}

std::optional<LinearExit> LinearExits::of(const Value* source) const {
  std::vector<std::pair<const Value*, double>> way;  // each value, and its factor in the next
  const Value* value = source;
  while (!known_.contains(value)) {
    const auto outcome = Follower(value, uses_, places_).follow();
    if (const auto* relay = std::get_if<Relay>(&outcome)) {
      way.emplace_back(std::exchange(value, relay->value), relay->factor);
    } else {
      known_[value] = std::get<std::optional<LinearExit>>(outcome);
    }
  }
  std::optional<LinearExit> exit = known_.at(value);
  for (; !way.empty(); way.pop_back()) {
    if (exit) exit->factor *= way.back().second;
    if (exit && exit->factor == 0) exit.reset();
    known_[way.back().first] = exit;
  }
  return exit;
}

}  // namespace stanpede::analysis
