// Long chains of else-ifs, choices and early exits. Each link would be a branch within the one before, and
// neither the passes nor a GPU's compiler can nest without end. So a long chain runs as a row of short ones.
#include <algorithm>

#include "lower/expander.hpp"
#include "syntax/walk.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::Stmt;
using syntax::StmtKind;

namespace {

constexpr size_t kMostNestedLinks = 16;

bool may_exit(const Stmt& stmt) {
  Effects effects;
  effects.add(stmt);
  return effects.breaks || effects.returns || std::ranges::any_of(stmt.body, always_exits);
}

}  // namespace

// Runs the action of the first test that holds, or action(count) if none does.
void Expander::run_first_of(size_t count, const std::function<ir::Value*(size_t k)>& test,
                            const std::function<void(size_t k)>& action) {
  const Frame::Scope scope(frame());
  const size_t is_open = frame().declare({}, scalar_value(emitter_.boolean(true)));
  const std::function<void(size_t, size_t)> try_from = [&](size_t k, size_t end) {
    if (k == count) return action(k);
    if (k == end) return frame().set_scalar(is_open, emitter_.boolean(true));
    frame().fork(test(k), [&] { action(k); }, [&] { try_from(k + 1, end); });
  };
  for (size_t first = 0; first < count; first += kMostNestedLinks) {
    const auto try_some = [&] {
      frame().set_scalar(is_open, emitter_.boolean(false));
      try_from(first, first + kMostNestedLinks);
    };
    frame().fork(frame().scalar(is_open), try_some, [] {});
  }
}

// a ? b : c ? d : e, in the user's program.
Value Expander::choose_along(std::span<const Expr* const> links) {
  const Frame::Scope scope(frame());
  const size_t slot = frame().declare({});
  run_first_of(
      links.size(), [&](size_t k) { return condition(links[k]->operands[0]); },
      [&](size_t k) {
        const Expr& side = k < links.size() ? links[k]->operands[1] : links.back()->operands[2];
        frame().set(slot, promote(emitter_, evaluate(side), links.front()->type));
      });
  Value chosen = *frame()[slot].value;
  chosen.is_parameter = is_parameter(*links.front());
  return chosen;
}

// False, with nothing done, for an If with few else-ifs.
bool Expander::run_long_chain(const Stmt& stmt) {
  const std::vector<const Stmt*> links = syntax::chain_of(stmt);
  if (links.size() <= kMostNestedLinks) return false;
  run_first_of(
      links.size(), [&](size_t k) { return condition(links[k]->operands.front()); },
      [&](size_t k) {
        const Frame::Scope scope(frame());
        if (k < links.size()) return run(links[k]->body.front());
        if (links.back()->body.size() == 2) run(links.back()->body.back());
      });
  return true;
}

// False, with nothing done, unless the first statement may exit, and so may many more before a declaration.
bool Expander::run_many_exits(Stmts stmts) {
  if (stmts.size() <= kMostNestedLinks || !may_exit(stmts.front())) return false;
  std::vector<size_t> cuts;
  size_t exits = 0;
  for (size_t k = 0; k < stmts.size() && stmts[k].kind != StmtKind::Declare; ++k) {
    if (may_exit(stmts[k]) && exits++ % kMostNestedLinks == 0) cuts.push_back(k);
  }
  if (cuts.size() < 2) return false;
  for (size_t k = 1; k < cuts.size(); ++k) resume(stmts.subspan(cuts[k - 1], cuts[k] - cuts[k - 1]));
  resume(stmts.subspan(cuts.back()));
  return true;
}

}  // namespace stanpede::lower
