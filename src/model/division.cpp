#include "model/division.hpp"

#include "analysis/queries.hpp"
#include "model/compiler.hpp"
#include "model/demand.hpp"
#include "passes/data/shard_rows.hpp"
#include "passes/simplify/simplify.hpp"

namespace stanpede::model {
namespace {

void add_lines(const ir::Stmt& stmt, std::set<int>& lines) {
  if (stmt.line > 0 && stmt.op != ir::Op::Data && analysis::cost_of(stmt) > 0) lines.insert(stmt.line);
  for (const ir::Block* block : stmt.blocks) {
    for (const ir::Stmt* inner : block->stmts) add_lines(*inner, lines);
  }
}

// Empty for work that needs no remark.
std::string kind_of(const ir::Stmt& stmt) {
  if (stmt.op == ir::Op::Routine) {
    const std::string name(stmt.routine->name);
    return name == "cholesky" ? "a Cholesky factor" : "the routine " + name;
  }
  return stmt.op == ir::Op::Loop || stmt.op == ir::Op::While ? "a recurrence" : "";
}

// `share` is not the first, which alone has the terms that count once.
void add_repeated_work(const ir::Program& share, Division& division) {
  double work = 0;
  for (const ir::Stmt* stmt : share.entry().body->stmts) {
    if (passes::has_independent_rows(*stmt)) continue;
    work += analysis::cost_of(*stmt);
    add_lines(*stmt, division.repeated_lines);
    if (const std::string kind = kind_of(*stmt); !kind.empty() && stmt->line > 0)
      division.indivisibles.emplace(stmt->line, kind);
  }
  division.repeated_share = work > 0 ? work / work_of(share) : 0;
}

}  // namespace

Division describe_division(const compiler::Pipeline& density, Split split, int parts, bool is_over_ranks) {
  const double bytes = demand_of(density.program()).data_bytes;
  Division division{split, parts, is_over_ranks, bytes, bytes};
  if (parts == 1 || split == Split::Chains) return division;

  for (const ir::Stmt* stmt : density.program().entry().body->stmts) {
    if (passes::has_independent_rows(*stmt))
      add_lines(*stmt, division.divided_lines[*stmt->operands[0]->as_int()]);
  }
  const ir::Program last =
      passes::simplify(density.shard_of_rows(parts - 1, parts).program(), passes::Phase::BeforeAd);
  division.part_bytes = demand_of(last).data_bytes;
  add_repeated_work(last, division);
  return division;
}

}  // namespace stanpede::model
