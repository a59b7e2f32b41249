// The intrinsics with which the library gives custom derivatives, and takes derivatives. See
// docs/derivatives.md.
#include <algorithm>
#include <array>
#include <utility>

#include "ir/views.hpp"
#include "library/library.hpp"
#include "lower/containers.hpp"
#include "lower/expander.hpp"
#include "lower/inputs.hpp"
#include "passes/ad/local_gradient.hpp"
#include "passes/ad/monotone.hpp"
#include "passes/ad/pace.hpp"
#include "passes/ad/partials.hpp"
#include "passes/ad/switches.hpp"
#include "passes/ad/turning_points.hpp"

namespace stanpede::lower {
namespace {

Value detached(Emitter& emitter, Value value) {
  for (Leaf& leaf : value.leaves) {
    if (!ir::is_real(leaf.scalar())) continue;
    const auto element = [&emitter, leaf](const ir::Values& at) {
      return emitter.detach(leaf.at(emitter, at));
    };
    leaf = leaf.is_view() ? Leaf::view(leaf.scalar(), leaf.dims(), element)
                          : Leaf(emitter.detach(leaf.store(emitter)), leaf.dims());
  }
  return value;
}

bool is_zero(const ir::Value* value) {
  return value->is(ir::Op::Fill) ? ir::FillOp(*value->def).value()->is(0) : value->is(0);
}

// Null for each leaf that does not change.
ir::Values tangents_in(Emitter& emitter, const Value& change) {
  ir::Values tangents = store(emitter, change);
  for (ir::Value*& tangent : tangents) {
    if (!tangent->is_real() || is_zero(tangent)) tangent = nullptr;
  }
  return tangents;
}

template <typename Element>
std::vector<Element> without_first(std::vector<Element> all, size_t count) {
  all.erase(all.begin(), all.begin() + static_cast<ptrdiff_t>(count));
  return all;
}

}  // namespace

// A call's code, in a block that no statement owns. It yields the result's leaves, and then their dims.
struct Expander::Recording {
  ir::Block* block;
  ir::Values args;  // what the block's arguments stand for
  Value result;
};

std::optional<Value> Expander::derivative_intrinsic(std::string_view name, const syntax::Expr& call) {
  if (name == "order") return scalar_value(emitter_.integer(unit_.order));
  if (name == "partials") return partials(call.operands);
  if (name == "detach") return detached(emitter_, at_order(0, [&] { return evaluate(call.operands.at(0)); }));
  if (name == "jvp" || name == "gradient" || name == "switches" || name == "turning_points" ||
      name == "pace") {
    std::vector<Value> args = evaluate_all(call.operands);
    const int others = emitter_.function().value_count() - recorded_values_;
    // turning_points__(f, x, args...)
    const auto turning_points = [&] {
      Recording recording;
      at_order(1, [&] { return (recording = record(args.at(0), without_first(args, 1), 1)).result; });
      const passes::TurningPoints found =
          passes::find_turning_points(unit_.forward_mode, *recording.block, emitter_, recording.args.at(0));
      return tuple_of({scalar_value(found.signs), scalar_value(found.steepness)});
    };
    // pace__(f, x, dx, args...)
    const auto pace = [&] {
      const Value change = conform(emitter_, args.at(2), args[1], "the tangent");
      args.erase(args.begin() + 2);
      Recording recording;
      at_order(1, [&] { return (recording = record(args[0], without_first(args, 1), 1)).result; });
      return scalar_value(passes::find_pace(unit_.forward_mode, *recording.block, emitter_, recording.args,
                                            tangents_in(emitter_, change)));
    };
    Value result = name == "turning_points" ? turning_points()
                   : name == "pace"         ? pace()
                   : name == "jvp"          ? jvp(std::move(args))
                   : name == "gradient"     ? gradient(std::move(args))
                                            : switches(std::move(args));
    recorded_values_ = emitter_.function().value_count() - others;
    return result;
  }
  if (name == "inputs") return inputs_among(emitter_, evaluate_all(call.operands));
  if (name == "substituted") return substituted(evaluate_all(call.operands));
  if (name == "checkpointed") return checkpointed(evaluate_all(call.operands));
  return std::nullopt;
}

Value Expander::at_order(int order, const std::function<Value()>& expand) {
  const int outer = std::exchange(unit_.order, order);
  Value result = expand();
  unit_.order = outer;
  return result;
}

// A partial will be differentiated once less than its function. So it may call that function, and at order 0
// it is not expanded at all.
Value Expander::partials(std::span<const syntax::Expr> operands) {
  if (operands.size() % 2 == 0) emitter_.fault("partials__ needs a derivative for each variable");
  std::vector<Value> all{evaluate(operands[0])};
  ir::Values pairs;
  for (size_t k = 1; k < operands.size(); k += 2) {
    pairs.push_back(real_of(emitter_, all.emplace_back(evaluate(operands[k]))));
    if (unit_.order == 0 || pairs.back()->is_constant()) {
      pairs.push_back(emitter_.real(passes::kMissingDerivative));
    } else {
      all.push_back(at_order(unit_.order - 1, [&] { return evaluate(operands[k + 1]); }));
      pairs.push_back(real_of(emitter_, all.back()));
    }
  }
  Value result = scalar_value(emitter_.custom_derivative(real_of(emitter_, all[0]), pairs));
  result.is_parameter = any_parameter(all);
  return result;
}

// The leaves of the first so many arguments become the block's arguments. Prints and checks are left out.
Expander::Recording Expander::record(const Value& function, std::vector<Value> args, size_t inputs) {
  if (function.type.base != Base::Function) emitter_.fault("the first argument must be a function");
  Recording recording;
  for (const Value& input : std::span(args).first(inputs))
    std::ranges::copy(store(emitter_, input), std::back_inserter(recording.args));
  recording.block = emitter_.open_while(recording.args);
  auto next = recording.block->args.begin();
  for (Value& input : std::span(args).first(inputs)) {
    input.is_parameter = true;
    for (Leaf& leaf : input.leaves) leaf = Leaf(*next++, leaf.dims());
  }
  const bool was_muted = std::exchange(emitter_.is_muted, true);
  ir::Value* failures = std::exchange(emitter_.failures, nullptr);
  recording.result = call(function.text, function.function, std::move(args));
  emitter_.failures = failures;
  emitter_.is_muted = was_muted;
  ir::Values& yields = recording.block->yields = store(emitter_, recording.result);
  for (const Leaf& leaf : recording.result.leaves) std::ranges::copy(leaf.dims(), std::back_inserter(yields));
  emitter_.leave();
  return recording;
}

// jvp__(f, x, dx, args...)
Value Expander::jvp(std::vector<Value> args) {
  const Value function = args.at(0), change = conform(emitter_, args.at(2), args[1], "the tangent");
  args.erase(args.begin() + 2);
  Recording recording;
  at_order(unit_.order + 1, [&] { return (recording = record(function, without_first(args, 1), 1)).result; });
  const ir::Values tangents = tangents_in(emitter_, change);
  const ir::Values yields =
      unit_.forward_mode.tangents_of(*recording.block, emitter_, recording.args, tangents);
  Value result = std::move(recording.result);
  auto dims = yields.begin() + std::ssize(result.leaves);
  for (size_t k = 0; k < result.leaves.size(); ++k) {
    result.leaves[k] = Leaf(yields[k], {dims, dims + yields[k]->type.rank});
    dims += yields[k]->type.rank;
  }
  return result;
}

// gradient__(f, x, args...)
Value Expander::gradient(std::vector<Value> args) {
  if (unit_.order > 0) emitter_.fault("gradient__ has no derivative, and must lie within detach__");
  Recording recording;
  at_order(1, [&] { return (recording = record(args.at(0), without_first(args, 1), 1)).result; });
  ir::Value* found = passes::gradient_of(*recording.block, emitter_, recording.args.at(0), unit_.forward_mode,
                                         unit_.constants.evaluate);
  return {{Base::Vector}, {Leaf(found, args[1].dims())}};
}

// switches__(kind, f, t, y, args...)
Value Expander::switches(std::vector<Value> args) {
  constexpr std::array<std::string_view, 3> kKinds = {"time", "jumps",
                                                      "jumps and kinks"};  // as in SwitchKind
  const auto kind = static_cast<size_t>(std::ranges::find(kKinds, args.at(0).text) - kKinds.begin());
  if (kind == kKinds.size()) emitter_.fault("switches__ has no such kind of switch");
  // The integrator divides one derivative of the distance by another, which is detached. Both must count the
  // same comparisons, and a solver within the function has more of those at a higher order.
  int outermost = 0;
  int least = unit_.order;
  for (const Activation* outer = active_; outer->function != nullptr; outer = outer->caller)
    least = std::min(least, outermost = outer->order);
  const bool is_detached = least < outermost;
  const int order = is_detached && unit_.order > 1 ? std::max(unit_.order, outermost + 1) : unit_.order;
  Recording recording;
  at_order(order, [&] { return (recording = record(args.at(1), without_first(args, 2), 2)).result; });
  const bool is_monotone = passes::compares_monotone_values(emitter_.function(), *recording.block);
  const passes::Switches found = unit_.switch_finder.find(*recording.block, emitter_, recording.args,
                                                          static_cast<passes::SwitchKind>(kind), order);
  Value distance = scalar_value(found.distance);
  distance.is_parameter = true;
  return tuple_of({scalar_value(found.outcomes), distance, scalar_value(found.abrupt_outcomes),
                   scalar_value(emitter_.integer(is_monotone ? 1 : 0))});
}

// substituted__(f, x, inputs, args...)
Value Expander::substituted(std::vector<Value> args) {
  const Value function = args.at(0), inputs = args.at(2);
  std::vector<Value> given = with_inputs(emitter_, inputs, without_first(args, 3));
  given.insert(given.begin(), args[1]);
  return call(function.text, function.function, std::move(given));
}

// checkpointed__(f, args...). Reverse mode runs a called function again, and so saves only its arguments.
Value Expander::checkpointed(std::vector<Value> args) {
  const auto overloads = library::overloads(args.at(0).text);
  if (overloads.size() != 1)
    emitter_.fault("checkpointed__ needs a function of the library's, with no overloads");
  args.erase(args.begin());
  Value result = emit_call(overloads.front(), Author::Library, {.has_parameters = true}, args);
  result.is_parameter = true;
  return result;
}

}  // namespace stanpede::lower
