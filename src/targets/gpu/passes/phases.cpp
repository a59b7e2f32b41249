#include "targets/gpu/passes/phases.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <utility>

#include "support/arithmetic.hpp"
#include "targets/gpu/passes/buffer_ops.hpp"
#include "targets/gpu/passes/own_elements.hpp"
#include "targets/gpu/passes/repeated_loops.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Mapping;
using ir::Op;

// For one map and one chain. A card with more units has more memory too.
constexpr int64_t kScratchBytesOfUnit = 2 << 20;
constexpr int64_t kLeastScratchBytes = 64 << 20;

constexpr double kLongIteration = 2000;

bool is_grid(const ir::Stmt* stmt) { return stmt->mapping == Mapping::Grid; }
bool is_storage(const ir::Stmt* stmt) { return stmt->op == Op::Alloc || stmt->op == Op::Data; }

// For each family, bounds on the offsets that are reached. The point and the gradient are one buffer each, so
// without these the work on one parameter would wait for that on another.
using Extents = ValueMap<std::vector<ir::Range>>;

bool overlap(const Extents& a, const Extents& b) {
  return std::ranges::any_of(a, [&](const auto& entry) {
    const auto other = b.find(entry.first);
    return other != b.end() && std::ranges::any_of(entry.second, [&](const ir::Range& mine) {
             return std::ranges::any_of(other->second, [&](const ir::Range& theirs) {
               return mine.low <= theirs.high && theirs.low <= mine.high;
             });
           });
  });
}

enum class Touch : uint8_t { Read, Write };

Extents extents_of(ir::Stmt& stmt, const ValueSet& families, Touch touch, const Buffers& buffers) {
  constexpr size_t kMostRanges = 16;
  Extents extents;
  ir::walk(stmt, [&](const ir::Stmt& inner) {
    const auto access = ir::as<ir::AccessOp>(inner);
    if (!access || access->writes() != (touch == Touch::Write)) return;
    ir::Value* family = buffers.family(access->container());
    if (!families.contains(family)) return;
    const std::optional<int> at = access->offset()->as_int();
    const ir::Range range = inner.reduction == ir::Reduction::Privatised ? ir::Range{}
                            : at                                         ? ir::Range{*at, *at}
                                                                         : access->offset()->range;
    std::vector<ir::Range>& ranges = extents[family];
    if (ranges.size() < kMostRanges) return ranges.push_back(range);
    ranges.back() = {std::min(ranges.back().low, range.low), std::max(ranges.back().high, range.high)};
  });
  for (ir::Value* family : families) extents.try_emplace(family, 1, ir::Range{});  // a routine's
  return extents;
}

// A statement, or several, as the ordering sees them.
struct Effects {
  ValueSet uses;
  ValueSet makes;
  Extents reads;
  Extents writes;
  bool may_fail = false;
  bool is_guard = false;

  // Later statements count on a guard having held, and failures keep their order. A loop that may end only
  // because a check held counts as one that may fail.
  bool must_precede(const Effects& later) const {
    return is_guard || (may_fail && later.may_fail) || feeds(later);
  }
  bool feeds(const Effects& later) const {
    return gpu::overlap(makes, later.uses) || overlap(writes, later.reads) || overlap(writes, later.writes) ||
           overlap(reads, later.writes);
  }
};

struct Step {
  ir::Stmt* stmt;
  Effects effects;
  int groups = 0;
  int rows = 1;
  Phase::Kind kind = Phase::Kind::Chain;
  // A repeated loop takes two steps: one of a Chain phase, which starts it, and one with its body's phases.
  bool starts_loop = false;
  std::vector<Phase> body;
};

void move_into(ir::Block& block, ir::Stmt& stmt) {
  const int deeper = block.depth - stmt.parent->depth;
  ir::walk(stmt, [&](const ir::Stmt& inner) {
    for (ir::Block* nested : inner.blocks) nested->depth += deeper;
  });
  stmt.parent = &block;
  for (ir::Value* result : stmt.results) result->block = &block;
  block.stmts.push_back(&stmt);
}

class Cutter {
 public:
  Cutter(Region& region, const Machine& machine)
      : region_(region),
        stmts_(region.function().body->stmts),
        b_(region.function()),
        buffers_(region.buffers),
        machine_(machine) {}

  void cut() {
    // A library wants each chain's elements side by side.
    const bool has_grid =
        std::ranges::any_of(stmts_, [](ir::Stmt* stmt) { return is_grid(stmt) || is_repeated(*stmt); });
    region_.tile = has_grid && region_.calls.empty() ? machine_.tile : 1;
    Stmts work = stmts_;
    std::erase_if(work, is_storage);
    const Stmts copies = region_.has_copying_phases ? Stmts{work.front(), work.back()} : Stmts{};
    std::erase_if(work, [&](ir::Stmt* stmt) { return std::ranges::count(copies, stmt) > 0; });
    cut_blocks(work);
    if (!copies.empty()) {
      region_.phases.insert(region_.phases.begin(), phase_for_copy(*copies.front()));
      region_.phases.push_back(phase_for_copy(*copies.back()));
    }
    make_ends_kernels();
    int block = 0;
    for (Phase& phase : region_.phases) {
      phase.block = block;
      block += phase.exit != nullptr;
    }
    reorder();
  }

 private:
  void cut_blocks(const Stmts& work) {
    std::vector<Phase>& phases = region_.phases;
    auto start = work.begin();
    const auto cut_up_to = [&](Stmts::const_iterator end) {
      std::ranges::move(Cutter(region_, machine_).phases_of({std::exchange(start, end), end}),
                        std::back_inserter(phases));
    };
    for (ir::Value* exit : region_.exits) {
      cut_up_to(std::find(start, work.end(), exit->def) + 1);
      if (phases.back().kind != Phase::Kind::Chain || phases.back().loop != nullptr) phases.emplace_back();
      phases.back().exit = exit;
    }
    cut_up_to(work.end());
  }

  std::vector<Phase> phases_of(const Stmts& work) {
    for (ir::Stmt* stmt : work) {
      if (is_grid(stmt)) {
        place_grid(*stmt);
      } else if (is_repeated(*stmt)) {
        place_loop(*stmt);
      } else if (stmt->op == Op::Routine) {
        place({.stmt = stmt, .kind = Phase::Kind::Algebra});
      } else {
        place({stmt});
      }
    }
    put_off_lone_work();
    return collect_phases();
  }

  void place_loop(ir::Stmt& loop) {
    Stmts work;
    for (ir::Stmt* stmt : std::exchange(loop.body().stmts, {}))
      is_storage(stmt) ? move_into(*region_.function().body, *stmt) : work.push_back(stmt);
    Cutter body(region_, machine_);
    body.is_in_repeated_loop_ = true;
    std::vector<Phase> phases = body.phases_of(work);
    if (phases.back().kind != Phase::Kind::Chain) phases.emplace_back();
    for (Phase& phase : phases) {
      phase.loop = &loop;
      for (ir::Stmt* stmt : phase.stmts) move_into(loop.body(), *stmt);
    }
    const ValueSet results(loop.results.begin(), loop.results.end());
    insert({.stmt = &loop,
            .effects = {.uses = {loop.operands.begin(), loop.operands.end()}, .makes = results},
            .starts_loop = true});
    Effects effects = effects_of(loop);
    effects.uses.insert(results.begin(), results.end());
    insert({.stmt = &loop, .effects = effects, .kind = Phase::Kind::Rows, .body = std::move(phases)});
  }

  // Storage belongs to no kernel: it is laid out before any runs, with each buffer at its full capacity.
  void reorder() {
    std::erase_if(stmts_, std::not_fn(is_storage));
    for (ir::Stmt* stmt : stmts_) {
      if (stmt->op == Op::Alloc)
        stmt->operands = {b_.integer(static_cast<int>(buffers_.capacity(stmt->result())))};
    }
    for (const Phase& phase : region_.phases) {
      if (phase.loop == nullptr) {
        stmts_.insert(stmts_.end(), phase.stmts.begin(), phase.stmts.end());
      } else if (stmts_.back() != phase.loop) {
        stmts_.push_back(phase.loop);
      }
    }
  }

  Phase phase_for_copy(ir::Stmt& map) const {
    const int rows = machine_.width / region_.tile;
    return {Phase::Kind::Rows, {&map}, {groups_for(iterations_of({&map}), rows, {})}, rows};
  }

  // Each group leaves its private sums in memory, and a later phase adds those up.
  void place_grid(ir::Stmt& map) {
    const Usage usage = buffers_.usage_of(map);
    const Stmts nest = perfect_nest(map);
    const bool by_groups = std::ranges::any_of(
        nest.back()->body().stmts, [&](ir::Stmt* stmt) { return buffers_.usage_of(*stmt).has_parallel_map; });
    const int rows = by_groups ? 1 : rows_for(nest, usage);
    const int groups = groups_for(iterations_of(nest), rows, usage);
    ValueMap<ir::Value*> partials;
    for (ir::Value* acc : usage.privatised) {
      partials[acc] = allocate(b_, acc->type.scalar, buffers_.capacity(acc) * groups);
    }
    ir::walk(map, [&](ir::Stmt& stmt) {
      if (stmt.op != Op::AddTo || !partials.contains(stmt.operands[0])) return;
      stmt.operands[0] = partials[stmt.operands[0]];
      stmt.reduction = ir::Reduction::Privatised;
    });
    place({.stmt = &map,
           .groups = groups,
           .rows = rows,
           .kind = by_groups ? Phase::Kind::Groups : Phase::Kind::Rows});
    if (!partials.empty()) place({sum_of(partials, groups)});
  }

  // A few long iterations go in small groups, so that they reach every unit.
  int rows_for(const Stmts& nest, const Usage& usage) const {
    const int most = machine_.width / region_.tile;
    // In a repeated loop each kernel costs many launches, and only maps with groups of one size can share
    // one.
    if (is_in_repeated_loop_) return std::max(most / 4, 1);
    if (sequence_length(nest.back()->body()) < kLongIteration) return most;
    const int64_t running = std::min(iterations_of(nest), room_for_iterations(usage.scratch, machine_.units));
    const int64_t even = std::bit_ceil(uint64_t(divide_up(running, machine_.units)));
    return std::min<int64_t>(std::max<int64_t>(even, kWarp / region_.tile), most);
  }

  int groups_for(int64_t iterations, int64_t side_by_side, const Usage& usage) const {
    constexpr int kIterationsPerSum = 8;
    const int64_t units = machine_.units;
    int64_t groups = std::min(divide_up(iterations, side_by_side), 96 * units);
    if (!usage.privatised.empty() && groups > 4 * units) {
      int64_t sums = 0;
      for (ir::Value* acc : usage.privatised) sums += buffers_.capacity(acc);
      // Whole waves, and few enough that adding up their sums costs little.
      const int64_t wave = (sums > kFewPrivateSumsOfGrid ? 2 : 4) * units;
      groups = std::min(
          groups, wave * std::clamp<int64_t>(groups / (wave * kIterationsPerSum), 1, 12 * units / wave));
    }
    if (usage.scratch > 0)
      groups = std::min(groups, room_for_iterations(usage.scratch, machine_.units) / side_by_side);
    return std::max<int64_t>(groups, 1);
  }

  ir::Stmt* sum_of(const ValueMap<ir::Value*>& partials, int groups) {
    const auto add_terms_of = [&](ir::Value* group, ir::Value* acc, ir::Value* sums) {
      map_over(b_, buffers_.capacity(acc), Mapping::Serial, [&](ir::Value* element) {
        ir::Value* row = compute(b_, Op::Mul, {element, b_.integer(groups)});
        ir::Value* at = compute(b_, Op::Add, {row, group});
        row->range = at->range = {0, buffers_.capacity(sums)};
        b_.emit(Op::AddTo, {acc, element, load(b_, sums, at)}, {}, {.reduction = ir::Reduction::Privatised});
      });
    };
    map_over(b_, groups, Mapping::Group, [&](ir::Value* group) {
      for (const auto& [acc, sums] : partials) add_terms_of(group, acc, sums);
    });
    return stmts_.back();
  }

  Effects effects_of(ir::Stmt& stmt) const {
    const Usage usage = buffers_.usage_of(stmt);
    return {.uses = usage.uses,
            .makes = {stmt.results.begin(), stmt.results.end()},
            .reads = extents_of(stmt, usage.reads, Touch::Read, buffers_),
            .writes = extents_of(stmt, buffers_.writes(usage), Touch::Write, buffers_),
            .may_fail = usage.may_fail,
            .is_guard = stmt.op == Op::Check && ir::CheckOp(stmt).is_guard()};
  }

  void place(Step step) {
    step.effects = effects_of(*step.stmt);
    insert(std::move(step));
  }

  // Even levels are for one group and odd ones for the grid. Each statement takes the first that it can.
  void insert(Step step) {
    size_t level = first_level_for(step.effects);
    if (level > 0 && level % 2 == 0 && joins_threads(step, level - 1)) --level;
    if ((level % 2 == 1) == (step.kind == Phase::Kind::Chain)) ++level;
    if (levels_.size() <= level) levels_.resize(level + 1);
    levels_[level].push_back(std::move(step));
  }

  // Whether the threads of the level's maps can go on to this one, though it needs their results. It then
  // takes their groups, so that each thread has the same iterations in all.
  bool joins_threads(Step& step, size_t level) const {
    const auto is_plain = [](const Step& any) {
      return any.kind == Phase::Kind::Rows && any.body.empty() && perfect_nest(*any.stmt).size() == 1;
    };
    const auto precedes = [&](const Step& other) { return other.effects.must_precede(step.effects); };
    if (!is_plain(step) || (level + 1 < levels_.size() && std::ranges::any_of(levels_[level + 1], precedes)))
      return false;
    int groups = 0;
    for (const Step& other : levels_[level]) {
      if (!other.effects.feeds(step.effects)) continue;
      if (!is_plain(other) || other.rows != step.rows || (groups > 0 && other.groups != groups) ||
          !meet_only_in_own_elements(*other.stmt, *step.stmt, buffers_))
        return false;
      groups = other.groups;
    }
    // Partial sums have been laid out for its own groups.
    const bool may_take_fewer =
        groups >= 2 * machine_.units && buffers_.usage_of(*step.stmt).privatised.empty();
    if (groups != step.groups && !(may_take_fewer && groups < step.groups)) return false;
    step.groups = groups;
    return true;
  }

  size_t first_level_for(const Effects& effects) const {
    for (size_t level = levels_.size(); level-- > 1;) {
      const auto any = [&](auto relation) {
        return std::ranges::any_of(levels_[level],
                                   [&](const Step& step) { return (step.effects.*relation)(effects); });
      };
      if (level % 2 == 1 && any(&Effects::feeds)) return level + 1;
      if (any(&Effects::must_precede)) return level;
    }
    return 0;
  }

  // Saves the kernel between two grids, where the second needs nothing of it.
  void put_off_lone_work() {
    for (size_t level = 0; level + 2 < levels_.size(); level += 2) {
      std::vector<Step>& steps = levels_[level];
      const auto is_needed = [&](const Step& step) {
        return std::ranges::any_of(levels_[level + 1],
                                   [&](const Step& next) { return step.effects.must_precede(next.effects); });
      };
      if (std::ranges::any_of(steps, is_needed)) continue;
      levels_[level + 2].insert(levels_[level + 2].begin(), steps.begin(), steps.end());
      steps.clear();
    }
  }

  std::vector<Phase> collect_phases() {
    std::vector<Phase> phases;
    for (const std::vector<Step>& steps : levels_) {
      const size_t before = phases.size();
      for (const Step& step : steps) {
        if (!step.body.empty()) {
          phases.insert(phases.end(), step.body.begin(), step.body.end());
          continue;
        }
        const bool may_join =
            phases.size() > (step.kind == Phase::Kind::Algebra ? 0 : before) && phases.back().loop == nullptr;
        if (!may_join || phases.back().kind != step.kind || phases.back().rows != step.rows) {
          phases.push_back({.kind = step.kind, .rows = step.rows});
        }
        (step.starts_loop ? phases.back().started_loops : phases.back().stmts).push_back(step.stmt);
        if (step.groups > 0) phases.back().groups.push_back(step.groups);
      }
    }
    return phases;
  }

  void make_ends_kernels() {
    std::vector<Phase>& phases = region_.phases;
    const auto cannot_be_at_an_end = [&](const Phase& phase) {
      if (phase.kind == Phase::Kind::Algebra || phase.loop != nullptr) return true;
      return phase.kind != Phase::Kind::Chain && std::ranges::any_of(phase.stmts, [&](ir::Stmt* stmt) {
               return buffers_.usage_of(*stmt).may_fail;
             });
    };
    if (phases.empty() || cannot_be_at_an_end(phases.back()) || phases.back().exit != nullptr)
      phases.emplace_back();
    if (cannot_be_at_an_end(phases.front())) phases.emplace(phases.begin());
  }

  Region& region_;
  Stmts& stmts_;
  ir::Builder b_;
  const Buffers& buffers_;
  const Machine& machine_;
  std::vector<std::vector<Step>> levels_;
  bool is_in_repeated_loop_ = false;
};

}  // namespace

int64_t room_for_iterations(int64_t scratch, int units) {
  const int64_t bytes = std::max(kLeastScratchBytes, units * kScratchBytesOfUnit);
  return scratch > 0 ? std::max<int64_t>(bytes / bytes_of(scratch), 1) : INT32_MAX;
}

bool repeats_only_short_maps(const ir::Stmt& map) {
  bool repeats = false, is_short = true;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    if (stmt.op != Op::Map || stmt.parent->owner->op != Op::Loop) return;
    const ir::Value* count = ir::MapOp(stmt).trip_count();
    repeats |= !count->is_constant();
    is_short &= count->is_constant() || bound_of(count) <= kWarp;
  });
  return repeats && is_short;
}

Stmts perfect_nest(ir::Stmt& map) {
  const auto can_repeat = [](const ir::Stmt* stmt) {
    return ir::is_scalar_op(stmt->op) || stmt->op == Op::Load || stmt->op == Op::Check ||
           stmt->op == Op::Data;
  };
  Stmts nest = {&map};
  while (!nest.back()->body().stmts.empty()) {
    const Stmts& body = nest.back()->body().stmts;
    ir::Stmt* inner = body.back();
    if (!is_parallel(*inner) || !std::all_of(body.begin(), body.end() - 1, can_repeat)) break;
    const int count = ir::MapOp(*inner).trip_count()->as_int().value_or(0);
    if (count == 0 || iterations_of(nest) * count > INT32_MAX / 2) break;
    nest.push_back(inner);
  }
  return nest;
}

int64_t iterations_of(const Stmts& nest) {
  int64_t iterations = 1;
  for (const ir::Stmt* map : nest) iterations *= bound_of(ir::MapOp(*map).trip_count());
  return iterations;
}

void cut_into_phases(Region& region, const Machine& machine) { Cutter(region, machine).cut(); }

}  // namespace stanpede::targets::gpu
