// The one way to make IR. As it goes, the builder folds constants, applies algebraic identities, shares equal
// expressions, lifts invariant ones out of loops, and drops checks that must hold.
#pragma once

#include <functional>
#include <memory>

#include "ir/ir.hpp"

namespace stanpede::ir {

// The two blocks of an If.
enum class Side : uint8_t { Then, Else };

class Builder {
 public:
  explicit Builder(Function& function);
  ~Builder();

  Function& function() const { return function_; }
  int line = 0;  // given to each new statement
  // Lifts real arithmetic even out of blocks that may not run. Right only once nothing is left to
  // differentiate.
  bool speculates = false;

  // A null dim is one that only the caller knows.
  Value* parameter(Type type, Values shape = {});
  void finish(Values results);

  Value* real(double number) { return function_.constant(Scalar::F64, number); }
  Value* integer(int number) { return function_.constant(Scalar::I32, number); }
  Value* boolean(bool truth) { return function_.constant(Scalar::Bool, truth ? 1 : 0); }
  Value* zero(Scalar scalar) { return function_.constant(scalar, 0); }

  // Any SCALAR or MATH operation.
  Value* apply(Op op, Values operands);
  Value* add(Value* a, Value* b) { return apply(Op::Add, {a, b}); }
  Value* sub(Value* a, Value* b) { return apply(Op::Sub, {a, b}); }
  Value* mul(Value* a, Value* b) { return apply(Op::Mul, {a, b}); }
  Value* div(Value* a, Value* b) { return apply(Op::Div, {a, b}); }
  Value* neg(Value* a) { return apply(Op::Neg, {a}); }
  Value* eq(Value* a, Value* b) { return apply(Op::Eq, {a, b}); }
  Value* lt(Value* a, Value* b) { return apply(Op::Lt, {a, b}); }
  Value* le(Value* a, Value* b) { return apply(Op::Le, {a, b}); }
  Value* both(Value* a, Value* b) { return apply(Op::And, {a, b}); }
  Value* either(Value* a, Value* b) { return apply(Op::Or, {a, b}); }
  Value* negate(Value* truth) { return apply(Op::Not, {truth}); }
  // Both sides are differentiated: use `branch` where the other side may be NaN.
  Value* select(Value* condition, Value* a, Value* b) { return apply(Op::Select, {condition, a, b}); }

  // A real scalar or array as an F32 or an F64.
  Value* convert(Value* real, Scalar to);

  // An integer scalar becomes a constant. A real scalar stays data, so the emitted code does not depend on
  // it.
  Value* data(TensorPtr tensor);
  // Here and below, rank 0 means the scalar itself: no dims, no indexes.
  Value* fill(Value* value, const Values& dims);
  Value* pack(Values scalars);
  Value* dim(Value* array, int k);
  Values dims(Value* array);
  Value* index(Value* array, const Values& indexes);
  Value* update(Value* array, const Values& indexes, Value* value);
  // The value, with the given derivatives in place of its own. `pairs` holds each input, then the partial by
  // it.
  Value* custom_derivative(Value* value, const Values& pairs);
  // The value, with no derivatives.
  Value* detach(Value* value) { return custom_derivative(value, {}); }

  Value* new_acc(Value* start);
  void add_to(Value* acc, const Values& indexes, Value* value, Reduction reduction = Reduction::Any);
  Value* freeze(Value* acc);

  void check(Value* condition, SitePtr site, const Values& shown = {});
  void print(SitePtr site, const Values& shown);
  Value* uniform();
  void select_stream(Value* stream);
  Values call(Function& callee, Values args, const std::vector<Type>& results);
  Values routine(const Routine& routine, Values operands);

  // Counts and dims must not be negative. A yielded array's shape must not depend on the iteration.
  Values map(Value* n, const std::function<Values(Value* i)>& body, Mapping mapping = Mapping::Serial);
  Values loop(Value* n, const Values& starts,
              const std::function<Values(Value* i, const Values& carries)>& body);
  // The body yields whether to go on, then the carries.
  Values repeat(Value* go, const Values& starts, const std::function<Values(const Values& carries)>& body);
  // With a constant condition, only that side is built, in place.
  Values branch(Value* condition, const std::function<Values()>& then,
                const std::function<Values()>& otherwise);

  // Nested maps: the array of `element` at each index, a visit of each index, and the sum over them.
  Value* tabulate(const Values& dims, const std::function<Value*(const Values& indexes)>& element);
  void for_each(const Values& dims, const std::function<void(const Values& indexes)>& visit);
  Value* sum(Scalar scalar, const Values& dims, const std::function<Value*(const Values& indexes)>& term);

  // The steps of the calls above, for callers that learn a block's yields only after building it or its
  // sibling. `open_*` makes a block current, `leave` returns to its parent, and `close_*` adds the finished
  // statement.
  Block* open_map(Value* n);
  Block* open_loop(Value* n, const Values& starts);
  Block* open_while(const Values& starts);
  Block* open_branch(Value* condition, Side side);
  void leave();
  void reenter(Block* block);
  Values close_map(Value* n, Block* body, Values yields, Mapping mapping = Mapping::Serial);
  Values close_loop(Value* n, const Values& starts, Block* body, Values yields);
  Values close_while(Value* go, const Values& starts, Block* body, Values yields);
  Values close_if(Value* condition, Block* then, Values then_yields, Block* otherwise,
                  Values otherwise_yields);

  Block* current() const;
  // The condition's value, if the enclosing branches and the earlier guards settle it.
  std::optional<bool> truth(const Value* condition) const;
  // Whether the current block may use the value.
  bool in_scope(const Value* value) const;

  // Adds a statement without blocks just as given: for tapes and for buffer form.
  Stmt* emit(Op op, Values operands, const std::vector<Type>& results = {},
             const Attributes& attributes = {});

 private:
  class Scopes;
  friend class Identities;
  Value* shared(Op op, const Values& operands, Type type);
  Value* known_element(Value* array, const Values& indexes);
  Value* lifted(Value* size);
  Block* open_block(const Values& like);
  Stmt* close(Op op, Values operands, const std::vector<Block*>& blocks, const std::vector<Type>& results);
  Values close_carrying(Op op, Value* first, const Values& starts, Block* body, Values yields);
  Value* stack_without_map(Value* n, Block* body, Value* yield);

  Function& function_;
  std::unique_ptr<Scopes> scopes_;
};

}  // namespace stanpede::ir
