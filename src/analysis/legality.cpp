#include "analysis/legality.hpp"

#include <algorithm>
#include <utility>

#include "ir/runtime.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;
using Cause = Obstacle::Cause;

namespace {

// A bound above this says more about the range of an int than about the data.
constexpr int64_t kLoosestBound = 1 << 22;

bool is_in_buffer_form(const Stmt& stmt) {
  const Block* block = stmt.parent;
  while (block->owner != nullptr) block = block->owner->parent;
  return !block->args.empty() && block->args.front()->type.kind == Kind::Buffer;
}

// Of the loops between a tape and a use of it, the one with the loosest bound; null if all are constant.
std::pair<int64_t, const Stmt*> loosest_loop_around(const TapeOp& use) {
  std::pair<int64_t, const Stmt*> loosest{0, nullptr};
  for (const Block* block = use.stmt().parent; block != use.tape()->block && block->owner != nullptr;
       block = block->owner->parent) {
    const auto counted = as<CountedOp>(block->owner);
    if (!block->owner->is_loop() || (counted && counted->trip_count()->is_constant())) continue;
    const int64_t bound = counted ? counted->trip_count()->range.high : INT32_MAX;
    if (bound > loosest.first) loosest = {bound, block->owner};
  }
  return loosest;
}

// In buffer form, each tape that has a useful bound has become a buffer.
std::optional<Obstacle> growing_tape(const Stmt& stmt) {
  const auto use = as<TapeOp>(stmt);
  const auto [bound, loop] = use ? loosest_loop_around(*use) : std::pair<int64_t, const Stmt*>();
  if (bound < INT32_MAX && !is_in_buffer_form(stmt)) return std::nullopt;
  return Obstacle{Cause::GrowingTape, loop != nullptr ? loop : &stmt};
}

}  // namespace

std::optional<Obstacle> obstacle_at(const Stmt& stmt, Executor executor) {
  switch (stmt.op) {
    case Op::Call: return Obstacle{Cause::Call, &stmt};
    case Op::Routine: return Obstacle{Cause::Routine, &stmt};
    case Op::Export: return Obstacle{Cause::Export, &stmt};
    case Op::Uniform:
    case Op::SelectStream: return Obstacle{Cause::RandomNumber, &stmt};
    case Op::Print:
      // A GPU only flags a failed check, so it can skip the message.
      if (executor == Executor::Gpu && stmt.site->kind == Site::Kind::Message) return std::nullopt;
      return Obstacle{Cause::Print, &stmt};
    case Op::NewTape:
    case Op::Push:
    case Op::Pop: return growing_tape(stmt);
    case Op::Alloc: {
      // A GPU's memory is laid out before the run.
      const Value* length = AllocOp(stmt).length();
      if (executor != Executor::Gpu || length->is_constant() || length->range.high <= kLoosestBound)
        return std::nullopt;
      return Obstacle{Cause::UnboundedArray, &stmt};
    }
    default: return std::nullopt;
  }
}

std::vector<Obstacle> obstacles_in(const Stmt& stmt, Executor executor) {
  std::vector<Obstacle> found;
  const auto note = [&](const Stmt& inner) {
    if (const std::optional<Obstacle> obstacle = obstacle_at(inner, executor)) found.push_back(*obstacle);
  };
  note(stmt);
  for (const Block* block : stmt.blocks) walk(*block, note);
  return found;
}

bool can_run(const Stmt& stmt, Executor executor) {
  return !obstacle_at(stmt, executor) && std::ranges::all_of(stmt.blocks, [&](const Block* block) {
    return std::ranges::all_of(block->stmts, [&](const Stmt* inner) { return can_run(*inner, executor); });
  });
}

std::string describe(const Obstacle& obstacle) {
  const Stmt& stmt = *obstacle.stmt;
  switch (obstacle.cause) {
    case Cause::Call: return "it calls " + stmt.callee->name + ", which is not expanded in place";
    case Cause::Routine: return "it needs the routine " + std::string(stmt.routine->name);
    case Cause::Print: return "it prints";
    case Cause::RandomNumber: return "it draws random numbers";
    case Cause::Export: return "it hands an array to the compiler";
    case Cause::GrowingTape:
      return "the gradient keeps values from each iteration of a loop whose length has no useful bound";
    case Cause::UnboundedArray: return "it makes an array whose size has no useful bound";
  }
  return {};
}

}  // namespace stanpede::analysis
