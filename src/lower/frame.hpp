// The state of one function's expansion, and how branches and loops turn changes of that state into IR.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "lower/value.hpp"

namespace stanpede::lower {

// A variable. Its value is shared between snapshots, so that comparing pointers finds what a branch has
// changed.
struct Slot {
  std::string_view name;
  std::shared_ptr<const Value> value;  // null until there is one
  bool keeps_shape = true;
};

// The slots that every frame starts with. Each exit sets its own flag and those before it.
enum Reserved : size_t {
  kTarget,
  kResult,
  kSkipping,  // after continue: the rest of the iteration does not run
  kLeaving,   // after break: nor do later iterations
  kReturned,
  kReservedCount,
};

using Action = std::function<void()>;

// Whether a variable may be given a value of another shape.
enum class Resizing : uint8_t { Forbidden, Allowed };

class Frame {
 public:
  Frame(Emitter& emitter, ir::Value* target);

  // Forgets the variables that were declared while it lived.
  class Scope {
   public:
    explicit Scope(Frame& frame) : frame_(frame), size_(frame.slots_.size()) {}
    Scope(const Scope&) = delete;
    ~Scope() { frame_.slots_.resize(size_); }

   private:
    Frame& frame_;
    size_t size_;
  };

  size_t declare(std::string_view name, Resizing resizing = Resizing::Forbidden);
  size_t declare(std::string_view name, Value value, Resizing resizing = Resizing::Forbidden);
  std::optional<size_t> find(std::string_view name) const;
  const Slot& operator[](size_t slot) const { return slots_[slot]; }
  void set(size_t slot, Value value) { slots_[slot].value = std::make_shared<const Value>(std::move(value)); }
  void unset(size_t slot) { slots_[slot].value = nullptr; }

  ir::Value* scalar(size_t slot) const { return slots_[slot].value->leaves.front().store(emitter_); }
  void set_scalar(size_t slot, ir::Value* scalar) { set(slot, scalar_value(scalar)); }
  // Sets the flags up to `last`.
  void set_flags(Reserved last, ir::Value* truth);

  // Runs both actions, each in its own block, and merges the variables that they change.
  void fork(ir::Value* condition, const Action& then, const Action& otherwise);
  Value choose(ir::Value* condition, const std::function<Value()>& then,
               const std::function<Value()>& otherwise);

  // Loops. `carried` are the slots that the body may change. `repeat` stops once the body gives false.
  void loop(ir::Value* count, const std::vector<size_t>& carried,
            const std::function<void(ir::Value* i)>& body);
  void repeat(ir::Value* go, const std::vector<size_t>& carried, const std::function<ir::Value*()>& body);

  // Expands the action only to learn from it: its code is thrown away, and the variables stay as they were.
  void rehearse(const Action& action);
  void restore(const Frame& earlier) { slots_ = earlier.slots_; }

  // Zeros of the value's type, and of its shape as far as that is known in the current block.
  Value placeholder_for(const Value& value) const;

 private:
  using Slots = std::vector<Slot>;
  struct Side;
  struct Merge;

  Side run_side(ir::Value* condition, ir::Side side, const Action& action);
  Merge merge(size_t slot, Side& then, Side& otherwise);
  Value yield_side(Side& side, size_t slot, const Value& other, const Type& type);

  ir::Values starts(const std::vector<size_t>& carried) const;
  void bind(const std::vector<size_t>& carried, const Slots& before, ir::Value* const* carries);
  ir::Values end_iteration(const std::vector<size_t>& carried, Slots& before);

  Emitter& emitter_;
  Slots slots_;
};

}  // namespace stanpede::lower
