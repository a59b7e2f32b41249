// The builder's statements without blocks. Scalar algebra is in identities.cpp, and control flow in
// blocks.cpp.
#include "ir/builder.hpp"

#include <algorithm>
#include <cmath>

#include "ir/bounds.hpp"
#include "ir/differences.hpp"
#include "ir/runtime.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/scopes.hpp"
#include "ir/views.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {
namespace {

// A vector this short is kept as its scalars for as long as possible.
constexpr int kShortVector = 4;

Values joined(Value* first, const Values& middle, Value* last = nullptr) {
  Values all{first};
  all.insert(all.end(), middle.begin(), middle.end());
  if (last != nullptr) all.push_back(last);
  return all;
}

// The elements of a short vector, if they are at hand.
Values unpacked(const Value* array) {
  if (array->is(Op::Pack))
    return array->def->operands.size() <= kShortVector ? array->def->operands : Values{};
  const auto fill = defined_by<FillOp>(array);
  if (!fill || array->type.rank != 1) return {};
  const int length = fill->dims()[0]->as_int().value_or(0);
  return Values(length <= kShortVector ? std::max(length, 0) : 0, fill->value());
}

std::optional<size_t> constant_offset(const std::vector<int>& dims, std::span<Value* const> indexes) {
  size_t offset = 0;
  for (size_t k = 0; k < dims.size(); ++k) {
    const int index = indexes[k]->as_int().value_or(-1);
    if (index < 0 || index >= dims[k]) return std::nullopt;
    offset = (offset * dims[k]) + index;
  }
  return offset;
}

bool surely_differ(const Value* a, const Value* b) {
  return a->range.high < b->range.low || b->range.high < a->range.low;
}

// The elements of a vector, if its latest updates, at constant indexes, have written them all.
Values overwritten(const Value* array) {
  constexpr int kLongest = 32;
  const int length =
      array->type.rank == 1 && array->shape[0] != nullptr ? array->shape[0]->as_int().value_or(0) : 0;
  Values elements(length <= kLongest ? length : 0);
  for (int writes = 0; writes < length && array->is(Op::Update); ++writes) {
    const UpdateOp update(*array->def);
    const auto offset = constant_offset({static_cast<int>(elements.size())}, update.indexes());
    if (!offset) break;
    if (elements[*offset] == nullptr) elements[*offset] = update.value();
    array = update.array();
  }
  return std::ranges::count(elements, nullptr) == 0 ? elements : Values{};
}

// The sides of a branch may give arrays of different sizes, and yet both have a bound.
Range range_of_dim(const Value* array, int k, int depth = 0) {
  constexpr int kDeepest = 6;
  constexpr Range kAny{0, INT32_MAX};
  if (array->shape[k] != nullptr) return {0, std::max<int64_t>(array->shape[k]->range.high, 0)};
  if (!array->is(Op::If) || depth == kDeepest) return kAny;
  const auto side = [&](const Block& block) {
    return range_of_dim(block.yields[array->position], k, depth + 1);
  };
  return join(side(IfOp(*array->def).then_block()), side(IfOp(*array->def).else_block()));
}

// Then even adding a zero changes it.
bool starts_at_negative_zero(const Value* acc) {
  const auto opening = defined_by<NewAccOp>(acc);
  const auto fill = opening ? defined_by<FillOp>(opening->start()) : std::nullopt;
  return fill && fill->value()->is(0) && std::signbit(fill->value()->number);
}

}  // namespace

Builder::Builder(Function& function)
    : function_(function), scopes_(std::make_unique<Scopes>(function.body)) {}

Builder::~Builder() = default;

Value* Builder::parameter(Type type, Values shape) {
  Value* value = function_.new_value(type);
  value->block = function_.body;
  value->position = static_cast<int>(function_.body->args.size());
  if (!shape.empty()) value->shape = std::move(shape);
  function_.body->args.push_back(value);
  return value;
}

void Builder::finish(Values results) { function_.body->yields = std::move(results); }

Block* Builder::current() const { return scopes_->current->block; }

std::optional<bool> Builder::truth(const Value* condition) const { return scopes_->fact(condition); }

bool Builder::in_scope(const Value* value) const {
  if (value->is_constant()) return true;
  const Scope* scope = scopes_->current;
  while (scope != nullptr && scope->block != value->block) scope = scope->parent;
  return scope != nullptr;
}

Stmt* Builder::emit(Op op, Values operands, const std::vector<Type>& results, const Attributes& attributes) {
  Stmt* stmt = append(function_, *current(), op, std::move(operands), results, line);
  static_cast<Attributes&>(*stmt) = attributes;
  if (stmt->line == 0) stmt->line = line;
  if (op == Op::Pop) stmt->result()->shape = PopOp(*stmt).dims();
  if (op == Op::Fill) stmt->result()->shape = FillOp(*stmt).dims();
  if (op == Op::Convert) {
    stmt->result()->shape = stmt->operands[0]->shape;
    scopes_->shaped_like[stmt->result()] = stmt->operands[0];
  }
  if (op == Op::Print || op == Op::SelectStream || (op == Op::Check && stmt->site->kind == Site::Kind::Guard))
    scopes_->current->guarded = true;
  return stmt;
}

Value* Builder::shared(Op op, const Values& operands, Type type) {
  if (Value* found = scopes_->find(op, operands)) return found;
  const bool converts = op == Op::ToReal || op == Op::ToF32 || op == Op::ToF64;
  Mobility mobility = type.is_real() && !converts ? Mobility::Float : Mobility::Free;
  if (op == Op::Index) {
    const Value* array = operands[0];
    bool in_bounds = true;
    for (size_t k = 0; k < array->shape.size(); ++k) {
      const Range index = operands[k + 1]->range;
      // A range that rests on a loop's running, or on an array's having elements, proves nothing outside
      // them.
      in_bounds &= operands[k + 1]->is_constant() && array->shape[k] != nullptr && index.low >= 0 &&
                   index.high < array->shape[k]->range.low;
    }
    mobility = in_bounds ? Mobility::Free : Mobility::Read;
    // Reading a local array earlier could stretch the life of a value that is updated in place.
    if (in_bounds && array->def != nullptr && !array->is(Op::Data)) mobility = Mobility::Float;
  }
  if (mobility == Mobility::Float && speculates) mobility = Mobility::Speculative;
  Scope& home = scopes_->home(operands, mobility);
  Value* result = append(function_, *home.block, op, operands, {type}, line)->result();
  if (type.scalar == Scalar::I32) {
    if (op == Op::Dim)
      result->range = range_of_dim(operands[0], *operands[1]->as_int());
    else if (const std::optional<Range> exact = range_of_difference(op, operands))
      result->range = *exact;
    else if (const std::optional<Range> narrow = range_of_clamped_sum(op, operands))
      result->range = *narrow;
    else
      result->range = is_scalar_op(op) ? result_range(op, operands) : operands[0]->range;
  }
  home.computed.insert(result);
  return result;
}

Value* Builder::convert(Value* real, Scalar to) {
  if (real->type.scalar == to) return real;
  if (real->type.is_scalar()) return apply(to == Scalar::F32 ? Op::ToF32 : Op::ToF64, {real});
  return emit(Op::Convert, {real}, {array_of(to, real->type.rank)})->result();
}

Value* Builder::data(TensorPtr tensor) {
  if (tensor->dims.empty() && !is_real(tensor->scalar))
    return function_.constant(tensor->scalar, tensor->at(0));
  auto& [kept, value] = scopes_->data[tensor.get()];
  if (value != nullptr) return value;
  kept = tensor;
  const bool is_scalar = tensor->dims.empty();
  if (is_scalar)
    tensor = std::make_shared<Tensor>(Tensor{tensor->scalar, {1}, tensor->reals, {}, tensor->floats});
  Stmt* stmt =
      append(function_, *function_.body, Op::Data, {}, {array_of(tensor->scalar, tensor->dims.size())}, line);
  Value* array = stmt->result();
  std::ranges::transform(tensor->dims, array->shape.begin(), [&](int size) { return integer(size); });
  if (!tensor->ints.empty()) {
    const auto [low, high] = std::ranges::minmax(tensor->ints);
    array->range = {low, high};
  }
  stmt->data = std::move(tensor);
  value = is_scalar ? index(array, {integer(0)}) : array;
  return value;
}

Value* Builder::fill(Value* value, const Values& dims) {
  if (dims.empty()) return value;
  Value* array = emit(Op::Fill, joined(value, dims), {array_of(value->type.scalar, dims.size())})->result();
  array->range = value->range;
  return array;
}

Value* Builder::pack(Values scalars) {
  ensure(!scalars.empty(), "pack needs an element");
  Value* array = emit(Op::Pack, scalars, {array_of(scalars[0]->type.scalar, 1)})->result();
  array->shape = {integer(static_cast<int>(scalars.size()))};
  array->range = scalars[0]->range;
  for (const Value* scalar : scalars) array->range = join(array->range, scalar->range);
  return array;
}

Value* Builder::dim(Value* array, int k) {
  while (array->shape.at(k) == nullptr) {
    auto like = scopes_->shaped_like.find(array);
    if (like == scopes_->shaped_like.end()) return shared(Op::Dim, {array, integer(k)}, kInt);
    array = like->second;
  }
  return array->shape[k];
}

Values Builder::dims(Value* array) {
  Values sizes;
  for (int k = 0; k < array->type.rank; ++k) sizes.push_back(dim(array, k));
  return sizes;
}

Value* Builder::known_element(Value* array, const Values& indexes) {
  while (const auto update = defined_by<UpdateOp>(array)) {
    if (std::ranges::equal(indexes, update->indexes())) return update->value();
    if (std::ranges::equal(indexes, update->indexes(), std::not_fn(surely_differ))) return nullptr;
    array = update->array();
  }
  if (const auto fill = defined_by<FillOp>(array)) return fill->value();
  if (array->is(Op::Data) && !array->is_real()) {
    const Tensor& tensor = *array->def->data;
    if (auto offset = constant_offset(tensor.dims, indexes))
      return function_.constant(tensor.scalar, tensor.at(*offset));
  }
  if (!array->is(Op::Pack)) return nullptr;
  const Values& elements = array->def->operands;
  const int length = static_cast<int>(elements.size());
  if (auto offset = constant_offset({length}, indexes)) return elements[*offset];
  if (length > kShortVector) return nullptr;
  Value* chosen = elements.back();
  for (int k = length - 2; k >= 0; --k) chosen = select(eq(indexes[0], integer(k)), elements[k], chosen);
  return chosen;
}

Value* Builder::index(Value* array, const Values& indexes) {
  ensure(array->type.rank == indexes.size(), "index takes one index for each dim");
  if (indexes.empty()) return array;
  if (Value* element = known_element(array, indexes)) return element;
  return shared(Op::Index, joined(array, indexes), {array->type.scalar});
}

Value* Builder::update(Value* array, const Values& indexes, Value* value) {
  ensure(array->type.rank == indexes.size(), "update takes one index for each dim");
  if (indexes.empty()) return value;
  if (Values elements = unpacked(array); !elements.empty()) {
    for (size_t k = 0; k < elements.size(); ++k) {
      elements[k] = select(eq(indexes[0], integer(static_cast<int>(k))), value, elements[k]);
    }
    return pack(elements);
  }
  Value* result = emit(Op::Update, joined(array, indexes, value), {array->type})->result();
  result->shape = array->shape;
  result->range = join(array->range, value->range);
  scopes_->shaped_like[result] = array;
  const Values elements = overwritten(result);
  return elements.empty() ? result : pack(elements);
}

Value* Builder::custom_derivative(Value* value, const Values& pairs) {
  if (!value->is_real()) return value;
  Values operands{value};
  for (size_t k = 0; k < pairs.size(); k += 2) {
    if (pairs[k]->is_constant() || pairs[k]->is(Op::ToReal)) continue;
    operands.insert(operands.end(), {pairs[k], pairs[k + 1]});
  }
  if (operands.size() == 1 && (value->is_constant() || value->is(Op::Data))) return value;
  Value* result = shared(Op::CustomDerivative, operands, value->type);
  result->shape = value->shape;
  if (value->type.is_array()) scopes_->shaped_like[result] = value;
  return result;
}

Value* Builder::new_acc(Value* start) {
  Value* acc = emit(Op::NewAcc, {start}, {{start->type.scalar, Kind::Acc, start->type.rank}})->result();
  acc->shape = start->shape;
  scopes_->shaped_like[acc] = start;
  return acc;
}

void Builder::add_to(Value* acc, const Values& indexes, Value* value, Reduction reduction) {
  ensure(acc->type.kind == Kind::Acc && acc->type.rank == indexes.size(),
         "add_to takes an acc and its indexes");
  if (!value->is(0) || starts_at_negative_zero(acc))
    emit(Op::AddTo, joined(acc, indexes, value))->reduction = reduction;
}

Value* Builder::freeze(Value* acc) {
  Value* total = emit(Op::Freeze, {acc}, {array_of(acc->type.scalar, acc->type.rank)})->result();
  total->shape = acc->shape;
  scopes_->shaped_like[total] = acc;
  return total;
}

void Builder::check(Value* condition, SitePtr site, const Values& shown) {
  const bool is_guard = site->kind == Site::Kind::Guard;
  if (truth(condition).value_or(false) || (!is_guard && scopes_->was_checked(condition))) return;
  Values operands = joined(condition, shown);
  Scope& home = scopes_->home(operands, Mobility::Read);
  append(function_, *home.block, Op::Check, std::move(operands), {}, line)->site = std::move(site);
  home.checked.insert(condition);
  if (is_guard) {
    home.guarded = true;
    Scopes::learn(home, condition, true);
  }
}

void Builder::print(SitePtr site, const Values& shown) {
  emit(Op::Print, shown, {}, {.site = std::move(site)});
}

Value* Builder::uniform() { return emit(Op::Uniform, {}, {kReal})->result(); }

void Builder::select_stream(Value* stream) { emit(Op::SelectStream, {stream}); }

Values Builder::call(Function& callee, Values args, const std::vector<Type>& results) {
  return emit(Op::Call, std::move(args), results, {.callee = &callee})->results;
}

Values Builder::routine(const Routine& routine, Values operands) {
  const std::vector<Routine::Result> shapes = routine.results(*this, operands);
  std::vector<Type> types;
  types.reserve(shapes.size());
  for (const Routine::Result& shape : shapes) types.push_back(array_of(shape.scalar, shape.dims.size()));
  Values results = emit(Op::Routine, std::move(operands), types, {.routine = &routine})->results;
  for (size_t k = 0; k < results.size(); ++k) results[k]->shape = shapes[k].dims;
  return results;
}

}  // namespace stanpede::ir
