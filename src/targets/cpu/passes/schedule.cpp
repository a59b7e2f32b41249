// Each Map is priced twice, on lanes and with the best choice for the Maps within it. Costs are in scalar
// instructions, for a processor with 8 lanes; the choice is rarely different for 4.
#include "targets/cpu/passes/schedule.hpp"

#include <cmath>
#include <limits>

#include "analysis/queries.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uniformity.hpp"

namespace stanpede::targets::cpu {

using namespace analysis;

namespace {

using ir::Op;
using ir::Stmt;

constexpr double kLanes = 8;
constexpr double kImpossible = std::numeric_limits<double>::infinity();
constexpr double kVectorOp = 1.5;  // times the scalar one
constexpr double kGather = 14;
constexpr double kScatter = 24;
constexpr double kSumOfLanes = 10;
constexpr double kStartOfLanes = 20;  // vectors wait long for what scalars have just stored, and the reverse
constexpr double kIteration = 1;
constexpr double kRaggedWaste = 1.5;
constexpr double kFewElements = 8;

bool has_vector_form(Op op) {
  switch (op) {
    case Op::Exp:
    case Op::Expm1:
    case Op::Log:
    case Op::Log1p:
    case Op::Tanh:
    case Op::Atan:
    case Op::Erf:
    case Op::Erfc:
    case Op::Sin:
    case Op::Cos:
    case Op::Lgamma:
    case Op::Pow:
    case Op::Abs:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc:
    case Op::Sqrt: return true;
    default: return !ir::is_math_op(op);
  }
}

double size_of(std::span<ir::Value* const> dims) {
  double size = 1;
  for (const ir::Value* dim : dims)
    size *= dim != nullptr && dim->is_constant() ? dim->number : analysis::kUnknownTrips;
  return size;
}

double scalar_cost(const Stmt& stmt) {
  switch (stmt.op) {
    case Op::Data:
    case Op::Dim:
    case Op::Fill:
    case Op::Freeze:
    case Op::CustomDerivative: return 0;
    case Op::NewAcc: return size_of(stmt.result()->shape);
    case Op::AddTo: return 2;
    case Op::Abs: return 1;
    case Op::Div:
    case Op::Sqrt: return 6;
    default: return ir::is_math_op(stmt.op) ? 30 : 1;
  }
}

class LaneCost {
 public:
  explicit LaneCost(const Stmt& map) : map_(map), variation_(map) {}

  double total() {
    double rounds = std::ceil(analysis::likely_trips(map_) / kLanes);
    double round = kIteration + of(map_.body(), rounds, {});
    for (const ir::Value* yield : map_.body().yields) {
      round += yield->type.is_scalar() ? kVectorOp : kScatter * size_of(yield->shape);
    }
    return kStartOfLanes + sums_ + std::max(rounds, 1.0) * round;
  }

 private:
  // Lanes wait for each other in loops of unequal length, and run both sides of a branch. Each is counted
  // once for a nest: lanes that have come the same way mostly go on alike, and a side that none takes is
  // skipped.
  struct Nest {
    bool is_ragged = false;
    bool is_branched = false;
  };

  double of(const ir::Block& block, double repeats, Nest outer) {
    double cost = 0;
    for (const Stmt* stmt : block.stmts) {
      cost += of(*stmt, repeats);
      const bool is_ragged =
          stmt->op == Op::While || (stmt->is_loop() && !variation_.is_uniform(stmt->operands[0]));
      const Nest inner{outer.is_ragged || is_ragged, outer.is_branched || stmt->op == Op::If};
      double trips = std::max(analysis::likely_trips(*stmt), 1);
      if (is_ragged && !outer.is_ragged) trips *= kRaggedWaste;
      if (stmt->op == Op::If && outer.is_branched) trips *= 0.5;
      for (const ir::Block* nested : stmt->blocks) {
        cost +=
            trips * (kIteration + kVectorOp * nested->yields.size() + of(*nested, repeats * trips, inner));
      }
    }
    return cost;
  }

  double of(const Stmt& stmt, double repeats) {
    switch (stmt.op) {
      case Op::Call:
      case Op::Print:
      case Op::Uniform:
      case Op::SelectStream:
      case Op::Routine: return kImpossible;
      case Op::Push: return is_bounded(stmt) ? 2 * kVectorOp : kImpossible;
      case Op::Index:
      case Op::Update:
      case Op::AddTo: return of_access(stmt, repeats);
      default: break;
    }
    if (stmt.results.size() == 1 && variation_.is_uniform(stmt.result())) return scalar_cost(stmt);
    return scalar_cost(stmt) * (has_vector_form(stmt.op) ? kVectorOp : kLanes);
  }

  // Lanes cannot share a tape that grows.
  static bool is_bounded(const Stmt& push) {
    for (const ir::Block* block = push.parent; block != push.operands[0]->block;
         block = block->owner->parent) {
      const Stmt& owner = *block->owner;
      if (owner.op == Op::While || (owner.is_loop() && owner.operands[0]->range.high == INT32_MAX))
        return false;
    }
    return true;
  }

  double of_access(const Stmt& stmt, double repeats) {
    const ir::Value* array = stmt.operands[0];
    bool is_private = array->block->depth >= map_.body().depth && !array->is(Op::Data);
    double in_a_run = scalar_cost(stmt) * kVectorOp;
    if (variation_.has_uniform_indexes(stmt)) {
      if (stmt.op == Op::AddTo && !is_private)
        sums_ += kSumOfLanes * std::min(repeats, elements_reached(stmt));
      return in_a_run;
    }
    if (is_private && size_of(array->shape) <= kFewElements) return kVectorOp * 2 * size_of(array->shape);
    // The layout pass will turn data to suit.
    std::optional<int> axis = variation_.running_axis(stmt);
    if (!is_private && axis && (array->is(Op::Data) || *axis == array->type.rank - 1)) return in_a_run;
    return stmt.op == Op::Index ? kGather : kScatter;
  }

  double elements_reached(const Stmt& add_to) const {
    const ir::Value* acc = add_to.operands[0];
    double elements = 1;
    for (int k = 0; k < acc->type.rank; ++k) {
      const ir::Value* index = add_to.operands[1 + k];
      if (index->is_constant() || index->block->depth < map_.body().depth) continue;
      elements *= static_cast<double>(index->range.high - index->range.low + 1);
    }
    return elements;
  }

  const Stmt& map_;
  Variation variation_;
  double sums_ = 0;  // paid once, when the Map ends
};

// Gives the block's cost as scheduled.
double schedule(const ir::Block& block) {
  double cost = 0;
  for (Stmt* stmt : block.stmts) {
    double serial = scalar_cost(*stmt);
    for (const ir::Block* nested : stmt->blocks) {
      // A branch around a solver skips only the odd row.
      double share = stmt->op == Op::If && !holds_solver(*stmt) ? 0.5 : analysis::likely_trips(*stmt);
      serial += share * (kIteration + nested->yields.size() + schedule(*nested));
    }
    double on_lanes = stmt->op == Op::Map ? LaneCost(*stmt).total() : kImpossible;
    if (on_lanes < serial) {
      ir::walk(*stmt, [](Stmt& nested) { nested.mapping = ir::Mapping::Serial; });
      stmt->mapping = ir::Mapping::Lanes;
    }
    cost += std::min(serial, on_lanes);
  }
  return cost;
}

}  // namespace

void schedule_for_cpu(ir::Program& program) {
  for (const auto& function : program.functions) schedule(*function->body);
}

}  // namespace stanpede::targets::cpu
