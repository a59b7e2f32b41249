// A counted loop becomes a Loop, unless it can end early: then, like `while`, it becomes a While.
#include <algorithm>

#include "lower/containers.hpp"
#include "lower/expander.hpp"

namespace stanpede::lower {

using syntax::Stmt;

namespace {

Effects effects_of_body(const Stmt& loop) {
  Effects effects;
  effects.add(loop.body.front());
  effects.add(loop.operands.back());
  return effects;
}

ir::Values all_dims(const Value& value) {
  ir::Values dims;
  for (const Leaf& leaf : value.leaves) dims.insert(dims.end(), leaf.dims().begin(), leaf.dims().end());
  return dims;
}

}  // namespace

void Expander::run_for(const Stmt& stmt) {
  const Effects effects = effects_of_body(stmt);
  ir::Value* first = integer(stmt.operands[0]);
  const Body item = [&](ir::Value* i) { return scalar_value(emitter_.add(i, first)); };
  const syntax::Expr& last = stmt.operands[1];
  const auto count_up_to = [&](const std::function<ir::Value*()>& bound) {
    count_while(stmt, effects, item,
                [&](ir::Value* i) { return emitter_.le(emitter_.add(i, first), bound()); });
  };
  // Stan reads the upper bound anew before each iteration.
  if (!active_->is_library && effects.disturbs(last)) return count_up_to([&] { return integer(last); });
  ir::Value* bound = integer(last);
  // A loop that is meant to end early may have more iterations than an int can count.
  if ((effects.breaks || effects.returns) && bound->range.high - first->range.low >= INT32_MAX)
    return count_up_to([&] { return bound; });
  count_through(stmt, effects, emitter_.span(first, bound), item);
}

// As in Stan, a matrix is visited row by row, and the loop sees changes to a variable that it runs over.
void Expander::run_for_each(const Stmt& stmt) {
  const Effects effects = effects_of_body(stmt);
  const syntax::Expr& source = stmt.operands.front();
  const Value at_start = evaluate(source);
  const bool is_matrix = !at_start.type.is_array() && rank_of(at_start.type) == 2;
  const ir::Values dims(at_start.dims().begin(), at_start.dims().begin() + (is_matrix ? 2 : 1));
  count_through(stmt, effects, count_of(emitter_, dims), [&](ir::Value* i) {
    const Value container = source.kind == syntax::ExprKind::Variable ? evaluate(source) : at_start;
    const ir::Values indexes =
        is_matrix ? ir::Values{emitter_.div(i, dims[1]), emitter_.apply(ir::Op::Rem, {i, dims[1]})}
                  : ir::Values{i};
    const Value item = element(emitter_, container, indexes);
    return effects.disturbs(source) ? materialize(emitter_, item) : item;
  });
}

void Expander::run_while(const Stmt& stmt) {
  const auto body = [&] {
    const Frame::Scope scope(frame());
    run(stmt.body.front());
  };
  const Effects effects = effects_of_body(stmt);
  repeat(effects, carried_by(effects), [&] { return condition(stmt.operands.front()); }, body);
}

void Expander::iterate(const Stmt& stmt, Value item) {
  const Frame::Scope scope(frame());
  frame().declare(stmt.name, std::move(item));
  run(stmt.body.front());
}

void Expander::count_through(const Stmt& stmt, const Effects& effects, ir::Value* count, const Body& item) {
  if (count->is(0)) return;
  if (effects.breaks || effects.returns) {
    return count_while(stmt, effects, item, [&](ir::Value* i) { return emitter_.lt(i, count); });
  }
  frame().loop(count, carried_by(effects), [&](ir::Value* i) { iterate(stmt, item(i)); });
}

void Expander::count_while(const Stmt& stmt, const Effects& effects, const Body& item,
                           const std::function<ir::Value*(ir::Value*)>& has_item) {
  const Frame::Scope scope(frame());
  std::vector<size_t> carried = carried_by(effects);
  const size_t counter = carried.emplace_back(frame().declare({}, scalar_value(emitter_.integer(0))));
  const auto body = [&] {
    ir::Value* i = frame().scalar(counter);
    frame().set_scalar(counter, emitter_.plus(i, 1));
    iterate(stmt, item(i));
  };
  repeat(effects, std::move(carried), [&] { return has_item(frame().scalar(counter)); }, body);
}

void Expander::repeat(const Effects& effects, std::vector<size_t> carried,
                      const std::function<ir::Value*()>& condition, const Action& body) {
  ir::Value* go = condition();
  if (go->is(0)) return;
  const auto iteration = [&] {
    frame().set_flags(kReturned, emitter_.boolean(false));
    body();
    const auto stop = [&] { return scalar_value(emitter_.boolean(false)); };
    return scalar_of(
        emitter_, frame().choose(frame().scalar(kLeaving), stop, [&] { return scalar_value(condition()); }));
  };
  if (!effects.returns) return frame().repeat(go, carried, iteration);

  run_returning([&] {
    std::vector<size_t> with_result = carried;
    with_result.push_back(kReturned);
    if (frame()[kResult].value) with_result.push_back(kResult);
    frame().repeat(go, with_result, iteration);
    frame().set_flags(kReturned, frame().scalar(kReturned));
  });
}

std::vector<size_t> Expander::carried_by(const Effects& effects) const {
  std::vector<size_t> carried;
  if (effects.changes_target) carried.push_back(kTarget);
  for (const std::string_view name : effects.assigned) {
    const std::optional<size_t> slot = frame().find(name);
    if (slot && std::ranges::count(carried, *slot) == 0) carried.push_back(*slot);
  }
  return carried;
}

// A loop carries its function's result, whose type and shape must therefore be known before it starts.
void Expander::run_returning(const Action& loop) {
  const Type& declared = active_->function->result;
  if (active_->on_return || declared.base == Base::Void) return loop();

  std::vector<Value> results;
  active_->on_return = [&](Value result) { return results.emplace_back(std::move(result)); };
  frame().unset(kResult);
  if (declared.is_scalar()) {
    results.push_back(promote(emitter_, scalar_value(emitter_.integer(0)), declared));
  } else {
    frame().rehearse(loop);
  }

  if (!results.empty()) {
    const ir::Values dims = all_dims(results.front());
    const bool has_fixed_shape =
        std::ranges::all_of(results, [&](const Value& result) { return all_dims(result) == dims; }) &&
        std::ranges::all_of(dims, [&](ir::Value* dim) { return emitter_.in_scope(dim); });
    Type type = results.front().type;
    for (const Value& result : results) type = common_type(emitter_, type, result.type);
    Value start =
        has_fixed_shape ? frame().placeholder_for(results.front()) : measure_result(loop, results.front());
    frame().set(kResult, promote(emitter_, std::move(start), type));
  }
  active_->on_return = [](Value result) { return result; };
  loop();
  active_->on_return = nullptr;
}

// Runs the loop once more, only to find the shape of what it returns.
Value Expander::measure_result(const Action& loop, const Value& example) {
  const auto sizes_of = [&](const ir::Values& dims) {
    std::vector<Value> sizes;
    std::ranges::transform(dims, std::back_inserter(sizes), scalar_value);
    return tuple_of(sizes);
  };
  const Frame before = frame();
  frame().set(kResult, sizes_of(ir::Values(all_dims(example).size(), emitter_.integer(0))));
  active_->on_return = [&](const Value& result) { return sizes_of(all_dims(result)); };
  loop();
  const ir::Values sizes = store(emitter_, *frame()[kResult].value);
  frame().restore(before);

  Value measured = example;
  auto size = sizes.begin();
  for (Leaf& leaf : measured.leaves) {
    const ir::Values dims(size, size + leaf.dims().size());
    size += dims.size();
    leaf = Leaf(emitter_.fill(emitter_.zero(leaf.scalar()), dims), dims);
  }
  return measured;
}

}  // namespace stanpede::lower
