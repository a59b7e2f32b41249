#include "targets/gpu/passes/scatters.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/queries.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;

namespace {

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

}  // namespace stanpede::targets::gpu
