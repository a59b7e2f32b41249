#include "passes/ad/derivative_orders.hpp"

#include <algorithm>
#include <utility>

#include "analysis/dataflow.hpp"
#include "ir/views.hpp"
#include "passes/ad/partials.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

DerivativeOrders::DerivativeOrders(const Block& block) {
  Callees callees;
  settle(block, callees);
}

int DerivativeOrders::operator[](const Value* value) const {
  if (value->is_constant() &&
      std::bit_cast<uint64_t>(value->number) == std::bit_cast<uint64_t>(kMissingDerivative))
    return -1;
  const auto found = orders_.find(value);
  return found == orders_.end() ? kEndless : found->second;
}

void DerivativeOrders::settle(const Block& block, Callees& callees) {
  bool changed = true;
  const auto limit = [&](const Value* value, int order) {
    if (!value->is_real() || order >= (*this)[value]) return;
    orders_[value] = order;
    changed = true;
  };
  const auto visit = [&](const Stmt& stmt) {
    if (const auto custom = as<CustomDerivativeOp>(stmt)) {
      for (size_t k = 0; k < custom->input_count(); ++k)
        limit(stmt.result(), std::min((*this)[custom->input(k)], (*this)[custom->partial(k)] + 1));
      return;
    }
    for_each_derivative(stmt, [&](const Value* from, const Value* to) { limit(to, (*this)[from]); });
    if (stmt.op != Op::Call) return;
    for (const Value* result : stmt.results) limit(result, of_results(*stmt.callee, callees));
  };
  while (std::exchange(changed, false)) walk(block, visit);
}

// A function's calls of itself add no limit.
int DerivativeOrders::of_results(const Function& function, Callees& callees) {
  const auto [known, is_new] = callees.try_emplace(&function, kEndless);
  if (!is_new) return known->second;
  const DerivativeOrders orders(*function.body, callees);
  for (const Value* result : function.body->yields) known->second = std::min(known->second, orders[result]);
  return known->second;
}

}  // namespace stanpede::passes
