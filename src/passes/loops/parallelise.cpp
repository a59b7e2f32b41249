#include "passes/loops/parallelise.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "analysis/accesses.hpp"
#include "analysis/arrays.hpp"
#include "analysis/binding_times.hpp"
#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "analysis/final_reads.hpp"
#include "analysis/legality.hpp"
#include "analysis/linearity.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "passes/rows.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// A body must cost this much for a second loop to pay.
constexpr double kWorthSplitting = 16;

// Fewer writes than this are not worth a table.
constexpr double kManyWrites = 32;

enum class Round : uint8_t { Plain, Scattering, Last };
enum class Remedy : uint8_t { None, Sum, Scatter, Rows, WriteOnce, WriteLater };

struct Plan {
  Carry carry;
  Remedy remedy = Remedy::None;
  Accesses accesses;
  OwnRow row{};
  Value* acc = nullptr;
  Value* counts = nullptr;  // of the writes to each element
};

// Whether the array lives on from one iteration of an outer loop to the next, so that a copy of it would be
// new work.
bool is_carried(const Value* array) {
  if (array->def == nullptr) return array->block->owner != nullptr;
  const Stmt& def = *array->def;
  switch (def.op) {
    case Op::Update: return is_carried(UpdateOp(def).array());
    case Op::Freeze: return is_carried(FreezeOp(def).acc());
    case Op::NewAcc: return is_carried(NewAccOp(def).start());
    case Op::Loop:
    case Op::While: return is_carried(CarryingOp(def).starts()[array->position]);
    case Op::If: return enclosing_loop(def.parent) != nullptr;
    default: return false;
  }
}

bool is_worth_splitting(const Stmt& loop, const Accesses& accesses) {
  const auto writes = static_cast<double>(accesses.writes.size());
  return std::ranges::all_of(accesses.writes,
                             [&](const Stmt* write) { return write->parent == &loop.body(); }) &&
         cost_of(loop) >= likely_count(LoopOp(loop).trip_count()) * kWorthSplitting * writes;
}

// A copy of a carried array in each step of an outer loop must not outweigh what this loop writes to it.
bool writes_much_of_it(const Stmt& loop, const Carry& carry, const Accesses& accesses) {
  constexpr double kSmallArray = 256;
  constexpr double kCopiesForAWrite = 8;
  double writes = 0;
  for (const Stmt* write : accesses.writes) writes += frequency(write->parent, loop.parent);
  return likely_size(carry.start) <= std::max(kSmallArray, kCopiesForAWrite * writes);
}

// Whether each read sees what the array held before the loop, as one of an earlier step's row does.
bool reads_only_the_start(const Stmt& loop, const Carry& carry, const Accesses& accesses) {
  return std::ranges::all_of(accesses.reads, [&](const Stmt* read) {
    if (IndexOp(*read).array() == carry.arg && own_row(loop, {{read}, accesses.writes})) return true;
    return std::ranges::all_of(accesses.writes,
                               [&](const Stmt* write) { return never_meet(loop, *read, *write); });
  });
}

// Whether the index is affine in the loop's own. To store it would hide that from later passes.
bool is_regular(const Stmt& loop, const Value* index) {
  return std::ranges::all_of(affine_form(index, &loop).terms, [&](const AffineForm::Term& term) {
    return term.value == LoopOp(loop).index() || !defined_in(loop, term.value);
  });
}

// The lines within a loop that give a value, seen through the branches and inner loops that hand it on.
void add_sources(const Stmt& loop, const Value* value, std::set<int>& lines) {
  if (value->def == nullptr || !defined_in(loop, value)) return;
  const Stmt& def = *value->def;
  if (def.op == Op::If) {
    for (const Block* side : def.blocks) add_sources(loop, side->yields[value->position], lines);
  } else if (def.op == Op::Loop || def.op == Op::While) {
    add_sources(loop, carries_of(def)[value->position].yield, lines);
  } else if (def.line > 0) {
    lines.insert(def.line);
  }
}

std::optional<Obstacle> ordered_effect(const Stmt& loop) {
  for (const Obstacle& obstacle : obstacles_in(loop, Executor::Lanes)) {
    if (obstacle.cause != Obstacle::Cause::Routine) return obstacle;
  }
  return std::nullopt;
}

class Paralleliser : public Rewriter {
 public:
  explicit Paralleliser(Round round) : round_(round) {}

  void remark_on_loops(const Function& function, Scans scans, Remarks& remarks) {
    analyse(function);
    walk(*function.body, [&](const Stmt& stmt) {
      if (scans != Scans::InSequence && scan_of(function, stmt, uses_)) return;
      if (stmt.op == Op::Loop || stmt.op == Op::While) remarks.push_back(remark_for(stmt));
    });
  }

 private:
  void analyse(const Function& function) override {
    uses_ = Uses(function);
    exits_.emplace(function, uses_);
    // Only the entry function is partially evaluated.
    const bool is_entry = std::exchange(next_is_entry_, false);
    binding_times_.reset();
    if (round_ == Round::Scattering && is_entry) binding_times_.emplace(function);
  }

  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Loop) return loop(stmt);
    auto found = access_plans_.find(&stmt);
    found == access_plans_.end() ? copy(stmt) : access(stmt, *found->second);
  }

  Plan plan_for(const Stmt& loop, const Carry& carry) const {
    Plan plan{carry};
    if (carry.arg->type.is_scalar()) {
      const auto exit = exits_->of(carry.arg);
      if (exit && exit->acc == nullptr && exit->yield == carry.result->position && exit->factor == 1)
        plan.remedy = Remedy::Sum;
      return plan;
    }
    auto accesses = claimed_.contains(carry.arg) ? std::nullopt : accesses_of(carry, uses_);
    if (!accesses) return plan;
    plan.accesses = std::move(*accesses);
    const bool carried = is_carried(carry.start);
    const bool may_copy =
        !carried || (LoopOp(loop).trip_count()->is_constant() && likely_size(carry.start) <= cost_of(loop));
    const bool is_last = round_ == Round::Last;
    const bool may_write_later = is_last && is_worth_splitting(loop, plan.accesses) &&
                                 reads_only_the_start(loop, carry, plan.accesses);
    const bool had_better_copy = !carried || writes_much_of_it(loop, carry, plan.accesses) ||
                                 (is_last && !may_write_later && !only_adds(plan.accesses, uses_));
    if (auto row = own_row(loop, plan.accesses); row && may_copy && had_better_copy) {
      plan.remedy = Remedy::Rows;
      plan.row = std::move(*row);
    } else if ((is_last || !carried) && only_adds(plan.accesses, uses_)) {
      plan.remedy = Remedy::Scatter;
    } else if (may_write_later) {
      plan.remedy = Remedy::WriteLater;
      plan.accesses.reads.clear();  // they are left to read the start
    } else if (plan.accesses.reads.empty() && writes_where_fixed(loop, plan.accesses)) {
      plan.remedy = Remedy::WriteOnce;
    }
    return plan;
  }

  Remark remark_for(const Stmt& loop) const {
    Remark remark = remark_on(loop, Remark::Kind::Recurrence, "");
    bool may_collide = false;
    bool carries = false;
    for (const Carry& carry : carries_of(loop)) {
      const Plan plan = loop.op == Op::Loop ? plan_for(loop, carry) : Plan{carry};
      if (plan.remedy != Remedy::None) continue;
      const bool is_only_written = !plan.accesses.writes.empty() && plan.accesses.reads.empty();
      (is_only_written ? may_collide : carries) = true;
      if (!is_only_written) add_sources(loop, carry.yield, remark.carried_from);
    }
    if (loop.op == Op::While) {
      remark.cause = "its length is not known when it starts";
    } else if (const std::optional<Obstacle> effect = ordered_effect(loop)) {
      remark.cause = describe(*effect);
    } else if (may_collide && !carries) {
      remark.cause = "two iterations may write the same element";
    } else if (!carries) {
      remark.cause = "its iterations were not yet seen to be independent when loops were parallelised";
    }
    return remark;
  }

  bool writes_where_fixed(const Stmt& loop, const Accesses& accesses) const {
    if (!binding_times_ || loop.parent->owner != nullptr) return false;
    if (!has_constant_shape(accesses.versions[0])) return false;
    double writes = 0;
    for (const Stmt* write : accesses.writes) {
      if (!binding_times_->runs_as_fixed(*write)) return false;
      for (const Value* index : UpdateOp(*write).indexes()) {
        if (!binding_times_->is_fixed(index)) return false;
      }
      writes += frequency(write->parent, loop.parent);
    }
    return writes >= kManyWrites;
  }

  void loop(const Stmt& stmt) {
    std::vector<Plan> plans;
    for (const Carry& carry : carries_of(stmt)) plans.push_back(plan_for(stmt, carry));
    const bool is_map =
        std::ranges::count(plans, Remedy::None, &Plan::remedy) == 0 && !effects_of(stmt).ordered;
    for (Plan& plan : plans) {
      if (!is_map && plan.remedy != Remedy::Sum && !(round_ == Round::Last && plan.remedy == Remedy::Scatter))
        plan.remedy = Remedy::None;
      if (plan.remedy != Remedy::None) prepare(plan);
    }
    changed |= is_map;
    is_map ? build_map(stmt, plans) : build_loop(stmt, plans);
    for (const Plan& plan : plans) {
      if (plan.acc == nullptr) continue;
      bind(plan.carry.result,
           plan.remedy == Remedy::WriteOnce ? merge_writes(plan) : builder().freeze(plan.acc));
    }
  }

  void prepare(Plan& plan) {
    changed = true;
    if (plan.remedy == Remedy::Sum || plan.remedy == Remedy::Scatter)
      plan.acc = builder().new_acc(get(plan.carry.start));
    if (plan.remedy == Remedy::WriteOnce) {
      Builder& b = builder();
      const Values dims = b.dims(get(plan.carry.start));
      // Adding to a negative zero keeps every real as it is.
      plan.acc = b.new_acc(b.fill(b.function().constant(plan.carry.start->type.scalar, -0.0), dims));
      plan.counts = b.new_acc(b.fill(b.integer(0), dims));
    }
    claimed_.insert(plan.accesses.versions.begin(), plan.accesses.versions.end());
    for (const auto& accesses : {plan.accesses.reads, plan.accesses.writes}) {
      for (const Stmt* access : accesses) access_plans_[access] = &plan;
    }
  }

  // Gives what each carry is at the end of the iteration.
  Values iteration(const Stmt& loop, const std::vector<Plan>& plans, Value* i, const Values& kept) {
    Builder& b = builder();
    Values args{i};
    auto next_kept = kept.begin();
    for (const Plan& plan : plans) {
      switch (plan.remedy) {
        case Remedy::None: args.push_back(*next_kept++); break;
        case Remedy::Sum: args.push_back(b.zero(plan.carry.arg->type.scalar)); break;
        case Remedy::Rows: args.push_back(first_row(plan, i)); break;
        default: args.push_back(get(plan.carry.start));  // a stand-in
      }
    }
    const Values yields = rewrite_block(loop.body(), args);
    for (size_t k = 0; k < plans.size(); ++k) {
      if (plans[k].remedy == Remedy::Sum) b.add_to(plans[k].acc, {}, yields[k]);
    }
    return yields;
  }

  void build_loop(const Stmt& stmt, const std::vector<Plan>& plans) {
    const auto kept = [&](const Values& values) {
      Values some;
      for (size_t k = 0; k < plans.size(); ++k) {
        if (plans[k].remedy == Remedy::None) some.push_back(values[k]);
      }
      return some;
    };
    bind(kept(stmt.results), builder().loop(get(LoopOp(stmt).trip_count()), get(kept(LoopOp(stmt).starts())),
                                            [&](Value* i, const Values& carries) {
                                              return kept(iteration(stmt, plans, i, carries));
                                            }));
  }

  void build_map(const Stmt& stmt, const std::vector<Plan>& plans) {
    Value* n = get(LoopOp(stmt).trip_count());
    const Values stacks = builder().map(n, [&](Value* i) {
      const Values ends = iteration(stmt, plans, i, {});
      Values yields;
      for (size_t k = 0; k < plans.size(); ++k) {
        if (plans[k].remedy == Remedy::Rows) yields.push_back(ends[k]);
        if (plans[k].remedy != Remedy::WriteLater) continue;
        for (const Stmt* write : plans[k].accesses.writes) {
          for (const Value* index : UpdateOp(*write).indexes()) {
            if (!is_regular(stmt, index)) yields.push_back(get(index));
          }
          yields.push_back(get(UpdateOp(*write).value()));
        }
      }
      return yields;
    });
    auto stack = stacks.begin();
    for (const Plan& plan : plans) {
      if (plan.remedy == Remedy::Rows) bind(plan.carry.result, with_new_rows(plan, n, *stack++));
      if (plan.remedy == Remedy::WriteLater) bind(plan.carry.result, write_all(stmt, plan, n, stack));
    }
  }

  void access(const Stmt& stmt, const Plan& plan) {
    Builder& b = builder();
    const AccessOp old(stmt);
    const bool reads = !old.writes();
    Value* array = get(old.container());
    const Values at = get(old.indexes());
    if (plan.remedy == Remedy::Rows) {
      const Values rest = without(at, plan.row.dim);
      return bind(stmt.result(), reads ? b.index(array, rest) : b.update(array, rest, get(old.value())));
    }
    if (plan.acc != nullptr && !reads) b.add_to(plan.acc, at, get(old.value()));
    if (plan.counts != nullptr) b.add_to(plan.counts, at, b.integer(1));
    bind(stmt.result(), reads ? b.zero(array->type.scalar) : array);
  }

  Value* value_of(const AffineForm& form) {
    Builder& b = builder();
    Value* sum = b.integer(static_cast<int>(form.constant));
    for (const auto& [value, coefficient] : form.terms)
      sum = b.add(sum, b.mul(get(value), b.integer(static_cast<int>(coefficient))));
    return sum;
  }

  // The row may be out of range, since the accesses' guards and branches come later.
  Value* first_row(const Plan& plan, Value* i) {
    Builder& b = builder();
    Value* start = get(plan.carry.start);
    const Values dims = without(b.dims(start), plan.row.dim);
    if (const auto fill = defined_by<FillOp>(start)) return b.fill(fill->value(), dims);
    Value* row = b.add(i, value_of(plan.row.offset));
    const auto element = [&](Values at) {
      at.insert(at.begin() + plan.row.dim, row);
      return b.index(start, at);
    };
    return if_within(
        b, row, b.dim(start, plan.row.dim), [&] { return b.tabulate(dims, element); },
        [&] { return b.fill(b.zero(start->type.scalar), dims); });
  }

  Value* with_new_rows(const Plan& plan, Value* n, Value* rows) {
    Builder& b = builder();
    Value* start = get(plan.carry.start);
    Value* offset = value_of(plan.row.offset);
    if (plan.row.dim == 0 && offset->is(0) && n == b.dim(start, 0)) return rows;
    return b.tabulate(b.dims(start), [&](const Values& at) {
      Value* i = b.sub(at[plan.row.dim], offset);
      return if_within(
          b, i, n, [&] { return b.index(rows, concat({i}, without(at, plan.row.dim))); },
          [&] { return b.index(start, at); });
    });
  }

  Value* merge_writes(const Plan& plan) {
    Builder& b = builder();
    Value* written = b.freeze(plan.acc);
    Value* counts = b.freeze(plan.counts);
    const auto site = std::make_shared<Site>(Site{Site::Kind::Fatal, {}, {"an element is written twice"}});
    return b.tabulate(b.dims(written), [&](const Values& at) {
      Value* count = b.index(counts, at);
      b.check(b.le(count, b.integer(1)), site);
      return b.select(b.eq(count, b.integer(0)), b.index(get(plan.carry.start), at), b.index(written, at));
    });
  }

  // `stack` runs over the irregular indexes and the value of each write.
  Value* write_all(const Stmt& loop, const Plan& plan, Value* n, Values::const_iterator& stack) {
    Builder& b = builder();
    return b.loop(n, {get(plan.carry.start)}, [&](Value* i, Values array) {
      for (const Stmt* write : plan.accesses.writes) {
        bind(LoopOp(loop).index(), i);
        Values at;
        for (const Value* index : UpdateOp(*write).indexes())
          at.push_back(is_regular(loop, index) ? value_of(affine_form(index, &loop))
                                               : b.index(*stack++, {i}));
        array[0] = b.update(array[0], at, b.index(*stack++, {i}));
      }
      return array;
    })[0];
  }

  Round round_;
  bool next_is_entry_ = true;
  std::optional<BindingTimes> binding_times_;
  Uses uses_;
  std::optional<LinearExits> exits_;
  std::unordered_set<const Value*> claimed_;  // arrays that an outer loop rewrites in this round
  std::unordered_map<const Stmt*, const Plan*> access_plans_;
};

}  // namespace

std::optional<Program> parallelise_loops(const Program& program) {
  return Paralleliser(Round::Plain).try_run(program);
}

std::optional<Program> parallelise_scattering_loops(const Program& program) {
  return Paralleliser(Round::Scattering).try_run(program);
}

std::optional<Program> parallelise_remaining_loops(const Program& program) {
  return Paralleliser(Round::Last).try_run(program);
}

void remark_on_recurrences(const Program& program, Scans scans, Remarks& remarks) {
  Paralleliser(Round::Last).remark_on_loops(program.entry(), scans, remarks);
}

}  // namespace stanpede::passes
