// How often a value can be differentiated before that needs a derivative which the library does not give.
#pragma once

#include <map>
#include <unordered_map>

#include "ir/ir.hpp"

namespace stanpede::passes {

class DerivativeOrders {
 public:
  static constexpr int kEndless = 1'000;

  // Values from outside the block have no limit, and nor have the results of an unfinished function.
  explicit DerivativeOrders(const ir::Block& block);

  int operator[](const ir::Value* value) const;

 private:
  using Callees = std::map<const ir::Function*, int>;

  DerivativeOrders(const ir::Block& block, Callees& callees) { settle(block, callees); }
  void settle(const ir::Block& block, Callees& callees);
  static int of_results(const ir::Function& function, Callees& callees);

  std::unordered_map<const ir::Value*, int> orders_;
};

}  // namespace stanpede::passes
