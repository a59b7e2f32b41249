#include "targets/cpu/passes/reuse.hpp"

#include <algorithm>
#include <map>

#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::targets::cpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

// A longer array would not stay in the cache.
constexpr int64_t kMostElements = 1 << 16;
constexpr int64_t kMostInALoop = 256;  // each lane may have its own

class Reuser : public Rewriter {
  using Number = int;  // equal for values that are equal at equal indexes of their maps
  using Known = std::map<Number, const Value*>;

  void analyse(const Function& function) override {
    next_number_ = function.value_count();
    expressions_.clear();
    find_repeats(*function.body, {});
  }

  void find_repeats(const Block& block, Known known) {
    const int64_t most = enclosing_loop(&block) == nullptr ? kMostElements : kMostInALoop;
    for (const Stmt* stmt : block.stmts) {
      for (const Block* nested : stmt->blocks) find_repeats(*nested, known);
      if (stmt->op == Op::Map && MapOp(*stmt).trip_count()->range.high <= most) number_elements(*stmt, known);
    }
  }

  Number number_of(Op op, std::vector<Number> operands) {
    return expressions_.try_emplace({op, std::move(operands)}, next_number_++).first->second;
  }

  void number_elements(const Stmt& map, Known& known) {
    std::unordered_map<const Value*, Number> numbers{
        {MapOp(map).index(), number_of(Op::Map, {MapOp(map).trip_count()->id})}};
    for (const Stmt* stmt : map.body().stmts) {
      if (!is_scalar_op(stmt->op) && stmt->op != Op::Index) continue;
      std::vector<Number> operands{numbers.at(MapOp(map).index())};
      for (const Value* operand : stmt->operands)
        operands.push_back(numbers.contains(operand) ? numbers.at(operand) : operand->id);
      const Number number = numbers[stmt->result()] = number_of(stmt->op, std::move(operands));
      if (!is_transcendental(stmt->op)) continue;
      const Value* first = known.try_emplace(number, stmt->result()).first->second;
      if (first->block == &map.body()) continue;
      originals_[stmt] = first;
      std::vector<const Value*>& stored = stored_by_[first->block->owner];
      if (std::ranges::count(stored, first) == 0) stored.push_back(first);
    }
  }

  void rewrite(const Stmt& stmt) override {
    Builder& b = builder();
    if (auto original = originals_.find(&stmt); original != originals_.end()) {
      changed = true;
      return bind(stmt.result(),
                  b.index(arrays_.at(original->second), {get(MapOp(*stmt.parent->owner).index())}));
    }
    auto stored = stored_by_.find(&stmt);
    if (stored == stored_by_.end()) return copy(stmt);
    const Values results = b.map(get(MapOp(stmt).trip_count()), [&](Value* i) {
      Values yields = rewrite_block(stmt.body(), {i});
      for (const Value* element : stored->second) yields.push_back(get(element));
      return yields;
    });
    bind(stmt.results, slice(results, 0, static_cast<int>(stored->second.size())));
    for (size_t k = 0; k < stored->second.size(); ++k)
      arrays_[stored->second[k]] = results[stmt.results.size() + k];
  }

  Number next_number_ = 0;
  std::map<std::pair<Op, std::vector<Number>>, Number> expressions_;
  std::unordered_map<const Stmt*, const Value*> originals_;
  std::unordered_map<const Stmt*, std::vector<const Value*>> stored_by_;
  std::unordered_map<const Value*, Value*> arrays_;
};

}  // namespace

std::optional<Program> reuse_elements(const Program& program) { return Reuser().try_run(program); }

}  // namespace stanpede::targets::cpu
