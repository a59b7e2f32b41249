#include "passes/data/partial_evaluation.hpp"

#include "analysis/binding_times.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "passes/simplify/dead_code.hpp"
#include "support/errors.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// Calls `at_kept` right after each kept value is made.
class PartialEvaluator : public Rewriter {
 protected:
  explicit PartialEvaluator(const BindingTimes& binding_times) : binding_times(binding_times) {
    for (const Value* value : binding_times.kept()) slots_.emplace(value, slots_.size());
  }

  virtual void at_kept(const Value* old, size_t slot, const Values& key) = 0;

  void rewrite_statements(const Block& block) override {
    visit_kept(block.args);
    for (const Stmt* stmt : block.stmts) {
      if (stmt->line != 0) builder().line = stmt->line;
      rewrite(*stmt);
      visit_kept(stmt->results);
    }
  }

  const BindingTimes& binding_times;

 private:
  void visit_kept(const Values& values) {
    for (const Value* old : values) {
      auto slot = slots_.find(old);
      if (slot == slots_.end()) continue;
      Values key;
      for (const Stmt* loop : binding_times.keys(old)) key.push_back(get(CountedOp(*loop).index()));
      at_kept(old, slot->second, key);
    }
  }

  std::unordered_map<const Value*, size_t> slots_;
};

// The program that gives each kept value, or its table.
class SetUp : public PartialEvaluator {
 public:
  explicit SetUp(const BindingTimes& binding_times) : PartialEvaluator(binding_times) {}

  Program build(const Function& source) {
    Program program;
    begin_function(source, program.add("set_up"));
    program.entry().body->args.clear();
    Builder& b = builder();
    for (const Value* old : binding_times.kept())
      results_.push_back(old->block == source.body ? nullptr : new_table(old));
    rewrite_statements(*source.body);
    for (Value*& result : results_) {
      if (result->type.kind == Kind::Acc) result = b.freeze(result);
    }
    b.finish(results_);
    remove_dead_code(program);
    return program;
  }

 private:
  Value* new_table(const Value* old) {
    Builder& b = builder();
    Values dims;
    for (const Stmt* loop : binding_times.keys(old))
      dims.push_back(b.integer(static_cast<int>(CountedOp(*loop).trip_count()->range.high)));
    // Adding to a negative zero keeps every real as it is.
    return b.new_acc(b.fill(old->type.is_real_scalar() ? b.real(-0.0) : b.integer(0), dims));
  }

  void at_kept(const Value* old, size_t slot, const Values& key) override {
    Builder& b = builder();
    if (results_[slot] == nullptr) {
      results_[slot] = get(old);
    } else {
      b.add_to(results_[slot], key,
               old->type == kBool ? b.select(get(old), b.integer(1), b.integer(0)) : get(old));
    }
  }

  Values fixed(const Values& values, const Values& by) const {
    Values some;
    for (size_t k = 0; k < values.size(); ++k) {
      if (binding_times.is_fixed(by[k])) some.push_back(values[k]);
    }
    return some;
  }

  void rewrite(const Stmt& stmt) override {
    if (stmt.blocks.empty()) {
      if (!binding_times.is_fixed(stmt)) return;
      return stmt.op == Op::Check ? builder().check(get(CheckOp(stmt).condition()), stmt.site) : copy(stmt);
    }
    if (binding_times.has_fixed_control(stmt))
      return bind(fixed(stmt.results, stmt.results), fixed_part(stmt));
    // All that is fixed in these blocks is arithmetic on outer values.
    for (const Block* block : stmt.blocks) rewrite_statements(*block);
  }

  Values fixed_part(const Stmt& stmt) {
    Builder& b = builder();
    const Values& results = stmt.results;
    const auto run = [&](const Block& block, const Values& yields) {
      rewrite_statements(block);
      return get(fixed(yields, results));
    };
    if (stmt.op == Op::If) return rewrite_if(stmt, [&](const Block& side) { return run(side, side.yields); });
    if (const auto map = as<MapOp>(stmt)) {
      return b.map(get(map->trip_count()), [&](Value* i) {
        bind(map->index(), i);
        return run(map->body(), map->body().yields);
      });
    }
    const CarryingOp old(stmt);
    const Values starts = get(fixed(old.starts(), results));
    const auto iterate = [&](const Values& carries) {
      bind(fixed(old.carries(), results), carries);
      return run(old.body(), old.nexts());
    };
    if (const auto loop = as<LoopOp>(stmt)) {
      return b.loop(get(loop->trip_count()), starts, [&](Value* i, const Values& carries) {
        bind(loop->index(), i);
        return iterate(carries);
      });
    }
    return b.repeat(get(WhileOp(stmt).first_condition()), starts, [&](const Values& carries) {
      const Values nexts = iterate(carries);
      return concat({get(WhileOp(stmt).next_condition())}, nexts);
    });
  }

  Values results_;
};

// The program again, with look-ups for the kept values. What made them is then dead.
class Residual : public PartialEvaluator {
 public:
  Residual(const BindingTimes& binding_times, const Function& entry, std::vector<TensorPtr> tables)
      : PartialEvaluator(binding_times), entry_(entry), tables_(std::move(tables)) {
    for (size_t slot = 0; slot < tables_.size(); ++slot) {
      if (auto exit = binding_times.summed_into(binding_times.kept()[slot]))
        sums_[exit->acc].emplace_back(slot, exit->factor);
    }
  }

 private:
  void analyse(const Function& function) override { in_entry_ = &function == &entry_; }

  void at_kept(const Value* old, size_t slot, const Values& key) override {
    Builder& b = builder();
    Value* value = b.data(tables_[slot]);
    if (binding_times.summed_into(old)) value = b.real(0);
    if (!key.empty()) value = b.index(value, key);
    bind(old, old->type == kBool && value->type != kBool ? b.eq(value, b.integer(1)) : value);
  }

  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Check && in_entry_ && binding_times.is_fixed(stmt)) return;
    copy(stmt);
    if (stmt.op != Op::NewAcc) return;
    Builder& b = builder();
    for (const auto& [slot, factor] : sums_[stmt.result()]) {
      b.add_to(get(stmt.result()), {}, b.mul(b.data(tables_[slot]), b.real(factor)));
    }
  }

  const Function& entry_;
  std::vector<TensorPtr> tables_;
  std::unordered_map<const Value*, std::vector<std::pair<size_t, double>>>
      sums_;  // by acc: slots and factors
  bool in_entry_ = false;
};

}  // namespace

std::optional<Program> partially_evaluate(const Program& program, const Evaluator& evaluate) {
  const BindingTimes binding_times(program.entry());
  if (binding_times.kept().empty() && !binding_times.has_fixed_checks()) return std::nullopt;
  std::vector<TensorPtr> tables;
  try {
    tables = evaluate(SetUp(binding_times).build(program.entry()));
  } catch (const InputError&) {
    return std::nullopt;
  }
  return Residual(binding_times, program.entry(), std::move(tables)).run(program);
}

}  // namespace stanpede::passes
