#include "compiler/demand.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <unordered_set>
#include <utility>

#include "analysis/block_frequencies.hpp"
#include "analysis/cost.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/runtime.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "targets/cpu/costs.hpp"
#include "targets/cpu/passes/schedule.hpp"
#include "targets/gpu/passes/algebra.hpp"
#include "targets/gpu/passes/basic_blocks.hpp"
#include "targets/gpu/passes/regions.hpp"
#include "targets/gpu/passes/repeated_loops.hpp"
#include "targets/gpu/passes/schedule.hpp"

namespace stanpede::compiler {
namespace {

using ir::Mapping;
using ir::Op;
using ir::Stmt;
namespace gpu = targets::gpu;

constexpr double kBarrier = 30;
constexpr double kRoutineCall = 1000;
// A product's rows do not wait for one another. Starting it takes as long as this many that do.
constexpr double kRowsOfProduct = 15;

// Whether the index comes from a table that the same iteration reads.
bool is_looked_up(const ir::Value* index, const ir::Block* block) {
  if (index->block != block || !index->def || index->type != ir::kInt) return false;
  return index->is(Op::Index) || (index->is(Op::Add) && is_looked_up(index->def->operands.front(), block));
}

bool is_lookup(const Stmt& stmt) {
  const auto access = ir::as<ir::AccessOp>(stmt);
  return access && std::ranges::any_of(access->indexes(), [&](const ir::Value* index) {
           return is_looked_up(index, stmt.parent);
         });
}

// Adds up what statements of a scheduled function do, each as often as it runs.
class Meter {
 public:
  // `width` iterations of a parallel map go in step: the lanes of a vector, or the threads of a warp.
  Meter(const ir::Function& function, int width) : frequencies_(function), width_(width) {}

  double runs(const Stmt& stmt) const { return frequencies_.runs(stmt); }
  double runs(const ir::Block& block) const { return frequencies_.runs(block); }
  double size_of(const ir::Value* array) const { return frequencies_.mean_size(array); }

  Load load_of(const Stmt& stmt) const {
    Load load;
    add(stmt, {}, load);
    return load;
  }

  // For a statement of a GPU's program that the host runs, with no lanes.
  void add_serially(const Stmt& stmt, Load& load) const { add(stmt, {.ignores_mappings = true}, load); }

  double longest_path(const Stmt& outer) const {
    const auto price = [&](const Stmt& stmt) {
      return runs(stmt) * (stmt.op == Op::Fill || stmt.op == Op::Routine ? kBarrier : price_of(stmt));
    };
    const auto revise = [&](const Stmt& stmt, double in_order) {
      if (stmt.mapping == Mapping::Serial) return in_order;
      return (kBarrier * runs(stmt)) + (in_order / std::max(frequencies_.relative_runs(stmt.body()), 1.0));
    };
    return analysis::cost_of(outer,
                             {.price = price, .runs = [](const Stmt&) { return 1.0; }, .revise = revise});
  }

 private:
  // What stands around a statement.
  struct Context {
    bool ignores_mappings = false;
    Mapping mapping = Mapping::Serial;
    bool has_diverged = false;
    bool is_guessed = false;
    double waste = 1;  // the factor by which idle lanes or threads add to the work
  };

  double price_of(const Stmt& stmt) const {
    if (stmt.op == Op::Routine) return kRoutineCall;
    if (stmt.op == Op::Fill) return size_of(stmt.result());
    return stmt.is_loop() ? frequencies_.relative_runs(stmt.body()) : analysis::generic_costs().price(stmt);
  }

  Context within(const ir::Block& block, Context context) const {
    const Stmt& owner = *block.owner;
    const double count = frequencies_.relative_runs(block);
    context.is_guessed |= frequencies_.has_guessed_trip_count(owner);
    if (context.ignores_mappings || count == 0) return context;
    if (owner.mapping == Mapping::Lanes) context.waste *= width_ * std::ceil(count / width_) / count;
    // All wait for a side that any takes. Those that have come the same way mostly go on alike.
    if (owner.op == Op::If && context.mapping != Mapping::Serial &&
        !std::exchange(context.has_diverged, true))
      context.waste *= (1 - std::pow(1 - count, width_)) / count;
    if (owner.mapping != Mapping::Serial) context.mapping = owner.mapping;
    return context;
  }

  static bool is_parallel(const Stmt& stmt, const Context& context) {
    if (context.mapping == Mapping::Lanes) return targets::cpu::has_vector_form(stmt.op);
    return context.mapping != Mapping::Serial || stmt.op == Op::Fill ||
           (stmt.mapping != Mapping::Serial && !context.ignores_mappings);
  }

  void add(const Stmt& stmt, const Context& context, Load& load) const {
    const double times = runs(stmt) * context.waste;
    if (times == 0) return;
    Work& work = is_parallel(stmt, context) ? load.parallel : load.serial;
    const double operations = times * price_of(stmt);
    work.operations += operations;
    if (ir::is_transcendental(stmt.op)) work.functions += times;
    if (is_lookup(stmt)) work.lookups += times;
    if (context.is_guessed) load.guessed += operations;
    if (stmt.op == Op::Routine) add_routine(stmt, times, load.algebra);
    for (const ir::Block* block : stmt.blocks) {
      const Context inner = within(*block, context);
      for (const Stmt* nested : block->stmts) add(*nested, inner, load);
    }
  }

  void add_routine(const Stmt& stmt, double times, Algebra& algebra) const {
    algebra.flops += times * flops(stmt);
    if (stmt.routine->kind == ir::RoutineKind::Product || stmt.routine->kind == ir::RoutineKind::Gram) {
      algebra.rows += times * kRowsOfProduct;
      return;
    }
    algebra.elements += times * size_of(stmt.results.front());
    algebra.rows += times * frequencies_.mean_count(stmt.results.front()->shape.front());
  }

  // Nearly every routine is a few passes of its first operand over the columns of its last.
  double flops(const Stmt& stmt) const {
    constexpr double kSweeps = 15;  // of an iterative decomposition
    const ir::Value* first = stmt.operands.front();
    const ir::Values& last_dims = stmt.operands.back()->shape;
    const double size = size_of(first);
    const double product = size * (last_dims.empty() ? 1 : frequencies_.mean_count(last_dims.back()));
    switch (stmt.routine->kind) {
      case ir::RoutineKind::Fourier: return 5 * size * std::log2(size + 1);
      case ir::RoutineKind::Gram: return size * frequencies_.mean_count(first->shape.front());
      case ir::RoutineKind::Cholesky: return product / 3;
      case ir::RoutineKind::Product: return 2 * size * frequencies_.mean_count(stmt.result()->shape.back());
      default: return gpu::has_algebra_form(*stmt.routine) ? product : kSweeps * product;
    }
  }

  analysis::BlockFrequencies frequencies_;
  double width_;
};

// Follows gpu/passes/regions.cpp, which comes after steps that would take too long for a forecast.
class GpuMeter {
 public:
  explicit GpuMeter(const ir::Function& function) : meter_(function, gpu::kWarp) {
    const ir::Block& body = *function.body;
    if (std::ranges::all_of(body.stmts, [](Stmt* stmt) { return suits_gpu(*stmt); })) {
      for (Stmt* stmt : body.stmts) add_to_device(*stmt);
      ++demand.kernels;
    } else {
      divide(body);
    }
  }

  GpuDemand demand;

 private:
  static bool suits_gpu(Stmt& stmt) {
    return suits_one_block(stmt) || gpu::suits_in_blocks(stmt, suits_one_block);
  }

  static bool suits_one_block(Stmt& stmt) {
    if (stmt.op == Op::Routine) return gpu::has_algebra_form(*stmt.routine);
    return analysis::can_run(stmt, analysis::Executor::Gpu) && gpu::fits_a_kernel(stmt);
  }

  bool is_worth_a_round_trip(Stmt& stmt) const {
    if (stmt.op == Op::Routine) return meter_.size_of(stmt.operands.front()) >= gpu::kSmallestMatrix;
    return gpu::has_work_for_a_round_trip(
        stmt, meter_.runs(stmt) > 1 ? gpu::Repetition::InLoop : gpu::Repetition::Once);
  }

  void add_to_device(Stmt& stmt) {
    if (gpu::is_repeated(stmt)) return add_rounds(stmt);
    demand.device += meter_.load_of(stmt);
    demand.longest_path += meter_.longest_path(stmt);
    add_launches(stmt, meter_.runs(stmt));
  }

  // A scan mostly settles in its second or third round. The kernels of the later ones start, and return at
  // once.
  void add_rounds(const Stmt& loop) {
    constexpr double kEmptyKernel = 0.6;
    const int repetitions = gpu::repetitions_of(loop);
    const double rounds = std::min(3.0, std::ceil(repetitions / 2.0));
    const double share = rounds / std::max(meter_.runs(loop.body()), 1.0);
    Load load = meter_.load_of(loop);
    load.scale(share);
    demand.device += load;
    demand.longest_path += share * meter_.longest_path(loop);
    const auto kernels =
        static_cast<double>(1 + std::ranges::count(loop.body().stmts, Mapping::Grid, &Stmt::mapping));
    demand.kernels += kernels * (rounds + (kEmptyKernel * (repetitions - rounds)));
  }

  // An iteration of a loop around kernels is a round trip that all chains share. A `while` counts as one
  // iteration, since no trial would correct a guess here.
  void add_launches(Stmt& stmt, double runs) {
    constexpr double kKernelsOfRoundTrip = 4;
    if (stmt.mapping == Mapping::Grid) demand.kernels += runs;
    if (!gpu::spans_kernels(stmt) || runs == 0) return;
    for (const ir::Block* block : stmt.blocks) {
      const double inner = stmt.op == Op::While ? runs : runs * meter_.runs(*block) / meter_.runs(stmt);
      demand.kernels += kKernelsOfRoundTrip * inner;
      for (Stmt* nested : block->stmts) add_launches(*nested, inner);
    }
  }

  // Of the arrays that the statement takes from the other side.
  void add_crossings(const Stmt& stmt) {
    for (const ir::Value* value : analysis::free_values(stmt)) {
      if (value->type.is_array() && !value->is(Op::Data) &&
          on_device_.contains(value->def) != on_device_.contains(&stmt))
        demand.crossing_bytes += meter_.runs(stmt) * meter_.size_of(value) * sizeof(double);
    }
  }

  void divide(const ir::Block& block) {
    bool is_under_way = false;  // a round trip, which the next statement can join
    for (Stmt* stmt : block.stmts) {
      const bool suits = suits_gpu(*stmt);
      if (suits && is_worth_a_round_trip(*stmt)) {
        if (!std::exchange(is_under_way, true)) demand.round_trips += meter_.runs(*stmt);
        add_to_device(*stmt);
        on_device_.insert(stmt);
        add_crossings(*stmt);
      } else if (suits || stmt->blocks.empty() || stmt->mapping != Mapping::Serial) {
        meter_.add_serially(*stmt, demand.host);
        if (!suits) add_crossings(*stmt);
      } else {
        if (stmt->parent->owner == nullptr) add_crossings(*stmt);
        for (const ir::Block* nested : stmt->blocks) {
          demand.host.serial.operations += meter_.runs(*nested);
          divide(*nested);
        }
      }
      is_under_way &= suits;
    }
  }

  Meter meter_;
  std::unordered_set<const Stmt*> on_device_;
};

double bytes_of(const ir::Value* value) { return analysis::likely_size(value) * (value->is_real() ? 8 : 4); }

// Of the arrays that the function's own statements of some operations give.
double bytes_made_by(std::initializer_list<Op> ops, const ir::Function& function) {
  double bytes = 0;
  for (const Stmt* stmt : function.body->stmts) {
    if (std::ranges::count(ops, stmt->op) == 0) continue;
    for (const ir::Value* array : stmt->results) bytes += bytes_of(array);
  }
  return bytes;
}

double temporary_bytes_of(const ir::Program& program) {
  return bytes_made_by({Op::Map, Op::Routine, Op::Fill}, program.entry());
}

int statements_of(const ir::Program& program) {
  int count = 0;
  for (const auto& function : program.functions) count += analysis::statement_count(*function->body);
  return count;
}

void add(Work& sum, const Work& term, double factor) {
  sum.operations += factor * term.operations;
  sum.functions += factor * term.functions;
  sum.lookups += factor * term.lookups;
}

void add(Load& sum, const Load& term, double factor) {
  add(sum.parallel, term.parallel, factor);
  add(sum.serial, term.serial, factor);
  sum.algebra.flops += factor * term.algebra.flops;
  sum.algebra.elements += factor * term.algebra.elements;
  sum.algebra.rows += factor * term.algebra.rows;
  sum.guessed += factor * term.guessed;
}

}  // namespace

Load& Load::operator+=(const Load& other) {
  add(*this, other, 1);
  return *this;
}

void Load::scale(double factor) { add(*this, std::exchange(*this, {}), factor); }

Load CpuDemand::total() const {
  Load all = rest;
  for (const Load& map : maps) all += map;
  return all;
}

bool Demand::is_guesswork() const {
  const Load all = cpu.total();
  return 2 * all.guessed > all.parallel.operations + all.serial.operations;
}

void Demand::scale_work(double factor) {
  for (Load& map : cpu.maps) map.scale(factor);
  for (Load* load : {&cpu.rest, &gpu.device, &gpu.host}) load->scale(factor);
  gpu.longest_path *= factor;
}

CpuDemand cpu_demand_of(const ir::Program& gradient, const targets::cpu::Processor& processor) {
  ir::Program scheduled = passes::Rewriter().run(gradient);
  targets::cpu::schedule_for_cpu(scheduled, processor);
  const Meter meter(scheduled.entry(), processor.lanes);
  CpuDemand demand{.bytes = data_bytes_of(gradient) + (2 * temporary_bytes_of(gradient)),
                   .statements = statements_of(gradient)};
  for (const Stmt* stmt : scheduled.entry().body->stmts) {
    const bool is_shared = stmt->op == Op::Map && analysis::can_run(*stmt, analysis::Executor::Lanes);
    (is_shared ? demand.maps.emplace_back() : demand.rest) += meter.load_of(*stmt);
  }
  return demand;
}

double data_bytes_of(const ir::Program& program) { return bytes_made_by({Op::Data}, program.entry()); }

Demand demand_of(const ir::Program& gradient_for_cpu, const ir::Program& gradient_for_gpu,
                 const targets::cpu::Processor& processor) {
  Demand demand{.cpu = cpu_demand_of(gradient_for_cpu, processor),
                .gpu = GpuMeter(gpu::choose_mappings(gradient_for_gpu, {}).entry()).demand,
                .data_bytes = data_bytes_of(gradient_for_gpu),
                .temporary_bytes = temporary_bytes_of(gradient_for_gpu),
                .statements = statements_of(gradient_for_gpu)};
  for (const ir::Value* parameter : gradient_for_gpu.entry().body->args)
    demand.parameter_bytes += bytes_of(parameter);
  return demand;
}

}  // namespace stanpede::compiler
