#include "compiler/division.hpp"

#include "analysis/cost.hpp"
#include "compiler/compiler.hpp"
#include "compiler/demand.hpp"
#include "ir/views.hpp"
#include "passes/data/shard_rows.hpp"
#include "passes/simplify/simplify.hpp"

namespace stanpede::compiler {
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
    return stmt.routine->kind == ir::RoutineKind::Cholesky ? "a Cholesky factor"
                                                           : "the routine " + std::string(stmt.routine->name);
  }
  return stmt.op == ir::Op::Loop || stmt.op == ir::Op::While ? "a recurrence" : "";
}

// `shard` is not the first, which alone has the terms that count once.
void add_repeated_work(const ir::Program& shard, Division& division) {
  double work = 0;
  for (const ir::Stmt* stmt : shard.entry().body->stmts) {
    if (passes::has_independent_rows(*stmt)) continue;
    work += analysis::cost_of(*stmt);
    add_lines(*stmt, division.repeated_lines);
    if (const std::string kind = kind_of(*stmt); !kind.empty() && stmt->line > 0)
      division.indivisibles.emplace(stmt->line, kind);
  }
  division.repeated_share = work > 0 ? work / work_of(shard) : 0;
}

}  // namespace

void describe_division(const ir::Program& density, Division& division) {
  division.whole_bytes = division.part_bytes = data_bytes_of(density);
  if (division.shards == 1) return;

  for (const ir::Stmt* stmt : density.entry().body->stmts) {
    if (passes::has_independent_rows(*stmt))
      add_lines(*stmt, division.divided_lines[*ir::MapOp(*stmt).trip_count()->as_int()]);
  }
  const ir::Program last = passes::simplify(passes::shard_rows(density, division.shards - 1, division.shards),
                                            passes::Phase::BeforeAd);
  division.part_bytes = data_bytes_of(last);
  add_repeated_work(last, division);
}

}  // namespace stanpede::compiler
