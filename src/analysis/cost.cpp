#include "analysis/cost.hpp"

#include <algorithm>

namespace stanpede::analysis {

using namespace ir;

namespace {

double generic_price(const Stmt& stmt) {
  constexpr double kDivision = 4;
  constexpr double kTranscendental = 15;
  constexpr double kOpaque = 1000;
  switch (stmt.op) {
    case Op::Fill:
    case Op::Pack: return likely_size(stmt.result());
    case Op::Call: return kOpaque;
    case Op::Routine:
      return kOpaque + (stmt.results.empty() ? 0 : kTranscendental * likely_size(stmt.result()));
    case Op::Map:
    case Op::Loop:
    case Op::While:
    case Op::Data:
    case Op::Dim:
    case Op::CustomDerivative:
    case Op::NewAcc:
    case Op::Freeze: return 0;
    case Op::Div:
    case Op::Rem:
    case Op::Sqrt: return kDivision;
    default: return is_transcendental(stmt.op) ? kTranscendental : 1;
  }
}

}  // namespace

const CostTable& generic_costs() {
  static const CostTable table{
      .price = generic_price, .entry = [](const Block& block) { return block.owner->is_loop() ? 1.0 : 0.0; }};
  return table;
}

double cost_of(const Stmt& stmt, const CostTable& table) {
  const double price = table.price(stmt);
  if (stmt.blocks.empty()) return price;
  double each = 0;
  for (const Block* block : stmt.blocks) each += table.entry(*block) + cost_of(*block, table);
  const double runs = table.runs(stmt);
  // What never runs is free, even at an infinite price.
  return table.revise(stmt, runs == 0 ? price : price + (runs * each));
}

double cost_of(const Block& block, const CostTable& table) {
  double cost = 0;
  for (const Stmt* stmt : block.stmts) cost += cost_of(*stmt, table);
  return cost;
}

bool holds_solver(const Stmt& stmt) {
  constexpr double kLeastCost = 150;
  if (stmt.op == Op::While && cost_of(stmt.body()) >= kLeastCost) return true;
  return std::ranges::any_of(stmt.blocks, [](const Block* block) {
    return std::ranges::any_of(block->stmts, [](const Stmt* inner) { return holds_solver(*inner); });
  });
}

int statement_count(const Block& block) {
  int count = 0;
  walk(block, [&](const Stmt&) { ++count; });
  return count;
}

}  // namespace stanpede::analysis
