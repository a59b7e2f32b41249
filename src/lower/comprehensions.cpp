// Maps: the library's comprehensions, and the broadcasting of a function over containers.
#include <algorithm>
#include <utility>

#include "lower/containers.hpp"
#include "lower/expander.hpp"
#include "lower/labels.hpp"
#include "lower/overloads.hpp"

namespace stanpede::lower {
namespace {

bool is_summed(std::string_view name) {
  constexpr std::string_view kEndings[] = {"_lpdf", "_lupdf", "_lpmf", "_lupmf", "_lcdf", "_lccdf"};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// The argument that gives the result its shape: the deepest, and of those a vector or matrix before an array.
size_t leading_argument(const std::vector<Value>& args, const std::vector<int>& depths) {
  const auto weight = [&](size_t k) { return std::pair(depths[k], -args[k].type.array_rank); };
  size_t leader = 0;
  for (size_t k = 1; k < args.size(); ++k) {
    if (weight(k) > weight(leader)) leader = k;
  }
  return leader;
}

// The elements of an empty array have no sizes to disagree on.
void guard_sizes(Emitter& emitter, const Value& argument, int depth, const ir::Values& dims) {
  ir::Value* is_empty = emitter.boolean(false);
  for (int k = 0; k < depth; ++k) {
    ir::Value* size = argument.dims()[k];
    emitter.guard(emitter.either(is_empty, emitter.eq(size, dims[k])), "the arguments have sizes ", dims[k],
                  " and ", size, ", but these must match");
    is_empty = emitter.either(is_empty, emitter.eq(size, emitter.integer(0)));
  }
}

}  // namespace

// The body of a Map that is not yet closed.
struct Expander::Iteration {
  ir::Block* block;
  Value element;
  ir::Value* target_term;
};

Expander::Iteration Expander::open_iteration(ir::Value* n, const Body& element) {
  ir::Value* outer_target = target();
  frame().set_scalar(kTarget, emitter_.real(0));
  ir::Block* block = emitter_.open_map(n);
  Iteration iteration{block, materialize(emitter_, element(block->args.front())), target()};
  // A Map reads the shape of an array from the array itself, where a branch or a call may have hidden it.
  for (Leaf& leaf : iteration.element.leaves) {
    if (leaf.store(emitter_)->shape == leaf.dims()) continue;
    leaf = Leaf(leaf.with_dims(emitter_, leaf.dims()).store(emitter_), leaf.dims());
  }
  emitter_.leave();
  frame().set_scalar(kTarget, outer_target);
  return iteration;
}

ir::Values Expander::close_iteration(ir::Value* n, const Iteration& iteration, const ir::Values& yields) {
  if (iteration.target_term->is(0)) return emitter_.close_map(n, iteration.block, yields);
  ir::Value* terms = emitter_.new_acc(emitter_.real(0));
  emitter_.reenter(iteration.block);
  emitter_.add_to(terms, {}, iteration.target_term);
  emitter_.leave();
  ir::Values results = emitter_.close_map(n, iteration.block, yields);
  add_to_target(scalar_value(emitter_.freeze(terms)));
  return results;
}

Value Expander::tabulate(ir::Value* n, const Body& element) {
  Iteration iteration = open_iteration(n, element);
  const auto has_outer_dims = [&](const Leaf& leaf) {
    return std::ranges::all_of(leaf.dims(), [&](ir::Value* dim) { return emitter_.in_scope(dim); });
  };
  if (!std::ranges::all_of(iteration.element.leaves, has_outer_dims)) {
    const Value model = first_shape(n, element, iteration.element);
    iteration =
        open_iteration(n, [&](ir::Value* i) { return conform(emitter_, element(i), model, "each element"); });
  }

  const ir::Values results = close_iteration(n, iteration, store(emitter_, iteration.element));
  Value array = std::move(iteration.element);
  if (array.type.base != Base::Void) ++array.type.array_rank;
  for (size_t k = 0; k < results.size(); ++k) {
    ir::Values dims = array.leaves[k].dims();
    dims.insert(dims.begin(), n);
    array.leaves[k] = Leaf(results[k], std::move(dims));
  }
  return array;
}

// Where the elements' shape is computed among them, the first element is computed once more to find it.
Value Expander::first_shape(ir::Value* n, const Body& element, const Value& example) {
  ir::Value* outer_target = target();
  Value first = frame().choose(
      emitter_.lt(emitter_.integer(0), n), [&] { return element(emitter_.integer(0)); },
      [&] { return frame().placeholder_for(example); });
  frame().set_scalar(kTarget, outer_target);
  return first;
}

Value Expander::sum(ir::Value* n, const Body& term) {
  const Iteration iteration = open_iteration(n, [&](ir::Value* i) {
    const Value terms = term(i);
    Value total = scalar_value(sum_of(emitter_, terms));
    total.is_parameter = terms.is_parameter;
    return total;
  });
  Value total = iteration.element;
  ir::Value* accumulator = emitter_.new_acc(emitter_.zero(total.leaves.front().scalar()));
  emitter_.reenter(iteration.block);
  emitter_.add_to(accumulator, {}, scalar_of(emitter_, total));
  emitter_.leave();
  close_iteration(n, iteration, {});
  total.leaves.front() = Leaf(emitter_.freeze(accumulator));
  return total;
}

// The size of the vectors that `element` gives: one int if they share it, and else an array.
Value Expander::sizes(ir::Value* n, const Body& element) {
  const bool was_muted = std::exchange(emitter_.is_muted, true);
  const Body size = [&](ir::Value* i) { return scalar_value(element(i).dims().front()); };
  const Iteration trial = open_iteration(n, size);
  Value result = emitter_.in_scope(scalar_of(emitter_, trial.element)) ? trial.element : tabulate(n, size);
  emitter_.is_muted = was_muted;
  return result;
}

Value Expander::comprehension(const syntax::Expr& expr, Value (Expander::*collect)(ir::Value*, const Body&)) {
  ir::Value* first = integer(expr.operands[1]);
  return (this->*collect)(emitter_.span(first, integer(expr.operands[2])), [&](ir::Value* i) {
    const Frame::Scope scope(frame());
    frame().declare(expr.name, scalar_value(emitter_.add(i, first)));
    return evaluate(expr.operands.front());
  });
}

Value Expander::broadcast(std::string_view name, const Overload& overload, std::vector<Value> args) {
  const size_t leader = leading_argument(args, overload.depths);
  const ir::Values dims(args[leader].dims().begin(), args[leader].dims().begin() + overload.depths[leader]);
  for (size_t k = 0; k < args.size(); ++k) guard_sizes(emitter_, args[k], overload.depths[k], dims);

  ir::Values indexes;
  const std::function<Value()> apply = [&] {
    if (indexes.size() < dims.size()) {
      const Body next = [&](ir::Value* i) {
        indexes.push_back(i);
        Value result = apply();
        indexes.pop_back();
        return result;
      };
      return is_summed(name) ? sum(dims[indexes.size()], next) : tabulate(dims[indexes.size()], next);
    }
    std::vector<Value> elements;
    for (size_t k = 0; k < args.size(); ++k) {
      const ir::Values at(indexes.begin(), indexes.begin() + overload.depths[k]);
      elements.push_back(as_element(element(emitter_, args[k], at), args[k], at));
    }
    return invoke(*overload.function, Author::Library, name, std::move(elements));
  };

  Value results = apply();
  if (name.ends_with("_cdf"))
    return {{Base::Real}, {Leaf(product_of(emitter_, results))}, results.is_parameter};
  const bool fills_vector = overload.depths[leader] > args[leader].type.array_rank && !name.ends_with("_rng");
  return fills_vector ? contained_like(emitter_, std::move(results), args[leader].type) : results;
}

}  // namespace stanpede::lower
