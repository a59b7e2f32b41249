#include <algorithm>
#include <map>

#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "targets/gpu/passes/scatters.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

class Localiser : public Rewriter {
  void analyse(const Function& function) override {
    walk(*function.body, [&](const Stmt& stmt) {
      if (stmt.op != Op::AddTo || AddToOp(stmt).acc()->type.rank == 0) return;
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
    if (sums_.contains(&stmt)) return b.add_to(sums_[&stmt], {}, get(AddToOp(stmt).value()));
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

}  // namespace

Program localise_sums(const Program& program) { return Localiser().run(program); }

}  // namespace stanpede::targets::gpu
