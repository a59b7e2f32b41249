// Each Map is priced twice, on lanes and with the best choice for the Maps within it. Costs are in scalar
// instructions.
#include "targets/cpu/passes/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "analysis/legality.hpp"
#include "analysis/uniformity.hpp"
#include "targets/cpu/costs.hpp"

namespace stanpede::targets::cpu {

using namespace analysis;

namespace {

using ir::Op;
using ir::Stmt;

constexpr double kImpossible = std::numeric_limits<double>::infinity();
constexpr double kVectorOp = 1.5;  // times the scalar one
constexpr double kGatherOfLane = 1.75;
constexpr double kScatterOfLane = 3;
constexpr double kSumOfLanes = 10;
constexpr double kStartOfLanes = 20;  // vectors wait long for what scalars have just stored, and the reverse
constexpr double kIteration = 1;
constexpr double kRaggedWaste = 1.0 / 6;  // for each doubling of the lanes that wait for the slowest
constexpr double kFewElements = 8;

class LaneCost {
 public:
  LaneCost(const Stmt& map, int lanes)
      : map_(map), uniformity_(map), lanes_(lanes), rounds_(std::ceil(typical_trip_count(map) / lanes_)) {}

  double total() {
    const CostTable table{
        .price = [this](const Stmt& stmt) { return price(stmt); },
        .runs = [this](const Stmt& stmt) { return runs(stmt); },
        .entry = [](const ir::Block& block) { return kIteration + (kVectorOp * block.yields.size()); }};
    double round = kIteration + cost_of(map_.body(), table);
    for (const ir::Value* yield : map_.body().yields)
      round += yield->type.is_scalar() ? kVectorOp : kScatterOfLane * lanes_ * typical_size(yield);
    return kStartOfLanes + sums_ + (std::max(rounds_, 1.0) * round);
  }

 private:
  // Lanes wait for each other in loops of unequal length, and run both sides of a branch. Each is counted
  // once for a nest: lanes that have come the same way mostly go on alike, and a side that none takes is
  // skipped.
  double runs(const Stmt& stmt) const {
    bool in_ragged_loop = false;
    bool in_branch = false;
    for (const Stmt* outer = stmt.parent->owner; outer != &map_; outer = outer->parent->owner) {
      in_ragged_loop |= is_ragged(*outer);
      in_branch |= outer->op == Op::If;
    }
    if (stmt.op == Op::If) return in_branch ? 0.5 : 1;
    const double waste = is_ragged(stmt) && !in_ragged_loop ? kRaggedWaste * std::log2(lanes_) : 0;
    return std::max(typical_trip_count(stmt), 1) * (1 + waste);
  }

  bool is_ragged(const Stmt& stmt) const {
    return stmt.op == Op::While || (stmt.is_loop() && !uniformity_.is_uniform(stmt.operands[0]));
  }

  // How often the statement runs in the whole Map.
  double repeats(const Stmt& stmt) const {
    const Stmt& owner = *stmt.parent->owner;
    return &owner == &map_ ? rounds_ : repeats(owner) * runs(owner);
  }

  double price(const Stmt& stmt) {
    if (obstacle_at(stmt, Executor::Lanes)) return kImpossible;
    switch (stmt.op) {
      case Op::Push: return 2 * kVectorOp;
      case Op::Index:
      case Op::Update:
      case Op::AddTo: return price_of_access(stmt);
      default: break;
    }
    if (stmt.results.size() == 1 && uniformity_.is_uniform(stmt.result())) return scalar_price(stmt);
    return scalar_price(stmt) * (has_vector_form(stmt.op) ? kVectorOp : lanes_);
  }

  double price_of_access(const Stmt& stmt) {
    const ir::Value* array = stmt.operands[0];
    bool is_private = array->block->depth >= map_.body().depth && !array->is(Op::Data);
    double contiguous = scalar_price(stmt) * kVectorOp;
    if (uniformity_.has_uniform_indexes(stmt)) {
      if (stmt.op == Op::AddTo && !is_private)
        sums_ += kSumOfLanes * std::min(repeats(stmt), elements_reached(stmt));
      return contiguous;
    }
    if (is_private && typical_size(array) <= kFewElements) return kVectorOp * 2 * typical_size(array);
    // The layout pass will turn data to suit.
    std::optional<int> axis = uniformity_.running_axis(stmt);
    if (!is_private && axis && (array->is(Op::Data) || *axis == array->type.rank - 1)) return contiguous;
    return lanes_ * (stmt.op == Op::Index ? kGatherOfLane : kScatterOfLane);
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
  Uniformity uniformity_;
  double lanes_;
  double rounds_;
  double sums_ = 0;  // paid once, when the Map ends
};

// Those that cost less on lanes than with the best choice for the Maps within them.
std::unordered_set<const Stmt*> maps_that_gain(const ir::Block& body, int lanes) {
  std::unordered_set<const Stmt*> maps;
  const CostTable table{
      .price = scalar_price,
      // A branch around a solver skips only the odd row.
      .runs =
          [](const Stmt& stmt) {
            return stmt.op == Op::If && !holds_solver(stmt) ? 0.5 : typical_trip_count(stmt);
          },
      .entry = [](const ir::Block& block) { return kIteration + block.yields.size(); },
      .revise =
          [&](const Stmt& stmt, double serial) {
            const double on_lanes = stmt.op == Op::Map ? LaneCost(stmt, lanes).total() : kImpossible;
            if (on_lanes < serial) maps.insert(&stmt);
            return std::min(serial, on_lanes);
          }};
  cost_of(body, table);
  return maps;
}

void mark_outermost(const ir::Block& block, const std::unordered_set<const Stmt*>& maps) {
  for (Stmt* stmt : block.stmts) {
    if (maps.contains(stmt)) {
      ir::walk(*stmt, [](Stmt& nested) { nested.mapping = ir::Mapping::Serial; });
      stmt->mapping = ir::Mapping::Lanes;
    } else {
      for (const ir::Block* nested : stmt->blocks) mark_outermost(*nested, maps);
    }
  }
}

// On each outermost Map that lanes cannot run, or that neither is nor holds one on lanes.
void remark_on_serial_maps(const ir::Block& block, int lanes, Remarks& remarks) {
  constexpr auto kKind = Remark::Kind::NotOnLanes;
  for (Stmt* stmt : block.stmts) {
    if (stmt->mapping == ir::Mapping::Lanes) continue;
    bool has_lanes = false;
    ir::walk(*stmt, [&](const Stmt& inner) { has_lanes |= inner.mapping == ir::Mapping::Lanes; });
    const std::vector<Obstacle> obstacles =
        stmt->op == Op::Map ? obstacles_in(*stmt, Executor::Lanes) : std::vector<Obstacle>();
    if (!obstacles.empty()) {
      remarks.push_back(remark_on(*stmt, kKind, describe(obstacles.front())));
    } else if (stmt->op == Op::Map && !has_lanes) {
      remarks.push_back(remark_on(
          *stmt, kKind,
          trip_count(*stmt) < lanes ? "it has too few to fill them" : "they were estimated to be no faster"));
    } else {
      for (const ir::Block* nested : stmt->blocks) remark_on_serial_maps(*nested, lanes, remarks);
    }
  }
}

}  // namespace

void schedule_for_cpu(ir::Program& program, const Processor& processor, Remarks* remarks) {
  for (const auto& function : program.functions)
    mark_outermost(*function->body, maps_that_gain(*function->body, processor.lanes));
  if (remarks != nullptr) remark_on_serial_maps(*program.entry().body, processor.lanes, *remarks);
}

}  // namespace stanpede::targets::cpu
