// The builder's maps, loops and branches.
#include <algorithm>
#include <map>

#include "ir/scalar_ops.hpp"
#include "ir/scopes.hpp"
#include "ir/views.hpp"
#include "support/errors.hpp"

namespace stanpede::ir {
namespace {

std::vector<Type> types_of(const Values& values) {
  std::vector<Type> types(values.size());
  std::ranges::transform(values, types.begin(), &Value::type);
  return types;
}

Values prefixed(Value* first, Values rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

// Whether to run the block even when it is not chosen. Sums are safe to differentiate with a cotangent of 0.
bool is_trivial(const Block& block, bool speculates) {
  constexpr size_t kMostStatements = 6;
  return block.stmts.size() <= kMostStatements && std::ranges::all_of(block.stmts, [&](const Stmt* stmt) {
           if (!is_scalar_op(stmt->op)) return false;
           if (!stmt->result()->type.is_real_scalar()) return true;
           if (stmt->op == Op::Mul || stmt->op == Op::Abs) return speculates;
           return stmt->op != Op::Div && !is_math_op(stmt->op);
         });
}

void move_statements(Block& from, Block& to) {
  for (Stmt* stmt : from.stmts) {
    stmt->parent = &to;
    stmt->result()->block = &to;
    to.stmts.push_back(stmt);
  }
  from.stmts.clear();
}

template <typename Leaf>
Values nest(Builder& builder, const Values& dims, Values& indexes, const Leaf& leaf) {
  if (indexes.size() == dims.size()) return leaf(indexes);
  return builder.map(dims[indexes.size()], [&](Value* i) {
    indexes.push_back(i);
    return nest(builder, dims, indexes, leaf);
  });
}

}  // namespace

Block* Builder::open_block(const Values& like) {
  Block* block = function_.new_block();
  for (Value* model : like) {
    Value* arg = function_.new_value(model->type);
    arg->block = block;
    arg->position = static_cast<int>(block->args.size());
    arg->shape = model->shape;
    if (model->type.is_array()) scopes_->shaped_like[arg] = model;
    block->args.push_back(arg);
  }
  scopes_->open(block);
  return block;
}

Block* Builder::open_map(Value* n) { return open_loop(n, {}); }

Block* Builder::open_loop(Value* n, const Values& starts) {
  ensure(n->type == kInt, "a trip count is an integer");
  Block* body = open_block(prefixed(n, starts));
  body->args[0]->range = {0, std::max<int64_t>(n->range.high - 1, 0)};
  scopes_->trip_counts[body->args[0]] = n;
  scopes_->current->is_loop = true;
  scopes_->current->surely_runs = n->range.low > 0;
  return body;
}

Block* Builder::open_while(const Values& starts) {
  Block* body = open_block(starts);
  scopes_->current->is_loop = true;
  return body;
}

Block* Builder::open_branch(Value* condition, Side side) {
  Block* block = open_block({});
  Scopes::learn(*scopes_->current, condition, side == Side::Then);
  return block;
}

void Builder::leave() {
  ensure(scopes_->current->parent != nullptr, "no block is open");
  scopes_->current = scopes_->current->parent;
}

void Builder::reenter(Block* block) {
  Scope& scope = scopes_->of(block);
  ensure(scope.parent == scopes_->current && block->owner == nullptr,
         "only an unfinished child block can be reentered");
  scopes_->current = &scope;
}

Stmt* Builder::close(Op op, Values operands, const std::vector<Block*>& blocks,
                     const std::vector<Type>& results) {
  Stmt* stmt = emit(op, std::move(operands), results);
  stmt->blocks = blocks;
  for (Block* block : blocks) block->owner = stmt;
  return stmt;
}

// Recomputes, outside a map, a size that its body computed. The body's guards do not hold here.
Value* Builder::lifted(Value* size) {
  if (in_scope(size)) return size;
  ensure(size->def != nullptr && (is_scalar_op(size->def->op) || size->is(Op::Index)),
         "the shape of a map's element depends on the iteration");
  Values operands = size->def->operands;
  for (Value*& operand : operands) operand = lifted(operand);
  if (!size->is(Op::Index)) return apply(size->def->op, operands);
  const IndexOp read(*size->def, operands);
  Value* array = read.array();
  const Values indexes = read.indexes();
  Value* inside = boolean(true);
  for (int k = 0; k < array->type.rank; ++k) {
    inside = both(inside, both(le(integer(0), indexes[k]), lt(indexes[k], dim(array, k))));
  }
  return branch(
      inside, [&] { return Values{index(array, indexes)}; },
      [&] { return Values{zero(size->type.scalar)}; })[0];
}

Value* Builder::stack_without_map(Value* n, Block* body, Value* yield) {
  if (yield->type.is_scalar() && in_scope(yield)) return fill(yield, {n});
  const auto is_outer = [&](const Value* value) { return in_scope(value); };
  if (const auto row = defined_by<FillOp>(yield); row && std::ranges::all_of(yield->def->operands, is_outer))
    return fill(row->value(), prefixed(n, row->dims()));
  const auto read = defined_by<IndexOp>(yield);
  const bool copies = read && read->indexes().size() == 1 && read->indexes()[0] == body->args[0];
  return copies && in_scope(read->array()) && read->array()->shape[0] == n ? read->array() : nullptr;
}

Values Builder::close_map(Value* n, Block* body, Values yields, Mapping mapping) {
  if (current() == body) leave();
  Values results(yields.size());
  Values operands{n};
  std::vector<Type> types;
  for (size_t k = 0; k < yields.size(); ++k) {
    results[k] = stack_without_map(n, body, yields[k]);
    if (results[k] != nullptr) continue;
    reenter(body);
    const Values inner = dims(yields[k]);
    leave();
    for (Value* size : inner)
      operands.push_back(in_scope(size) ? size : apply(Op::Max, {lifted(size), integer(0)}));
    body->yields.push_back(yields[k]);
    types.push_back(array_of(yields[k]->type.scalar, inner.size() + 1));
  }
  if (types.empty() && body->stmts.empty()) return results;
  Stmt* stmt = close(Op::Map, std::move(operands), {body}, types);
  stmt->mapping = mapping;
  auto size = MapOp(*stmt).inner_dims().begin();
  auto slot = results.begin();
  for (Value* result : stmt->results) {
    result->shape = prefixed(n, Values(size, size + result->type.rank - 1));
    result->range = body->yields[result->position]->range;
    size += result->type.rank - 1;
    slot = std::find(slot, results.end(), nullptr);
    *slot = result;
  }
  return results;
}

Values Builder::close_carrying(Op op, Value* first, const Values& starts, Block* body, Values yields) {
  if (current() == body) leave();
  body->yields = std::move(yields);
  Values results = close(op, prefixed(first, starts), {body}, types_of(starts))->results;
  const size_t skipped = body->yields.size() - starts.size();
  for (size_t k = 0; k < starts.size(); ++k) {
    results[k]->shape = starts[k]->shape;
    results[k]->range = join(starts[k]->range, body->yields[k + skipped]->range);
    if (starts[k]->type.is_array()) scopes_->shaped_like[results[k]] = starts[k];
  }
  return results;
}

Values Builder::close_loop(Value* n, const Values& starts, Block* body, Values yields) {
  ensure(yields.size() == starts.size(), "a loop yields each carry");
  return close_carrying(Op::Loop, n, starts, body, std::move(yields));
}

Values Builder::close_while(Value* go, const Values& starts, Block* body, Values yields) {
  ensure(yields.size() == starts.size() + 1, "a while yields its condition and each carry");
  return close_carrying(Op::While, go, starts, body, std::move(yields));
}

Values Builder::close_if(Value* condition, Block* then, Values then_yields, Block* otherwise,
                         Values otherwise_yields) {
  if (current() == then || current() == otherwise) leave();
  ensure(types_of(then_yields) == types_of(otherwise_yields), "an if's blocks yield the same types");
  if (is_trivial(*then, speculates) && is_trivial(*otherwise, speculates)) {
    move_statements(*then, *current());
    move_statements(*otherwise, *current());
  }
  Values results(then_yields.size());
  // Equal pairs of scalars share a result, so that what is computed from them is shared too.
  std::map<std::pair<const Value*, const Value*>, size_t> shared;
  std::vector<size_t> positions(results.size());
  for (size_t k = 0; k < results.size(); ++k) {
    Value* a = then_yields[k];
    Value* b = otherwise_yields[k];
    if (a == b) {
      results[k] = a;
    } else if (a->type.is_scalar() && in_scope(a) && in_scope(b)) {
      results[k] = select(condition, a, b);
    } else {
      const size_t next = then->yields.size();
      positions[k] = a->type.is_scalar() ? shared.try_emplace({a, b}, next).first->second : next;
      if (positions[k] < next) continue;
      then->yields.push_back(a);
      otherwise->yields.push_back(b);
    }
  }
  if (then->stmts.empty() && otherwise->stmts.empty() && then->yields.empty()) return results;
  const Values& made = close(Op::If, {condition}, {then, otherwise}, types_of(then->yields))->results;
  for (Value* result : made) {
    const Value* a = then->yields[result->position];
    const Value* b = otherwise->yields[result->position];
    result->range = join(a->range, b->range);
    for (size_t k = 0; k < result->shape.size(); ++k) {
      if (a->shape[k] == b->shape[k]) result->shape[k] = a->shape[k];
    }
  }
  for (size_t k = 0; k < results.size(); ++k) {
    if (results[k] == nullptr) results[k] = made[positions[k]];
  }
  return results;
}

Values Builder::map(Value* n, const std::function<Values(Value*)>& body, Mapping mapping) {
  const int own_line = line;
  Block* block = open_map(n);
  Values yields = body(block->args[0]);
  line = own_line;
  return close_map(n, block, std::move(yields), mapping);
}

Values Builder::loop(Value* n, const Values& starts,
                     const std::function<Values(Value*, const Values&)>& body) {
  const int own_line = line;
  Block* block = open_loop(n, starts);
  Values yields = body(block->args[0], Values(block->args.begin() + 1, block->args.end()));
  line = own_line;
  return close_loop(n, starts, block, std::move(yields));
}

Values Builder::repeat(Value* go, const Values& starts, const std::function<Values(const Values&)>& body) {
  const int own_line = line;
  Block* block = open_while(starts);
  Values yields = body(block->args);
  line = own_line;
  return close_while(go, starts, block, std::move(yields));
}

Values Builder::branch(Value* condition, const std::function<Values()>& then,
                       const std::function<Values()>& otherwise) {
  if (auto known = truth(condition)) return *known ? then() : otherwise();
  const int own_line = line;
  Block* first = open_branch(condition, Side::Then);
  Values first_yields = then();
  leave();
  Block* second = open_branch(condition, Side::Else);
  Values second_yields = otherwise();
  line = own_line;
  return close_if(condition, first, std::move(first_yields), second, std::move(second_yields));
}

Value* Builder::tabulate(const Values& dims, const std::function<Value*(const Values&)>& element) {
  Values indexes;
  return nest(*this, dims, indexes, [&](const Values& at) { return Values{element(at)}; })[0];
}

void Builder::for_each(const Values& dims, const std::function<void(const Values&)>& visit) {
  Values indexes;
  nest(*this, dims, indexes, [&](const Values& at) {
    visit(at);
    return Values{};
  });
}

Value* Builder::sum(Scalar scalar, const Values& dims, const std::function<Value*(const Values&)>& term) {
  if (dims.empty()) return term({});
  Value* acc = new_acc(zero(scalar));
  for_each(dims, [&](const Values& at) { add_to(acc, {}, term(at)); });
  return freeze(acc);
}

}  // namespace stanpede::ir
