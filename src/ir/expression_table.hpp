// Finds the value that an operation on given operands has already produced.
#pragma once

#include <memory_resource>

#include "ir/ir.hpp"

namespace stanpede::ir {

// Open addressing, keyed by each value's own statement. Every pass asks once for each statement, and a map
// of nodes would miss the cache several times for each.
class ExpressionTable {
 public:
  explicit ExpressionTable(std::pmr::memory_resource* arena) : slots_(arena) {}

  // Null if there is none.
  Value* find(Op op, const Values& operands) const;
  // Its statement's operands must not change while the table is in use.
  void insert(Value* result);

 private:
  struct Slot {
    size_t hash = 0;
    Value* value = nullptr;
  };

  void place(const Slot& slot);

  std::pmr::vector<Slot> slots_;  // a power of two, and at most half full
  size_t count_ = 0;
};

}  // namespace stanpede::ir
