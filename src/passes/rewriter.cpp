#include "passes/rewriter.hpp"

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
  values_.assign(builder.function().value_count(), nullptr);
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
    case Op::Map: return b.map(operands[0], [&](Value* i) { return body({i}); }, stmt.mapping);
    case Op::Loop:
      return b.loop(operands[0], slice(operands, 1),
                    [&](Value* i, const Values& carries) { return body(concat({i}, carries)); });
    case Op::While: return b.repeat(operands[0], slice(operands, 1), body);
    case Op::If:
      return b.branch(operands[0], [&] { return body({}); }, [&] { return rewrite_block(*stmt.blocks[1]); });
    case Op::Call:
      return b.call(*callees.try_emplace(stmt.callee, stmt.callee).first->second, operands, result_types());
    case Op::Check: b.check(operands[0], stmt.site, slice(operands, 1)); return {};
    case Op::AddTo: b.add_to(operands[0], slice(operands, 1, 1), operands.back(), stmt.reduction); return {};
    case Op::Routine: return b.routine(*stmt.routine, operands);
    case Op::Fill: return {b.fill(operands[0], slice(operands, 1))};
    case Op::Pack: return {b.pack(operands)};
    case Op::Dim: return {b.dim(operands[0], *operands[1]->as_int())};
    case Op::Index: return {b.index(operands[0], slice(operands, 1))};
    case Op::Update: return {b.update(operands[0], slice(operands, 1, 1), operands.back())};
    case Op::NewAcc: return {b.new_acc(operands[0])};
    case Op::Freeze: return {b.freeze(operands[0])};
    case Op::CustomDerivative: return {b.custom_derivative(operands[0], slice(operands, 1))};
    case Op::Pop: {
      Value* popped = b.emit(Op::Pop, operands, result_types())->result();
      popped->range = stmt.result()->range;
      return {popped};
    }
    default: return b.emit(stmt.op, operands, result_types(), stmt)->results;
  }
}

}  // namespace stanpede::passes
