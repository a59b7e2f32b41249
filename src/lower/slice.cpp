#include "lower/slice.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "lower/effects.hpp"

namespace stanpede::lower {

using syntax::Block;
using syntax::Expr;
using syntax::ExprKind;
using syntax::Stmt;
using syntax::StmtKind;

namespace {

using Names = std::set<std::string_view>;

// These stand among the names for state that no variable holds.
constexpr std::string_view kTheTarget = "target()";
constexpr std::string_view kTheStream = "rng()";

// What a statement touches, apart from the statements within it.
struct Accesses {
  Names used;  // with what it writes, which must at least be declared
  Names written;

  void write(std::string_view name) {
    used.insert(name);
    written.insert(name);
  }

  void add(const Expr& expr) {
    if (expr.kind == ExprKind::Variable) used.insert(expr.name);
    if (expr.kind == ExprKind::Target) used.insert(kTheTarget);
    if (expr.kind == ExprKind::Call && uses_target(expr.name)) write(kTheTarget);
    if (expr.kind == ExprKind::Call && expr.name.ends_with("_rng")) write(kTheStream);
    for (const Expr& operand : expr.operands) add(operand);
  }

  void add(const syntax::SizedType& type) {
    for (const Expr& size : type.sizes) add(size);
    add(type.lower);
    add(type.upper);
    for (const syntax::SizedType& member : type.members) add(member);
  }
};

Accesses accesses_of(const Stmt& stmt) {
  Accesses accesses;
  for (const Expr& operand : stmt.operands) accesses.add(operand);
  if (stmt.declaration) {
    accesses.write(stmt.declaration->name);
    accesses.add(stmt.declaration->type);
    accesses.add(stmt.declaration->value);
  } else if (stmt.kind == StmtKind::Assign) {
    Effects effects;
    effects.add(stmt);
    for (const std::string_view name : effects.assigned) accesses.write(name);
  }
  return accesses;
}

bool is_random(const Stmt& stmt) {
  return accesses_of(stmt).written.contains(kTheStream) || std::ranges::any_of(stmt.body, is_random);
}

bool is_seen_by_user(const Stmt& stmt) {
  return stmt.kind == StmtKind::Print || stmt.kind == StmtKind::Reject || stmt.kind == StmtKind::FatalError ||
         stmt.kind == StmtKind::Call;
}

bool is_loop(const Stmt& stmt) {
  return stmt.kind == StmtKind::While || stmt.kind == StmtKind::For || stmt.kind == StmtKind::ForEach;
}

// Is shown the top-level statements from the last to the first. Within one of them it ignores order.
class Pruner {
 public:
  void need(const syntax::Declaration& declaration) {
    Accesses accesses{.used = {declaration.name}};
    accesses.add(declaration.type);  // its bounds are checked at the end of its block
    needed_.merge(accesses.used);
  }

  bool keeps(const Stmt& stmt) {
    needed_.erase(kTheStream);
    for (size_t before = SIZE_MAX; std::exchange(before, kept_.size()) != kept_.size();) mark(stmt, nullptr);
    return kept_.contains(&stmt);
  }

  // What is left out becomes the empty statement. Neither block may hold a `~`, so there is no truncation.
  Stmt copy(const Stmt& stmt) const {
    if (!kept_.contains(&stmt)) return {.where = stmt.where};
    Stmt pruned{stmt.kind, stmt.op, stmt.where, stmt.name, stmt.operands};
    if (stmt.declaration) pruned.declaration = std::make_unique<syntax::Declaration>(*stmt.declaration);
    for (const Stmt& nested : stmt.body) pruned.body.push_back(copy(nested));
    return pruned;
  }

 private:
  // `loop` is the innermost one around the statement, if any.
  bool mark(const Stmt& stmt, const Stmt* loop) {
    Accesses accesses = accesses_of(stmt);
    const bool jumps = stmt.kind == StmtKind::Break || stmt.kind == StmtKind::Continue;
    bool is_kept = is_seen_by_user(stmt) || (jumps && kept_.contains(loop)) ||
                   std::ranges::any_of(accesses.written, [&](auto name) { return needed_.contains(name); });
    for (auto nested = stmt.body.rbegin(); nested != stmt.body.rend(); ++nested)
      is_kept |= mark(*nested, is_loop(stmt) ? &stmt : loop);
    if (is_kept) {
      kept_.insert(&stmt);
      needed_.merge(accesses.used);
    }
    return is_kept;
  }

  Names needed_;
  std::unordered_set<const Stmt*> kept_;
};

}  // namespace

Slice::Slice(const syntax::Program& program) {
  int streams = 0;
  for (const Block block : {Block::TransformedParameters, Block::GeneratedQuantities}) {
    for (const Stmt& stmt : program.block(block))
      steps_[static_cast<int>(block)].push_back(
          {&stmt, is_random(stmt) ? std::optional(streams++) : std::nullopt});
  }
}

void Slice::narrow_to(const std::vector<const syntax::Declaration*>& chosen) {
  Pruner pruner;
  bool runs = false;
  for (const Block block : {Block::GeneratedQuantities, Block::TransformedParameters}) {
    std::vector<Step>& steps = steps_[static_cast<int>(block)];
    for (const Step& step : steps) {
      if (std::ranges::count(chosen, step.stmt->declaration.get()) == 0) continue;
      pruner.need(*step.stmt->declaration);
      runs = true;
    }
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      if (!runs || !pruner.keeps(*step->stmt)) {
        step->stmt = nullptr;
      } else if (!step->stmt->body
                      .empty()) {  // a declaration stays itself, as its sizes are known by address
        step->stmt = &pruned_.emplace_back(pruner.copy(*step->stmt));
      }
    }
    std::erase_if(steps, [](const Step& step) { return step.stmt == nullptr; });
  }
}

}  // namespace stanpede::lower
