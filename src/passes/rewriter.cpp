#include "passes/rewriter.hpp"

#include <algorithm>

#include "ir/views.hpp"
#include "passes/simplify/dead_code.hpp"
#include "support/errors.hpp"

namespace stanpede::passes {

using namespace ir;

Program Rewriter::run(const Program& program) {
  Program result;
  for (const auto& function : program.functions) callees[function.get()] = &result.add(function->name);
  for (const auto& function : program.functions) {
    begin_function(*function, *callees[function.get()]);
    analyse(*function);
    builder_->finish(rewrite_body(*function));
  }
  remove_dead_code(result);
  return result;
}

std::optional<Program> Rewriter::try_run(const Program& program) {
  Program result = run(program);
  return changed ? std::optional(std::move(result)) : std::nullopt;
}

void Rewriter::begin_function(const Function& source, Function& target) {
  own_builder_ = std::make_unique<Builder>(target);
  builder_ = own_builder_.get();
  values_.assign(source.value_count(), nullptr);
  for (const Value* parameter : source.body->args) {
    Values shape;
    for (const Value* size : parameter->shape) shape.push_back(size != nullptr ? get(size) : nullptr);
    bind(parameter, builder_->parameter(parameter->type, shape));
  }
}

void Rewriter::begin_block(const Block& source, Builder& builder) {
  builder_ = &builder;
  // The block may be another function's.
  int count = builder.function().value_count();
  const auto make_room = [&](const Values& values) {
    for (const Value* value : values) count = std::max(count, value->id + 1);
  };
  const auto make_room_in = [&](const Block& block) {
    make_room(block.args);
    make_room(block.yields);
  };
  make_room_in(source);
  walk(source, [&](const Stmt& stmt) {
    make_room(stmt.operands);
    make_room(stmt.results);
    for (const Block* block : stmt.blocks) make_room_in(*block);
  });
  values_.assign(count, nullptr);
  const auto keep_outer = [&](const Values& values) {
    for (Value* value : values) {
      if (!value->is_constant() && value->block->depth < source.depth) bind(value, value);
    }
  };
  keep_outer(source.yields);
  walk(source, [&](const Stmt& stmt) {
    keep_outer(stmt.operands);
    for (const Block* block : stmt.blocks) keep_outer(block->yields);
  });
}

Value* Rewriter::get(const Value* old) const {
  if (old->is_constant()) return builder_->function().constant(old->type.scalar, old->number);
  ensure(values_[old->id] != nullptr, "a pass used a value that it had not rebuilt");
  return values_[old->id];
}

Values Rewriter::get(std::span<Value* const> old) const {
  Values values;
  values.reserve(old.size());
  for (const Value* value : old) values.push_back(get(value));
  return values;
}

void Rewriter::bind(const Values& old, const Values& values) {
  for (size_t k = 0; k < values.size(); ++k) bind(old[k], values[k]);
}

void Rewriter::rewrite_statements(const Block& block) {
  for (const Stmt* stmt : block.stmts) {
    if (stmt->line != 0) builder_->line = stmt->line;
    rewrite(*stmt);
  }
}

Values Rewriter::rewrite_block(const Block& block, const Values& args) {
  bind(block.args, args);
  rewrite_statements(block);
  return get(block.yields);
}

Values Rewriter::rewrite_if(const Stmt& stmt, const std::function<Values(const Block&)>& side) {
  const IfOp old(stmt);
  return builder_->branch(
      get(old.condition()), [&] { return side(old.then_block()); }, [&] { return side(old.else_block()); });
}

void Rewriter::copy(const Stmt& stmt) { bind(stmt.results, build(stmt, get(stmt.operands))); }

Values Rewriter::build(const Stmt& stmt, const Values& operands) {
  Builder& b = *builder_;
  if (is_scalar_op(stmt.op)) return {b.apply(stmt.op, operands)};
  const auto body = [&](const Values& args) { return rewrite_block(stmt.body(), args); };
  const auto result_types = [&] {
    std::vector<Type> types;
    for (const Value* result : stmt.results) types.push_back(result->type);
    return types;
  };
  switch (stmt.op) {
    case Op::Data: return {b.data(stmt.data)};
    case Op::Map:
      return b.map(MapOp(stmt, operands).trip_count(), [&](Value* i) { return body({i}); }, stmt.mapping);
    case Op::Loop: {
      const LoopOp loop(stmt, operands);
      return b.loop(loop.trip_count(), loop.starts(),
                    [&](Value* i, const Values& carries) { return body(concat({i}, carries)); });
    }
    case Op::While: {
      const WhileOp loop(stmt, operands);
      return b.repeat(loop.first_condition(), loop.starts(), body);
    }
    case Op::If: return rewrite_if(stmt, [&](const Block& block) { return rewrite_block(block); });
    case Op::Call:
      return b.call(*callees.try_emplace(stmt.callee, stmt.callee).first->second, operands, result_types());
    case Op::Check: {
      const CheckOp check(stmt, operands);
      b.check(check.condition(), stmt.site, check.shown());
      return {};
    }
    case Op::AddTo: {
      const AddToOp addition(stmt, operands);
      b.add_to(addition.acc(), addition.indexes(), addition.value(), stmt.reduction);
      return {};
    }
    case Op::Routine: {
      Values results = b.routine(*stmt.routine, operands);
      if (stmt.is_approximate) results[0]->def->is_approximate = true;
      return results;
    }
    case Op::Fill: {
      const FillOp fill(stmt, operands);
      return {b.fill(fill.value(), fill.dims())};
    }
    case Op::Pack: return {b.pack(operands)};
    case Op::Dim: return {b.dim(DimOp(stmt, operands).array(), DimOp(stmt).axis())};
    case Op::Index: {
      const IndexOp read(stmt, operands);
      return {b.index(read.array(), read.indexes())};
    }
    case Op::Update: {
      const UpdateOp write(stmt, operands);
      return {b.update(write.array(), write.indexes(), write.value())};
    }
    case Op::NewAcc: return {b.new_acc(NewAccOp(stmt, operands).start())};
    case Op::Freeze: return {b.freeze(FreezeOp(stmt, operands).acc())};
    case Op::CustomDerivative: {
      const CustomDerivativeOp custom(stmt, operands);
      return {b.custom_derivative(custom.value(), custom.pairs())};
    }
    case Op::Pop: {
      Value* popped = b.emit(Op::Pop, operands, result_types())->result();
      popped->range = stmt.result()->range;
      return {popped};
    }
    default: return b.emit(stmt.op, operands, result_types(), stmt)->results;
  }
}

}  // namespace stanpede::passes
