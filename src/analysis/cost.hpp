// What running a statement costs. One walker adds up the figures of a table. The table for the passes is
// here, and each target keeps its own, in its own units.
#pragma once

#include <functional>

#include "analysis/trip_counts.hpp"

namespace stanpede::analysis {

// A statement costs  price + runs * (the sum over its blocks of entry + their statements' costs).
struct CostTable {
  // Of the statement itself, without its blocks.
  std::function<double(const ir::Stmt&)> price = [](const ir::Stmt&) { return 1.0; };
  // How often it runs each of its blocks.
  std::function<double(const ir::Stmt&)> runs = [](const ir::Stmt& stmt) { return trip_count(stmt); };
  // Of each run of a block, beside its statements.
  std::function<double(const ir::Block&)> entry = [](const ir::Block&) { return 0.0; };
  // Takes a statement that has blocks and its cost by the rule above, and gives the cost that counts. It is
  // for a choice that rests on that cost, such as whether to unroll. Inner statements come first.
  std::function<double(const ir::Stmt&, double)> revise = [](const ir::Stmt&, double cost) { return cost; };
};

// In units of about one addition, on no target in particular.
const CostTable& generic_costs();

double cost_of(const ir::Stmt& stmt, const CostTable& table = generic_costs());
// Of its statements.
double cost_of(const ir::Block& block, const CostTable& table = generic_costs());

// Whether the statement is or holds a `while` with a costly body, unlike that of a special function's series.
bool holds_solver(const ir::Stmt& stmt);

// At any depth.
int statement_count(const ir::Block& block);

}  // namespace stanpede::analysis
