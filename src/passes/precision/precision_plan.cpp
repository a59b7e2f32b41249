#include "passes/precision/precision_plan.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>
#include <vector>

#include "analysis/carries.hpp"
#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "ir/runtime.hpp"
#include "ir/views.hpp"

namespace stanpede::passes {
namespace {

using namespace ir;
using namespace analysis;

// The lightest nests stay in float64, up to this share of the work. They hold transforms and tables, whose
// errors every row would repeat.
constexpr double kShareLeft = 0.01;
// So does a nest that leads to one that needs float64, unless it is this many times the work of all such.
constexpr double kMostWorkOfFeeder = 16;
// Of one element of a float32 sum. An error in the log density costs rejections, and one in the gradient far
// less.
constexpr double kMostTermsOfLogDensity = 256;
constexpr double kMostTermsOfGradient = 1 << 16;

struct Nest {
  const Stmt* stmt;
  double work;
};

double work_of(const Stmt& nest) {
  constexpr double kProductsInOneStep = 4;
  if (nest.op != Op::Routine || nest.routine->kind != RoutineKind::Product) return cost_of(nest);
  const double cube =
      likely_size(nest.operands[0]) * likely_size(nest.operands[1]) * likely_size(nest.result());
  return std::sqrt(cube) / kProductsInOneStep;
}

void collect_nests(const Block& block, std::vector<Nest>& nests) {
  for (const Stmt* stmt : block.stmts) {
    if (stmt->is_loop() || stmt->op == Op::Routine) {
      nests.push_back({stmt, work_of(*stmt)});
    } else {
      for (const Block* side : stmt->blocks) collect_nests(*side, nests);
    }
  }
}

// A recurrence that has been cut into segments is a loop that hands its state to another.
double steps_of(const Stmt& loop) {
  const ValueRange carries = LoopOp(loop).carries();
  if (std::ranges::none_of(carries, &Value::is_real)) return 0;
  double each = 1;
  for (const Stmt* inner : loop.body().stmts) {
    if (inner->op != Op::Loop) continue;
    const bool goes_on = std::ranges::any_of(LoopOp(*inner).starts(), [&](const Value* start) {
      return start->is_real() && std::ranges::count(carries, start) > 0;
    });
    if (goes_on) each = std::max(each, steps_of(*inner));
  }
  return each * static_cast<double>(LoopOp(loop).trip_count()->range.high);
}

// Such a loop updates a matrix, and divides by its pivots.
bool is_factorisation(const Stmt& loop) {
  const auto is_matrix = [](const Value* value) { return value->is_real() && value->type.rank >= 2; };
  if (std::ranges::none_of(loop.results, is_matrix)) return false;
  bool divides = false;
  walk(loop.body(), [&](const Stmt& stmt) {
    divides |= stmt.op == Op::Sqrt || (stmt.op == Op::Div && stmt.result()->is_real());
  });
  return divides;
}

// A `while` over reals is a solver or a series, whose tolerances float32 might never meet.
bool needs_float64(const Stmt& nest, DemotionLimits limits) {
  bool needs = false;
  visit_all(nest, [&](const Stmt& stmt) {
    switch (stmt.op) {
      case Op::Call:
      case Op::Print: needs = true; break;
      case Op::While: needs |= std::ranges::any_of(stmt.results, &Value::is_real); break;
      case Op::Routine: needs |= stmt.routine->kind != RoutineKind::Product; break;
      case Op::Loop: needs |= steps_of(stmt) > limits.longest_recurrence || is_factorisation(stmt); break;
      default: break;
    }
  });
  return needs;
}

bool leads_to(const Stmt& nest, const ValueSet& sinks) {
  bool leads = std::ranges::any_of(nest.results, [&](const Value* result) { return sinks[result]; });
  visit_all(nest, [&](const Stmt& stmt) {
    if (stmt.op == Op::AddTo || stmt.op == Op::Push) leads |= sinks[stmt.operands[0]];
  });
  return leads;
}

// What is put into an acc or a tape.
struct Contents {
  bool has_float32 = false;
  bool needs_float64 = false;
  double terms = 0;
};

}  // namespace

PrecisionPlan::PrecisionPlan(const Function& gradient, DemotionLimits limits)
    : in_log_density_(backward_slice(gradient, *gradient.body, {gradient.body->yields.front()})) {
  choose_nests(gradient, limits);
  choose_containers(gradient);
}

void PrecisionPlan::choose_nests(const Function& gradient, DemotionLimits limits) {
  std::vector<Nest> nests;
  collect_nests(*gradient.body, nests);
  double all_work = cost_of(*gradient.body);
  double exact_work = 0;
  Values exact_inputs;
  std::erase_if(nests, [&](const Nest& nest) {
    all_work += nest.work - cost_of(*nest.stmt);
    if (!needs_float64(*nest.stmt, limits)) return false;
    exact_work += nest.work;
    std::ranges::copy(reals_among(free_values(*nest.stmt)), std::back_inserter(exact_inputs));
    return true;
  });
  // An acc that such a nest adds to is no input of it.
  std::erase_if(exact_inputs, [](const Value* value) { return value->type.kind == Kind::Acc; });
  const ValueSet feeding = backward_slice(gradient, *gradient.body, exact_inputs);

  std::ranges::sort(nests, {}, [](const Nest& nest) { return std::pair(nest.work, nest.stmt->id); });
  double may_be_left = limits.has_float64 ? kShareLeft * all_work : -1;
  for (const auto& [nest, work] : nests) {
    if (work <= kMostWorkOfFeeder * exact_work && leads_to(*nest, feeding)) continue;
    may_be_left -= work;
    if (may_be_left >= 0) continue;
    demoted_.insert(nest);
    demoted_share_ += work / std::max(all_work, 1.0);
  }
}

void PrecisionPlan::choose_containers(const Function& gradient) {
  std::unordered_map<const Value*, Contents> contents;
  std::unordered_set<const Stmt*> in_float32;
  for (const Stmt* nest : demoted_) visit_all(*nest, [&](const Stmt& stmt) { in_float32.insert(&stmt); });
  walk(*gradient.body, [&](const Stmt& stmt) {
    if (stmt.op == Op::Call) {
      for (const Value* operand : stmt.operands) contents[operand].needs_float64 = true;
    }
    if ((stmt.op != Op::AddTo && stmt.op != Op::Push) || !stmt.operands[0]->is_real()) return;
    const Value* container = stmt.operands[0];
    Contents& held = contents[container];
    held.has_float32 |= in_float32.contains(&stmt);
    if (stmt.op == Op::Push) {
      held.needs_float64 |= !in_float32.contains(&stmt);
    } else {
      held.terms += frequency(stmt.parent, container->block) / std::max(likely_size(container), 1.0);
      // A scalar between the nests gains nothing by being short.
      held.needs_float64 |= container->type.rank == 0 && !in_float32.contains(container->def);
    }
  });
  for (const auto& [container, held] : contents) {
    if (!held.has_float32 || held.needs_float64) continue;
    if (held.terms <= (in_log_density_[container] ? kMostTermsOfLogDensity : kMostTermsOfGradient))
      narrow_.insert(container);
  }
}

}  // namespace stanpede::passes
