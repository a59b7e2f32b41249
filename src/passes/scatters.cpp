#include "passes/scatters.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/analysis.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

class Localiser : public Rewriter {
  void analyse(const Function& function) override {
    walk(*function.body, [&](const Stmt& stmt) {
      if (stmt.op != Op::AddTo || stmt.operands[0]->type.rank == 0) return;
      if (const Stmt* loop = outermost_repeater(stmt)) repeated_in_[loop].push_back(&stmt);
    });
  }

  // The outermost loop throughout which the accumulator and the element stay the same.
  static const Stmt* outermost_repeater(const Stmt& add) {
    const Values place = slice(add.operands, 0, 1);
    const Stmt* found = nullptr;
    for (const Stmt* loop = enclosing_loop(add.parent); loop != nullptr;
         loop = enclosing_loop(loop->parent)) {
      if (std::ranges::any_of(place, [&](const Value* value) { return defined_in(*loop, value); })) break;
      found = loop;
    }
    return found;
  }

  void rewrite(const Stmt& stmt) override {
    Builder& b = builder();
    if (sums_.contains(&stmt)) return b.add_to(sums_[&stmt], {}, get(stmt.operands.back()));
    std::vector<std::pair<Values, Value*>> sums;
    for (const Stmt* add : repeated_in_[&stmt]) {
      const Values place = get(slice(add->operands, 0, 1));
      auto sum = std::ranges::find(sums, place, &std::pair<Values, Value*>::first);
      if (sum == sums.end()) sum = sums.emplace(sum, place, b.new_acc(b.zero(place[0]->type.scalar)));
      sums_[add] = sum->second;
    }
    copy(stmt);
    for (const auto& [place, sum] : sums) add_if_inside(place[0], slice(place, 1), b.freeze(sum));
  }

  // The loop's guards do not hold out here, and it may not have run at all.
  void add_if_inside(Value* acc, const Values& indexes, Value* sum) {
    Builder& b = builder();
    Value* inside = b.boolean(true);
    for (size_t k = 0; k < indexes.size(); ++k) {
      inside = b.both(inside, b.both(b.le(b.integer(0), indexes[k]), b.lt(indexes[k], b.dim(acc, k))));
    }
    const auto add = [&] {
      b.add_to(acc, indexes, sum);
      return Values{};
    };
    b.branch(inside, add, [] { return Values{}; });
  }

  std::unordered_map<const Stmt*, std::vector<const Stmt*>> repeated_in_;
  std::unordered_map<const Stmt*, Value*> sums_;
};

// An index as  step * i + fixed + rest,  where `fixed` is the same in all of a map's iterations.
struct Linear {
  int64_t step = 0;
  std::map<int, int64_t> fixed;  // factors, by the values' ids
  int64_t constant = 0;
  Range rest{0, 0};
  int64_t grain = 0;  // divides `rest`

  void add(const Stmt& map, const Value* value, int64_t factor) {
    const Values none;
    const Values& operands = value->def != nullptr ? value->def->operands : none;
    if (value->is_constant()) {
      constant += factor * *value->as_int();
    } else if (value == map.body().args[0]) {
      step += factor;
    } else if (value->is(Op::Add) || value->is(Op::Sub)) {
      add(map, operands[0], factor);
      add(map, operands[1], value->is(Op::Add) ? factor : -factor);
    } else if (const int side = constant_factor(value, factor); side >= 0) {
      add(map, operands[1 - side], factor * *operands[side]->as_int());
    } else if (!defined_in(map, value)) {
      fixed[value->id] += factor;
    } else {
      rest.low += factor * (factor > 0 ? value->range.low : value->range.high);
      rest.high += factor * (factor > 0 ? value->range.high : value->range.low);
      grain = std::gcd(grain, factor);
    }
  }

  // Which operand of a product is a constant that leaves the factor small; -1 if none is.
  static int constant_factor(const Value* value, int64_t factor) {
    constexpr int64_t kLargestFactor = 1 << 26;
    for (int side = 0; value->is(Op::Mul) && side < 2; ++side) {
      const Value* operand = value->def->operands[side];
      if (operand->is_constant() && std::abs(factor * *operand->as_int()) <= kLargestFactor) return side;
    }
    return -1;
  }
};

// The iteration is either the major part of the index, as in i * K + k, or the minor one, as in k * N + i.
bool separates_iterations(const Stmt& map, const Scatter& scatter, int axis) {
  std::vector<Linear> forms(scatter.adds.size());
  for (size_t k = 0; k < forms.size(); ++k) forms[k].add(map, scatter.adds[k]->operands[1 + axis], 1);
  const Linear& first = forms.front();
  Range reach{INT64_MAX, INT64_MIN};
  int64_t grain = 0;
  for (const Linear& form : forms) {
    if (form.step == 0 || form.step != first.step || form.fixed != first.fixed) return false;
    reach = {std::min(reach.low, form.constant + form.rest.low),
             std::max(reach.high, form.constant + form.rest.high)};
    grain = std::gcd(std::gcd(grain, form.grain), form.constant - first.constant);
  }
  const int64_t step = std::abs(first.step);
  return reach.high - reach.low < step || grain / step >= map.operands[0]->range.high;
}

}  // namespace

Program localise_sums(const Program& program) { return Localiser().run(program); }

std::vector<Scatter> scatters_of(Stmt& map) {
  std::vector<Scatter> scatters;
  walk(map.body(), [&](Stmt& stmt) {
    if (stmt.op != Op::AddTo || defined_in(map, stmt.operands[0])) return;
    auto scatter = std::ranges::find(scatters, stmt.operands[0], &Scatter::acc);
    if (scatter == scatters.end()) scatter = scatters.insert(scatter, {stmt.operands[0]});
    scatter->adds.push_back(&stmt);
  });
  return scatters;
}

bool has_one_owner(const Stmt& map, const Scatter& scatter) {
  for (int axis = 0; axis < scatter.acc->type.rank; ++axis) {
    if (separates_iterations(map, scatter, axis)) return true;
  }
  return false;
}

}  // namespace stanpede::passes
