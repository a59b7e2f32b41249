// The builder's memory: which blocks are open, what each has computed, and what is known to hold in it.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/builder.hpp"
#include "ir/expression_table.hpp"

namespace stanpede::ir {

struct Scope {
  explicit Scope(std::pmr::memory_resource* arena) : computed(arena), facts(arena), checked(arena) {}

  Block* block = nullptr;
  Scope* parent = nullptr;
  bool is_loop = false;
  bool surely_runs = false;  // at least once, whenever its parent does
  bool guarded = false;      // it holds a guard or a print, which reads and checks must not overtake
  ExpressionTable computed;
  std::pmr::unordered_map<const Value*, bool> facts;  // from branches and guards
  std::pmr::unordered_set<const Value*> checked;
};

// How far out of its loops a statement may be lifted.
enum class Mobility : uint8_t {
  Free,   // it cannot fail, and has no derivative
  Float,  // a derivative of infinity times a cotangent of 0 is NaN, so only to where it would run anyway
  Read,   // the same, and never ahead of a guard
  Speculative,  // real arithmetic that will not be differentiated, so out of any loop
};

class Builder::Scopes {
 public:
  explicit Scopes(Block* body);

  Scope* current = nullptr;
  std::unordered_map<const Tensor*, std::pair<TensorPtr, Value*>> data;
  std::unordered_map<const Value*, Value*> trip_counts;  // of loop indexes
  std::unordered_map<const Value*, Value*> shaped_like;

  Scope& open(Block* block);
  Scope& of(const Block* block) { return scopes_.at(block); }

  // Where a statement with these operands belongs.
  Scope& home(const Values& operands, Mobility mobility) const;
  Value* find(Op op, const Values& operands) const;
  std::optional<bool> fact(const Value* condition) const;
  bool was_checked(const Value* condition) const;
  static void learn(Scope& scope, const Value* condition, bool truth);

 private:
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const Block*, Scope> scopes_{&arena_};
};

// Adds a statement at the end of a block.
Stmt* append(Function& function, Block& block, Op op, Values operands, const std::vector<Type>& results,
             int line);

}  // namespace stanpede::ir
