// No two live arrays share memory, unless both only read it. So an array that is dead may be overwritten
// without a thought for any other.
#include "passes/memory/bufferise.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include "ir/differences.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "passes/memory/flat_arrays.hpp"
#include "passes/memory/liveness.hpp"
#include "passes/memory/tapes.hpp"
#include "support/errors.hpp"

namespace stanpede::passes {

namespace {

using namespace ir;

using NewFunctions = std::unordered_map<const Function*, Function*>;

// Hands out a statement's new results in order.
class Cursor {
 public:
  explicit Cursor(Values values) : values_(std::move(values)) {}
  Value* next() { return values_[taken_++]; }
  Values next(size_t count) {
    Values some;
    while (some.size() < count) some.push_back(next());
    return some;
  }

 private:
  Values values_;
  size_t taken_ = 0;
};

std::optional<int> constant_size(const Values& dims, size_t rank) {
  int64_t size = 1;
  if (dims.size() != rank) return {};
  for (const Value* dim : dims) {
    if (dim == nullptr || !dim->is_constant()) return {};
    size *= *dim->as_int();
    if (size > INT32_MAX) return {};
  }
  return static_cast<int>(size);
}

// What stands for the values where they cross into or out of a function.
std::vector<Type> passed_types(const Values& values) {
  std::vector<Type> types;
  for (const Value* value : values) {
    if (value->type.is_scalar()) {
      types.push_back(value->type);
    } else if (value->type.kind == Kind::Tape) {
      types.push_back(Tape::type_of(*value));
    } else {
      types.push_back(buffer_of(value->type.scalar));
      types.insert(types.end(), value->type.rank, kInt);
    }
  }
  return types;
}

class Bufferiser {
 public:
  Bufferiser(const Function& source, const NewFunctions& functions)
      : source_(source),
        functions_(functions),
        liveness_(source),
        builder_(*functions.at(&source)),
        memory_(builder_),
        scalars_(source.value_count()),
        places_(source.value_count()) {}

  void write_entry(Program& program, Results results) {
    Value* in = builder_.parameter(buffer_of(Scalar::F64));
    Value* out = builder_.parameter(buffer_of(Scalar::F64));
    program.input_size = read_parameters(in);
    if (results == Results::Packed) suggest_outputs(out);
    write_body();
    if (results == Results::Packed) {
      program.output_size = pack_results(out);
    } else {
      for (const Value* result : source_.body->yields) builder_.emit(Op::Export, as_buffers({result}));
    }
    builder_.finish({});
  }

  void write_callee() {
    Values parameters;
    for (Type type : passed_types(source_.body->args)) parameters.push_back(builder_.parameter(type));
    Cursor cursor(parameters);
    for (const Value* arg : source_.body->args) receive(arg, cursor);
    write_body();
    Values results;
    for (const Value* result : source_.body->yields) hand_over(result, results);
    builder_.finish(results);
  }

 private:
  Value* scalar(const Value* value) {
    if (value->is_constant()) return builder_.function().constant(value->type.scalar, value->number);
    return scalars_[value->id];
  }

  Values scalars(std::span<Value* const> values) {
    Values all;
    for (const Value* value : values) {
      if (value->type.is_scalar()) all.push_back(scalar(value));
    }
    return all;
  }

  Place place(const Value* value) {
    return value->type.is_scalar() ? Place::filled(scalar(value)) : places_[value->id];
  }

  std::vector<Place> places(const Values& values) {
    std::vector<Place> all;
    for (const Value* value : values) all.push_back(place(value));
    return all;
  }

  // For a scalar whose range the builder cannot see for itself, such as one that comes from memory.
  void bind_opaque(const Value* value, Value* rebuilt) {
    if (rebuilt->is(Op::Load) || rebuilt->is(Op::Pop)) rebuilt->range = meet(rebuilt->range, value->range);
    scalars_[value->id] = rebuilt;
  }

  // An array's memory, or a scalar's first element.
  void bind(const Value* value, const Place& place) {
    if (value->type.is_scalar()) return bind_opaque(value, memory_.load(place));
    places_[value->id] = place;
  }

  int read_parameters(Value* in) {
    int offset = 0;
    for (const Value* arg : source_.body->args) {
      bind(arg, {in, builder_.integer(offset), scalars(arg->shape)});
      offset += constant_size(arg->shape, arg->type.rank).value();
    }
    return offset;
  }

  void suggest_outputs(Value* out) {
    int offset = 0;
    for (const Value* result : source_.body->yields) {
      std::optional<int> size = constant_size(result->shape, result->type.rank);
      if (!size) return;
      if (result->type.scalar == Scalar::F64) {
        suggest(result, {out, builder_.integer(offset), scalars(result->shape)}, *source_.body);
      }
      offset += *size;
    }
  }

  int pack_results(Value* out) {
    int offset = 0;
    for (const Place& result : places(source_.body->yields)) {
      std::optional<int> size = constant_size(result.dims, result.dims.size());
      ensure(size.has_value(), "a packed result has a constant shape");
      memory_.copy({out, builder_.integer(offset), result.dims}, result);
      offset += *size;
    }
    return offset;
  }

  // Has an array that the block yields made at its destination, and so too the arrays that it is made from in
  // place.
  void suggest(const Value* array, const Place& destination, const Block& block) {
    while (array != nullptr) {
      array = without_derivative(array);
      if (array->type.is_scalar() || array->block != &block || array->def == nullptr) return;
      if (needs_whole_buffer(array) || !destinations_.emplace(array, destination).second) return;
      array = overwritten_by(array);
    }
  }

  const Value* overwritten_by(const Value* array) const {
    const Stmt& def = *array->def;
    if (def.op == Op::Freeze) return FreezeOp(def).acc();
    const Value* old = nullptr;
    if (const auto write = as<UpdateOp>(def)) old = write->array();
    if (const auto opening = as<NewAccOp>(def)) old = opening->start();
    if (const auto loop = as<CarryingOp>(def)) old = loop->starts()[array->position];
    return old != nullptr && old->type.is_array() && liveness_.consumes(def, old) ? old : nullptr;
  }

  // Whether a loop has done with a carried array before it starts on the next one, which may then take its
  // place.
  bool is_made_after(const Value* next, const Value* carry) const {
    const Stmt* first = nullptr;
    for (const Value* array = next; array != nullptr; array = overwritten_by(array)) {
      array = without_derivative(array);
      if (array->def == nullptr || array->block != carry->block) return false;
      first = array->def;
    }
    return liveness_.is_read_only_before(*first, carry);
  }

  // Whether the loop writes every element of the carry, and reads none.
  bool overwrites(const Stmt& stmt, const Value* result) const {
    if (const auto repeat = as<WhileOp>(stmt)) {
      const Value* carry = repeat->carries()[result->position];
      return repeat->first_condition()->is(1) && liveness_.users(carry).empty() &&
             liveness_.is_read_only_before(stmt, carry);
    }
    const auto loop = as<LoopOp>(stmt);
    if (!loop) return false;
    const Value* carry = loop->carries()[result->position];
    const auto write = defined_by<UpdateOp>(loop->nexts()[result->position]);
    return write && write->array() == carry && carry->shape == Values{loop->trip_count()} &&
           write->indexes()[0] == loop->index() && liveness_.users(carry).size() == 1 &&
           liveness_.consumes(write->stmt(), carry) && liveness_.users(write->stmt().result()).empty() &&
           std::ranges::count(loop->nexts(), write->stmt().result()) == 1;
  }

  // True of an acc that a callee adds to, or that threads keep copies of.
  bool needs_whole_buffer(const Value* value) const {
    const auto& users = liveness_.users(value);
    return value->type.kind == Kind::Acc && std::any_of(users.begin(), users.end(), [](const Stmt* user) {
             return user->op == Op::Call || user->reduction == Reduction::Privatised;
           });
  }

  // Dims that are spelt differently may turn out to differ, and fail a guard only after the array is written.
  Place& make(const Value* array, const Values& dims) {
    auto suggested = destinations_.find(array);
    bool fits = suggested != destinations_.end() && suggested->second.dims == dims;
    return places_[array->id] = fits ? suggested->second : memory_.allocate(array->type.scalar, dims);
  }

  // Gives `result` memory that it may change, and that starts as `old`.
  Place take_over(const Stmt& stmt, const Value* old, const Value* result) {
    Place from = place(old);
    bool in_place = old->type.is_array() && liveness_.consumes(stmt, old);
    if (in_place && (!needs_whole_buffer(result) || memory_.is_whole_buffer(from)))
      return places_[result->id] = from;
    Place to = make(result, from.dims);
    if (!overwrites(stmt, result)) memory_.copy(to, from);
    return to;
  }

  Values as_buffers(const std::vector<const Value*>& values) {
    Values operands;
    for (const Value* value : values) memory_.pass(place(value), operands);
    return operands;
  }

  // Appends a value that leaves the current block. An array goes in a buffer that nothing else knows.
  void hand_over(const Value* value, Values& yields) {
    if (value->type.is_scalar()) return yields.push_back(scalar(value));
    Place from = place(value);
    bool is_local = from.buffer != nullptr && from.buffer->block == builder_.current() &&
                    from.buffer->def != nullptr && !from.buffer->is(Op::Data) &&
                    std::count(yields.begin(), yields.end(), from.buffer) == 0;
    memory_.pass(is_local ? from : memory_.duplicate(from), yields);
  }

  void receive(const Value* value, Cursor& cursor) {
    Value* first = cursor.next();
    if (value->type.is_scalar()) {
      scalars_[value->id] = first;
    } else if (value->type.kind == Kind::Tape) {
      tapes_.try_emplace(value, builder_, first);
    } else {
      places_[value->id] = memory_.at_start_of(first, cursor.next(value->type.rank));
    }
  }

  void write_body() {
    walk(*source_.body, [&](const Stmt& stmt) {
      if (stmt.op != Op::Data) return;
      Value*& buffer = data_[stmt.data.get()];
      if (buffer == nullptr)
        buffer = builder_.emit(Op::Data, {}, {buffer_of(stmt.data->scalar)}, stmt)->result();
    });
    write(*source_.body);
  }

  void write(const Block& block) {
    for (const Stmt* stmt : block.stmts) {
      builder_.line = stmt->line;
      for (const Value* tape : tapes_needed_by_[stmt]) open_tape(tape);
      write(*stmt);
    }
  }

  void write(const Stmt& stmt) {
    switch (stmt.op) {
      case Op::Data: return write_data(stmt);
      case Op::Loop:
      case Op::While: return write_loop(stmt);
      case Op::If: return write_if(stmt);
      case Op::Map: return write_map(stmt);
      case Op::Call: return write_call(stmt);
      case Op::Routine: return write_routine(stmt);
      case Op::Check:
        return builder_.check(scalar(CheckOp(stmt).condition()), stmt.site, scalars(CheckOp(stmt).shown()));
      case Op::Print: return builder_.print(stmt.site, scalars(stmt.operands));
      case Op::Uniform: return bind_opaque(stmt.result(), builder_.uniform());
      case Op::SelectStream: return builder_.select_stream(scalar(SelectStreamOp(stmt).stream()));
      case Op::NewTape: return delay_tape(stmt.result());
      case Op::Push: return tapes_.at(PushOp(stmt).tape()).push(place(PushOp(stmt).value()));
      case Op::Pop: return write_pop(stmt);
      case Op::Fill:
        return bind(stmt.result(), Place::filled(scalar(FillOp(stmt).value()), scalars(FillOp(stmt).dims())));
      case Op::Pack: return write_pack(stmt);
      case Op::Convert: return write_conversion(stmt);
      case Op::Dim:
        return bind(stmt.result(), Place::filled(place(DimOp(stmt).array()).dims[DimOp(stmt).axis()]));
      case Op::Index:
        return bind(stmt.result(),
                    memory_.part(place(IndexOp(stmt).array()), scalars(IndexOp(stmt).indexes())));
      case Op::Update:
      case Op::AddTo: return write_element(stmt);
      case Op::NewAcc: take_over(stmt, NewAccOp(stmt).start(), stmt.result()); return;
      case Op::Freeze: return bind(stmt.result(), place(FreezeOp(stmt).acc()));
      case Op::CustomDerivative: return bind(stmt.result(), place(CustomDerivativeOp(stmt).value()));
      default: write_scalar(stmt);
    }
  }

  // The builder cannot tell which elements two loads give.
  void write_scalar(const Stmt& stmt) {
    Value* rebuilt = scalars_[stmt.result()->id] = builder_.apply(stmt.op, scalars(stmt.operands));
    if (const auto exact = range_of_difference(stmt.op, stmt.operands))
      rebuilt->range = meet(rebuilt->range, *exact);
  }

  void write_data(const Stmt& stmt) {
    Values dims;
    for (int dim : stmt.data->dims) dims.push_back(builder_.integer(dim));
    bind(stmt.result(), memory_.at_start_of(data_.at(stmt.data.get()), dims));
  }

  void write_pack(const Stmt& stmt) {
    Place to = make(stmt.result(), {builder_.integer(static_cast<int>(stmt.operands.size()))});
    for (int k = 0; k < stmt.operands.size(); ++k)
      memory_.store(to, builder_.integer(k), scalar(stmt.operands[k]));
  }

  void write_conversion(const Stmt& stmt) {
    const Place from = place(stmt.operands[0]);
    memory_.copy(make(stmt.result(), from.dims), from);
  }

  void write_element(const Stmt& stmt) {
    const AccessOp write(stmt);
    const Values indexes = scalars(write.indexes());
    Value* value = scalar(write.value());
    if (stmt.op == Op::Update) {
      return memory_.store(memory_.part(take_over(stmt, write.container(), stmt.result()), indexes), value);
    }
    Place element = memory_.part(place(write.container()), indexes);
    builder_.emit(Op::AddTo, {element.buffer, element.offset, value}, {}, stmt);
  }

  void write_map(const Stmt& stmt) {
    const Block& body = stmt.body();
    const MapOp map(stmt);
    Value* n = scalar(map.trip_count());
    Cursor dims(scalars(map.inner_dims()));
    for (const Value* result : stmt.results) {
      Values shape = dims.next(result->type.rank - 1);
      shape.insert(shape.begin(), n);
      make(result, shape);
    }
    Block* rebuilt = builder_.open_map(n);
    scalars_[map.index()->id] = rebuilt->args[0];
    std::vector<Place> rows;
    for (const Value* result : stmt.results) {
      rows.push_back(memory_.part(place(result), rebuilt->args));
      suggest(body.yields[result->position], rows.back(), body);
    }
    write(body);
    builder_.line = stmt.line;
    memory_.copy_all(rows, places(body.yields));
    builder_.leave();
    builder_.close_map(n, rebuilt, {}, stmt.mapping);
  }

  // A carried array stays in one buffer, so only the scalars are still carried.
  void write_loop(const Stmt& stmt) {
    const Block& body = stmt.body();
    const CarryingOp loop(stmt);
    std::vector<Place> homes;
    Values next;
    for (const Value* result : stmt.results) {
      if (result->type.is_scalar()) continue;
      homes.push_back(take_over(stmt, loop.starts()[result->position], result));
      places_[loop.carries()[result->position]->id] = homes.back();
      next.push_back(loop.nexts()[result->position]);
      if (is_made_after(next.back(), loop.carries()[result->position]))
        suggest(next.back(), homes.back(), body);
    }

    Value* control = scalar(ControlOp(stmt).control());
    Values starts = scalars(loop.starts());
    Block* rebuilt = stmt.op == Op::Loop ? builder_.open_loop(control, starts) : builder_.open_while(starts);
    bind_scalars(body.args, rebuilt->args);
    write(body);
    builder_.line = stmt.line;
    memory_.copy_all(homes, places(next));
    builder_.leave();
    Values yields = scalars(body.yields);
    bind_scalars(stmt.results, stmt.op == Op::Loop ? builder_.close_loop(control, starts, rebuilt, yields)
                                                   : builder_.close_while(control, starts, rebuilt, yields));
  }

  void bind_scalars(const Values& values, const Values& functions) {
    Cursor cursor(functions);
    for (const Value* value : values) {
      if (value->type.is_scalar()) receive(value, cursor);
    }
  }

  // Where both sides give an array the same shape, both leave it in one place, and the If need not yield it.
  void write_if(const Stmt& stmt) {
    Value* condition = scalar(IfOp(stmt).condition());
    std::array<Block*, 2> sides{};
    for (int side : {0, 1}) {
      sides[side] = builder_.open_branch(condition, side == 0 ? Side::Then : Side::Else);
      write(*stmt.blocks[side]);
      builder_.leave();
    }
    builder_.line = stmt.line;
    std::vector<Place> homes;
    Values housed, yielded;
    for (Value* result : stmt.results) {
      std::optional<Place> home = find_home(stmt, result, homes);
      if (home) homes.push_back(places_[result->id] = *home);
      (home ? housed : yielded).push_back(result);
    }

    std::array<Values, 2> yields;
    for (int side : {0, 1}) {
      const Values& given = stmt.blocks[side]->yields;
      builder_.reenter(sides[side]);
      for (const Value* result : yielded) hand_over(given[result->position], yields[side]);
      std::vector<Place> from;
      for (const Value* result : housed) from.push_back(place(given[result->position]));
      memory_.copy_all(homes, from);
      builder_.leave();
    }
    Cursor cursor(builder_.close_if(condition, sides[0], yields[0], sides[1], yields[1]));
    for (const Value* result : yielded) receive(result, cursor);
  }

  std::optional<Place> find_home(const Stmt& stmt, const Value* result, const std::vector<Place>& taken) {
    if (result->type.is_scalar()) return {};
    std::array given{without_derivative(IfOp(stmt).then_block().yields[result->position]),
                     without_derivative(IfOp(stmt).else_block().yields[result->position])};
    Values dims = place(given[0]).dims;
    if (dims != place(given[1]).dims) return {};
    for (const Value* array : given) {
      Place at = place(array);
      if (at.buffer == nullptr || array->is(Op::Data) || !builder_.in_scope(at.buffer)) continue;
      // An array from within that lies in outer memory has taken over from a dead one.
      bool is_free = array->block->owner == &stmt || liveness_.is_free_after(stmt, array);
      auto is_same = [&](const Place& other) { return other.starts_at(at); };
      if (is_free && std::none_of(taken.begin(), taken.end(), is_same)) return at;
    }
    return memory_.allocate(result->type.scalar, dims);
  }

  void write_call(const Stmt& stmt) {
    Values operands;
    for (const Value* operand : stmt.operands) {
      if (operand->type.is_scalar()) {
        operands.push_back(scalar(operand));
      } else if (operand->type.kind == Kind::Tape) {
        operands.push_back(tapes_.at(operand).growing());
      } else {
        memory_.pass(place(operand), operands);
      }
    }
    Cursor cursor(builder_.call(*functions_.at(stmt.callee), operands, passed_types(stmt.results)));
    for (const Value* result : stmt.results) receive(result, cursor);
  }

  // A routine gives its results' dims in terms of its operands, and the builder has left them in `shape`.
  void write_routine(const Stmt& stmt) {
    Values operands = as_buffers({stmt.operands.begin(), stmt.operands.end()});
    for (const Value* result : stmt.results) {
      places_[result->id] = memory_.allocate(result->type.scalar, scalars(result->shape));
      memory_.pass(place(result), operands);
    }
    Attributes attributes = stmt;
    attributes.outputs = static_cast<int>(stmt.results.size());
    builder_.emit(Op::Routine, operands, {}, attributes);
  }

  // A tape is made as late as it can be, when the most is known of its length.
  void delay_tape(const Value* tape) {
    if (liveness_.users(tape).empty()) return;
    const Stmt* first = liveness_.users(tape).front();
    while (first->parent != tape->block) first = first->parent->owner;
    tapes_needed_by_[first].push_back(tape);
  }

  void open_tape(const Value* tape) {
    tapes_.try_emplace(tape, builder_, *tape, liveness_.users(tape),
                       [&](const Value* value) { return scalar(value); });
  }

  void write_pop(const Stmt& stmt) {
    Tape& tape = tapes_.at(PopOp(stmt).tape());
    if (stmt.result()->type.is_scalar()) return bind_opaque(stmt.result(), tape.pop());
    tape.pop(make(stmt.result(), scalars(PopOp(stmt).dims())));
  }

  const Function& source_;
  const NewFunctions& functions_;
  Liveness liveness_;
  Builder builder_;
  Memory memory_;
  Values scalars_;
  std::vector<Place> places_;
  std::unordered_map<const Value*, Place> destinations_;
  std::unordered_map<const Tensor*, Value*> data_;
  std::unordered_map<const Value*, Tape> tapes_;
  std::unordered_map<const Stmt*, std::vector<const Value*>> tapes_needed_by_;
};

}  // namespace

Program bufferise(const Program& program, Results results) {
  Program flat;
  NewFunctions functions;
  for (const auto& function : program.functions) functions[function.get()] = &flat.add(function->name);
  Bufferiser(program.entry(), functions).write_entry(flat, results);
  for (size_t k = 1; k < program.functions.size(); ++k)
    Bufferiser(*program.functions[k], functions).write_callee();
  return flat;
}

}  // namespace stanpede::passes
