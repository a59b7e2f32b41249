#include "runtime/interpreter.hpp"

#include <algorithm>
#include <limits>

#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "platform/interrupt.hpp"
#include "platform/threads.hpp"
#include "runtime/recursion.hpp"
#include "support/errors.hpp"

namespace stanpede::runtime {

using namespace ir;

namespace {

struct Cell;

// An array, acc, buffer or tape. Integers and truths are the doubles that equal them.
struct Memory {
  std::vector<int> dims;
  std::vector<double> elements;
  std::vector<Cell> stack;
};

struct Cell {
  double number = 0;
  std::shared_ptr<Memory> memory;
};

using Cells = std::vector<Cell>;
using Span = std::span<Value* const>;

struct CheckFailed {};

size_t product(const std::vector<int>& dims) {
  size_t size = 1;
  for (const int dim : dims) {
    ensure(dim >= 0, "an array has a negative size");
    size *= dim;
  }
  return size;
}

Cell array(std::vector<int> dims, std::vector<double> elements) {
  return {0, std::make_shared<Memory>(Memory{std::move(dims), std::move(elements)})};
}

Cell filled(std::vector<int> dims, double number) {
  const size_t size = product(dims);
  return array(std::move(dims), std::vector<double>(size, number));
}

Cell copy_of(const Cell& cell) {
  return cell.memory ? array(cell.memory->dims, cell.memory->elements) : array({}, {cell.number});
}

std::span<const double> elements_of(const Cell& cell) {
  return cell.memory ? cell.memory->elements : std::span<const double>(&cell.number, 1);
}

std::vector<double> numbers_of(const Tensor& tensor) {
  if (tensor.scalar == Scalar::F32) return {tensor.floats.begin(), tensor.floats.end()};
  return is_real(tensor.scalar) ? tensor.reals : std::vector<double>(tensor.ints.begin(), tensor.ints.end());
}

Tensor to_tensor(Scalar scalar, std::vector<int> dims, std::span<const double> elements) {
  ensure(product(dims) <= elements.size(), "a buffer is shorter than its dims");
  elements = elements.first(product(dims));
  Tensor tensor{scalar, std::move(dims)};
  if (scalar == Scalar::F32) {
    tensor.floats.assign(elements.begin(), elements.end());
  } else if (is_real(scalar)) {
    tensor.reals.assign(elements.begin(), elements.end());
  } else {
    tensor.ints.assign(elements.begin(), elements.end());
  }
  return tensor;
}

Tensor to_tensor(Scalar scalar, const Cell& cell) {
  return to_tensor(scalar, cell.memory ? cell.memory->dims : std::vector<int>{}, elements_of(cell));
}

void run_routine(const Routine& routine, std::vector<Tensor>& tensors, size_t outputs) {
  std::vector<Operand> views;
  views.reserve(tensors.size());
  for (Tensor& tensor : tensors)
    views.push_back({const_cast<void*>(tensor.bytes()), tensor.dims, tensor.scalar});
  routine.run(std::span(views).first(views.size() - outputs), std::span(views).last(outputs));
}

// One call of one function.
class Frame {
 public:
  Frame(const Function& function, Runtime& runtime, const Deadline& deadline)
      : cells_(function.value_count()), runtime_(runtime), deadline_(deadline) {}

  Cells run(const Block& block, const Cells& args) {
    assign(block.args, args);
    for (const Stmt* stmt : block.stmts) execute(*stmt);
    return get(block.yields);
  }

 private:
  double number(const Value* value) const {
    return value->is_constant() ? value->number : cells_[value->id].number;
  }
  Cell get(const Value* value) const {
    return value->is_constant() ? Cell{value->number} : cells_[value->id];
  }
  Memory& memory(const Value* value) const { return *cells_[value->id].memory; }

  Cells get(Span values) const {
    Cells cells;
    for (const Value* value : values) cells.push_back(get(value));
    return cells;
  }

  template <typename Number>
  std::vector<Number> numbers(Span values) const {
    std::vector<Number> all;
    for (const Value* value : values) all.push_back(static_cast<Number>(number(value)));
    return all;
  }

  void assign(const Values& values, const Cells& cells) {
    for (size_t k = 0; k < values.size(); ++k) cells_[values[k]->id] = cells[k];
  }

  double& element(const AccessOp& access) const { return element(memory(access.container()), access); }

  // The same element of other memory.
  double& element(Memory& memory, const AccessOp& access) const {
    const bool flat = access.container()->type.kind == Kind::Buffer;
    const ValueRange indexes = access.indexes();
    size_t offset = 0;
    for (size_t k = 0; k < (flat ? 1 : memory.dims.size()); ++k) {
      const double index = number(indexes[k]);
      const size_t size = flat ? memory.elements.size() : memory.dims[k];
      ensure(index >= 0 && index < static_cast<double>(size),
             "an access is out of range, and no guard caught it");
      offset = (offset * size) + static_cast<size_t>(index);
    }
    return memory.elements[offset];
  }

  void execute(const Stmt& stmt) {
    const Values& operands = stmt.operands;
    if (is_scalar_op(stmt.op)) {
      std::array<double, 3> given{};
      for (size_t k = 0; k < operands.size(); ++k) given[k] = number(operands[k]);
      cells_[stmt.result()->id].number = compute(stmt.op, operands[0]->type.scalar, given);
      return;
    }
    switch (stmt.op) {
      case Op::Loop: return assign(stmt.results, loop(stmt));
      case Op::While: return assign(stmt.results, repeat(stmt));
      case Op::If: return assign(stmt.results, branch(IfOp(stmt)));
      case Op::Map: return assign(stmt.results, map(stmt));
      case Op::Call: return assign(stmt.results, call(stmt));
      case Op::Routine: return stmt.results.empty() ? routine_on_buffers(stmt) : routine_on_values(stmt);
      default: break;
    }
    if (stmt.results.empty()) return perform(stmt);
    cells_[stmt.result()->id] = produce(stmt);
  }

  void perform(const Stmt& stmt) {
    switch (stmt.op) {
      case Op::Check:
        if (number(CheckOp(stmt).condition()) != 0) return;
        runtime_.fail(stmt.site, numbers<double>(CheckOp(stmt).shown()));
        throw CheckFailed{};
      case Op::Print: return runtime_.print(*stmt.site, numbers<double>(stmt.operands));
      case Op::SelectStream:
        return runtime_.select_stream(static_cast<int>(number(SelectStreamOp(stmt).stream())));
      case Op::Push: return memory(PushOp(stmt).tape()).stack.push_back(get(PushOp(stmt).value()));
      case Op::Store: element(AccessOp(stmt)) = number(StoreOp(stmt).value()); return;
      case Op::AddTo: {
        const AccessOp addition(stmt);
        double& total = element(addition);
        total = compute(Op::Add, addition.container()->type.scalar, {total, number(addition.value())});
        return;
      }
      case Op::Export: {
        const ExportOp result(stmt);
        return runtime_.exported.push_back(std::make_shared<Tensor>(to_tensor(
            result.buffer()->type.scalar, numbers<int>(result.dims()), memory(result.buffer()).elements)));
      }
      default: throw InternalError("a statement lacks its result");
    }
  }

  Cell produce(const Stmt& stmt) {
    const Values& operands = stmt.operands;
    switch (stmt.op) {
      case Op::Data: return array(stmt.data->dims, numbers_of(*stmt.data));
      case Op::Uniform: return {runtime_.uniform()};
      case Op::NewTape: return array({}, {});
      case Op::Fill: return filled(numbers<int>(FillOp(stmt).dims()), number(FillOp(stmt).value()));
      case Op::Pack: return array({static_cast<int>(operands.size())}, numbers<double>(operands));
      case Op::Dim: return {static_cast<double>(memory(DimOp(stmt).array()).dims[DimOp(stmt).axis()])};
      case Op::Index:
      case Op::Load: return {element(AccessOp(stmt))};
      case Op::NewAcc: return copy_of(get(NewAccOp(stmt).start()));
      case Op::Convert: {
        Cell converted = copy_of(get(operands[0]));
        if (stmt.result()->is_float32()) {
          for (double& number : converted.memory->elements) number = static_cast<float>(number);
        }
        return converted;
      }
      case Op::Freeze: {
        const Value* acc = FreezeOp(stmt).acc();
        return acc->type.rank == 0 ? Cell{memory(acc).elements[0]} : get(acc);
      }
      case Op::CustomDerivative: return get(CustomDerivativeOp(stmt).value());
      case Op::Alloc:  // poisoned, so that a read before a write shows
        return filled(numbers<int>(operands),
                      stmt.result()->is_real() ? std::numeric_limits<double>::quiet_NaN() : INT32_MIN);
      case Op::Update: {
        Cell updated = copy_of(get(UpdateOp(stmt).array()));
        element(*updated.memory, AccessOp(stmt)) = number(UpdateOp(stmt).value());
        return updated;
      }
      case Op::Pop: {
        Cells& stack = memory(PopOp(stmt).tape()).stack;
        ensure(!stack.empty(), "a tape was popped while empty");
        Cell top = std::move(stack.back());
        stack.pop_back();
        return top;
      }
      default: throw InternalError("a statement has a result that its operation does not give");
    }
  }

  Cells branch(const IfOp& choice) {
    return run(number(choice.condition()) != 0 ? choice.then_block() : choice.else_block(), {});
  }

  Cells call(const Stmt& stmt) {
    if (stack_left() < kStackReserve) throw_too_deep(stmt.line);
    deadline_.check(stmt.line);
    return Frame(*stmt.callee, runtime_, deadline_).run(*stmt.callee->body, get(stmt.operands));
  }

  Cells iterate(const Stmt& loop, const Cells& args) {
    deadline_.check(loop.line);
    return run(loop.body(), args);
  }

  Cells loop(const Stmt& stmt) {
    const LoopOp loop(stmt);
    Cells carries = get(loop.starts());
    for (int i = 0; i < number(loop.trip_count()); ++i) {
      carries.insert(carries.begin(), Cell{static_cast<double>(i)});
      carries = iterate(stmt, carries);
    }
    return carries;
  }

  Cells repeat(const Stmt& stmt) {
    Cells state = get(stmt.operands);
    while (true) {
      const bool go = state[0].number != 0;
      state.erase(state.begin());
      if (!go) return state;
      state = iterate(stmt, state);
    }
  }

  Cells map(const Stmt& stmt) {
    const int trip_count = static_cast<int>(number(MapOp(stmt).trip_count()));
    const std::vector<int> sizes = numbers<int>(MapOp(stmt).inner_dims());
    Cells stacks;
    auto size = sizes.begin();
    for (const Value* result : stmt.results) {
      std::vector<int> dims{trip_count};
      for (int k = 1; k < result->type.rank; ++k) dims.push_back(*size++);
      stacks.push_back(array(std::move(dims), {}));
    }
    for (int i = 0; i < trip_count; ++i) {
      const Cells row = iterate(stmt, {Cell{static_cast<double>(i)}});
      for (size_t k = 0; k < row.size(); ++k) {
        Memory& stack = *stacks[k].memory;
        ensure(!row[k].memory || std::ranges::equal(row[k].memory->dims, std::span(stack.dims).subspan(1)),
               "a map's element has the wrong shape");
        std::ranges::copy(elements_of(row[k]), std::back_inserter(stack.elements));
      }
    }
    return stacks;
  }

  void routine_on_values(const Stmt& stmt) {
    std::vector<Tensor> tensors;
    for (const Value* operand : stmt.operands)
      tensors.push_back(to_tensor(operand->type.scalar, get(operand)));
    for (const Value* result : stmt.results) {
      tensors.push_back(to_tensor(result->type.scalar, filled(numbers<int>(result->shape), 0)));
    }
    run_routine(*stmt.routine, tensors, stmt.results.size());
    for (const Value* result : stmt.results) {
      const Tensor& tensor = tensors[stmt.operands.size() + result->position];
      cells_[result->id] = array(tensor.dims, numbers_of(tensor));
    }
  }

  void routine_on_buffers(const Stmt& stmt) {
    std::vector<Tensor> tensors;
    std::vector<Memory*> buffers;
    for (auto at = stmt.operands.begin(); at != stmt.operands.end();) {
      const auto next =
          std::find_if(at + 1, stmt.operands.end(), [](const Value* value) { return value->type != kInt; });
      buffers.push_back(&memory(*at));
      tensors.push_back(
          to_tensor((*at)->type.scalar, numbers<int>({at + 1, next}), buffers.back()->elements));
      at = next;
    }
    run_routine(*stmt.routine, tensors, stmt.outputs);
    for (size_t k = tensors.size() - stmt.outputs; k < tensors.size(); ++k) {
      std::ranges::copy(numbers_of(tensors[k]), buffers[k]->elements.begin());
    }
  }

  Cells cells_;
  Runtime& runtime_;
  Deadline deadline_;
};

bool is_buffer_form(const Program& program) {
  const Values& parameters = program.entry().body->args;
  return !parameters.empty() && parameters[0]->type.kind == Kind::Buffer;
}

Cells unpack(const Values& parameters, std::span<const double> input) {
  Cells cells;
  for (const Value* parameter : parameters) {
    std::vector<int> dims;
    for (const Value* size : parameter->shape) dims.push_back(static_cast<int>(size->number));
    const size_t size = product(dims);
    ensure(size <= input.size(), "the input is shorter than the parameters");
    cells.push_back(dims.empty() ? Cell{input[0]}
                                 : array(dims, {input.begin(), input.begin() + std::ptrdiff_t(size)}));
    input = input.subspan(size);
  }
  return cells;
}

Cells run_entry(const Program& program, std::span<const double> input, Runtime& runtime) {
  const Block& body = *program.entry().body;
  Frame frame(program.entry(), runtime, Deadline());
  try {
    if (!is_buffer_form(program)) return frame.run(body, unpack(body.args, input));
    const Cell out = filled({program.output_size}, std::numeric_limits<double>::quiet_NaN());
    frame.run(body, {array({}, {input.begin(), input.end()}), out});
    return {out};
  } catch (const CheckFailed&) {
    return {};
  }
}

}  // namespace

std::vector<double> interpret(const Program& program, std::span<const double> input, Runtime& runtime) {
  std::vector<double> packed;
  for (const Cell& cell : run_entry(program, input, runtime)) {
    std::ranges::copy(elements_of(cell), std::back_inserter(packed));
  }
  return packed;
}

std::vector<TensorPtr> interpret_results(const Program& program, std::span<const double> input,
                                         Runtime& runtime) {
  std::vector<TensorPtr> results;
  for (const Cell& cell : run_entry(program, input, runtime)) {
    const Scalar scalar = program.entry().body->yields[results.size()]->type.scalar;
    results.push_back(std::make_shared<Tensor>(to_tensor(scalar, cell)));
  }
  return results;
}

}  // namespace stanpede::runtime
