#include "lower/overloads.hpp"

#include <algorithm>
#include <compare>

#include "syntax/ast.hpp"

namespace stanpede::lower {
namespace {

constexpr int kAnyCost = 100;  // more than all promotions together

// The least wins.
struct Cost {
  bool turns_complex = false;  // although no argument is
  int depth = 0;
  int conversions = 0;

  auto operator<=>(const Cost&) const = default;
};

bool is_complex(const Type& type) { return syntax::scalar_of(type.base) == Base::Complex; }

int passing_cost(const Type& argument, const Type& parameter) {
  if (parameter.base != Base::Any) return promotion_cost(argument, parameter);
  return argument.array_rank >= parameter.array_rank ? kAnyCost - parameter.array_rank : syntax::kNoPromotion;
}

// Broadcasting takes off arrays one by one, but a vector's or matrix's dims only all at once.
int broadcast_depth(const Type& argument, const Type& parameter) {
  if (parameter.base == Base::Any) return 0;
  if (parameter.is_scalar()) return rank_of(argument);
  return std::max(0, argument.array_rank - parameter.array_rank);
}

std::optional<Cost> match(const syntax::Function& function, const std::vector<Value>& args,
                          std::vector<int>& depths) {
  const bool is_variadic = !function.parameters.empty() && function.parameters.back().variadic;
  const size_t fixed = function.parameters.size() - is_variadic;
  if (is_variadic ? args.size() < fixed : args.size() != fixed) return std::nullopt;

  const bool has_complex =
      std::any_of(args.begin(), args.end(), [](const Value& arg) { return is_complex(arg.type); });
  Cost cost{.conversions = is_variadic ? static_cast<int>(args.size() - fixed) * kAnyCost + 1 : 0};
  depths.assign(args.size(), 0);
  for (size_t k = 0; k < fixed; ++k) {
    const Type& parameter = function.parameters[k].type;
    depths[k] = broadcast_depth(args[k].type, parameter);
    const int passing =
        passing_cost(depths[k] ? indexed_type(args[k].type, depths[k]) : args[k].type, parameter);
    if (passing == syntax::kNoPromotion) return std::nullopt;
    cost.turns_complex |= !has_complex && is_complex(parameter);
    cost.depth += depths[k];
    cost.conversions += passing;
  }
  return cost;
}

}  // namespace

std::optional<Overload> choose_overload(std::span<const syntax::Function> candidates,
                                        const std::vector<Value>& args) {
  std::optional<Overload> best;
  Cost least;
  std::vector<int> depths;
  for (const syntax::Function& candidate : candidates) {
    const std::optional<Cost> cost = match(candidate, args, depths);
    if (cost && (!best || *cost < least)) {
      best = {&candidate, depths};
      least = *cost;
    }
  }
  return best;
}

}  // namespace stanpede::lower
