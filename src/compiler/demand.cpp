#include "compiler/demand.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cost.hpp"
#include "analysis/legality.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/runtime.hpp"
#include "targets/gpu/passes/algebra.hpp"

namespace stanpede::compiler {
namespace {

using analysis::cost_of;
using analysis::likely_count;
using ir::Op;
using ir::Stmt;

constexpr double kLeastLanes = 4;     // iterations, for a map to count as parallel
constexpr double kLeastPhase = 2048;  // of work, for a map to be worth a kernel
constexpr double kBarrier = 30;

bool is_parallel(const Stmt& stmt) {
  return stmt.op == Op::Map && likely_count(stmt.operands[0]) >= kLeastLanes;
}

// The sum of `measure` over the statements within, each as often as it runs.
template <typename Measure>
double sum_within(const Stmt& stmt, const Measure& measure) {
  double total = 0;
  for (const ir::Block* block : stmt.blocks) {
    for (const Stmt* inner : block->stmts) total += analysis::frequency(block, stmt.parent) * measure(*inner);
  }
  return total;
}

double parallel_work(const Stmt& stmt) {
  return is_parallel(stmt) || stmt.op == Op::Fill ? cost_of(stmt) : sum_within(stmt, parallel_work);
}

double longest_path(const Stmt& stmt) {
  if (stmt.op == Op::Fill || stmt.op == Op::Routine) return kBarrier;
  if (stmt.blocks.empty()) return cost_of(stmt);
  const double in_order = sum_within(stmt, longest_path);
  return is_parallel(stmt) ? std::min(in_order, kBarrier + in_order / likely_count(stmt.operands[0]))
                           : in_order;
}

double guessed_work(const Stmt& stmt) {
  const bool is_guessed = stmt.op == Op::While || (stmt.is_loop() && !stmt.operands[0]->is_constant());
  return is_guessed ? cost_of(stmt) : sum_within(stmt, guessed_work);
}

double functions(const Stmt& stmt) {
  return ir::is_transcendental(stmt.op) ? 1 : sum_within(stmt, functions);
}

// Whether the index comes from a table that the same iteration reads.
bool is_looked_up(const ir::Value* index, const ir::Block* block) {
  if (index->block != block || !index->def || index->type != ir::kInt) return false;
  return index->is(Op::Index) || (index->is(Op::Add) && is_looked_up(index->def->operands.front(), block));
}

double lookups(const Stmt& stmt) {
  if (stmt.op != Op::Index && stmt.op != Op::AddTo) return sum_within(stmt, lookups);
  return std::ranges::any_of(stmt.operands,
                             [&](const ir::Value* index) { return is_looked_up(index, stmt.parent); });
}

double rows_of(const ir::Value* matrix) { return likely_count(matrix->shape.front()); }

// Every routine is a few passes of its first operand over the columns of its last.
double flops(const Stmt& stmt) {
  if (stmt.op != Op::Routine) return sum_within(stmt, flops);
  constexpr double kSweeps = 15;  // of an iterative decomposition
  const std::string_view name = stmt.routine->name;
  const double size = analysis::likely_size(stmt.operands.front());
  if (name == "fourier") return 5 * size * std::log2(size + 1);
  if (name == "gram") return size * rows_of(stmt.operands.front());
  const double product = size * likely_count(stmt.operands.back()->shape.back());
  if (name == "cholesky") return product / 3;
  if (name == "product") return 2 * product;
  return targets::gpu::has_algebra_form(*stmt.routine) ? product : kSweeps * product;
}

double bytes_of(const ir::Value* value) {
  return analysis::likely_size(value) * (value->type.scalar == ir::Scalar::F64 ? 8 : 4);
}

void add_routine(const Stmt& stmt, Demand& demand) {
  if (targets::gpu::has_algebra_form(*stmt.routine)) {
    demand.algebra_flops += flops(stmt);
    demand.algebra_elements += analysis::likely_size(stmt.results.front());
    demand.algebra_steps += rows_of(stmt.results.front());
  } else {
    demand.host_flops += flops(stmt);
    ++demand.host_visits;
  }
}

void add_statement(const Stmt& stmt, Demand& demand) {
  if (stmt.op == Op::Routine) return add_routine(stmt, demand);
  const double work = cost_of(stmt);
  demand.guessed_work += guessed_work(stmt);
  if (!analysis::can_run(stmt, analysis::Executor::Gpu)) {
    demand.host_work += work;
    demand.host_flops += flops(stmt);
    ++demand.host_visits;
    return;
  }
  const double parallel = parallel_work(stmt);
  demand.parallel_work += parallel;
  demand.serial_work += work - parallel;
  demand.longest_path += longest_path(stmt);
  if (parallel > 0) {
    demand.functions += functions(stmt);
    demand.lookups += lookups(stmt);
  }
  if (is_parallel(stmt)) {
    demand.outermost_work += work;
    demand.longest_map = std::max(demand.longest_map, work);
  }
  demand.phases += is_parallel(stmt) && work >= kLeastPhase;
}

}  // namespace

void Demand::scale_work(double factor) {
  for (double* figure : {&parallel_work, &outermost_work, &longest_map, &serial_work, &host_work,
                         &longest_path, &functions, &lookups, &guessed_work, &host_flops}) {
    *figure *= factor;
  }
}

Demand demand_of(const ir::Program& gradient) {
  Demand demand;
  const ir::Block& body = *gradient.entry().body;
  for (const ir::Value* parameter : body.args) demand.parameter_bytes += bytes_of(parameter);
  for (const Stmt* stmt : body.stmts) {
    add_statement(*stmt, demand);
    if (stmt->op != Op::Data && stmt->op != Op::Map && stmt->op != Op::Routine && stmt->op != Op::Fill)
      continue;
    for (const ir::Value* array : stmt->results) {
      (stmt->op == Op::Data ? demand.data_bytes : demand.temporary_bytes) += bytes_of(array);
    }
  }
  for (const auto& function : gradient.functions)
    demand.statements += analysis::statement_count(*function->body);
  return demand;
}

}  // namespace stanpede::compiler
