#include "compiler/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

namespace stanpede::compiler {
namespace {

constexpr double kMicro = 1e-6;

// One core.
constexpr double kScalarRate = 4e9;      // work a second
constexpr double kLaneRate = 3.5e9;      // the same, for each lane of a vector
constexpr double kFunctionWork = 25;     // that a vector function takes beyond its share of the work
constexpr double kLookupRate = 1.4e9;    // gathers and scatters go lane by lane
constexpr double kElementRate = 1.2e8;   // of the results of routines, which rules a small matrix
constexpr double kLaneFlops = 4e9;       // in BLAS
constexpr double kCacheBytes = 16e6;     // that stay in a cache from one gradient to the next
constexpr double kCoreBandwidth = 12e9;  // beyond them
constexpr double kLlvmSeconds = 3e-4;    // for each statement

// Spare cores.
constexpr double kShortestPiece = 8 * kMicro;
constexpr double kHelperShare = 0.8;  // of its speed that each adds
constexpr double kCoresToFillBus = 6;

// A GPU.
constexpr double kThreadRate = 2.5e8;  // work a second, along one thread
constexpr double kUnitRate = 4e10;     // on a busy multiprocessor
constexpr double kRealShare = 0.5;     // of the work; the rest is indexing
constexpr double kPeakShare = 0.6;     // of the peak figures that kernels reach
constexpr double kAlgebraStep = 0.4 * kMicro;
constexpr double kBusBandwidth = 12e9;
constexpr double kTile = 4;  // chains that share a pass over the data

// Stand-ins for figures that a driver does not give: those of a modest card.
constexpr double kUnknownFloat64Rate = 1e11;
constexpr double kUnknownBandwidth = 2e11;
constexpr double kUnknownUnits = 16;

// Seconds that a driver takes.
struct Overheads {
  double open;
  double compile;  // for each statement
  double open_algebra;
  double round_trip;
  double kernel;
};

constexpr Overheads kCuda{0.6, 1e-3, 0.7, 9 * kMicro, 2.5 * kMicro};
constexpr Overheads kOpenCl{1.0, 2e-3, 2.0, 25 * kMicro, 5 * kMicro};

struct Term {
  double seconds;
  const char* name;
};

Term longest(std::initializer_list<Term> terms) {
  return std::max(terms, [](const Term& a, const Term& b) { return a.seconds < b.seconds; });
}

void set_gradient(Forecast& result, std::initializer_list<Term> terms) {
  for (const Term& term : terms) result.gradient_seconds += term.seconds;
  result.limit = longest(terms).name;
}

double or_else(double figure, double stand_in) { return figure > 0 ? figure : stand_in; }

double host_only_seconds(const Job& job) {
  return job.turns() *
         (job.demand.host_work / kScalarRate + job.demand.host_flops / (kLaneFlops * job.lanes));
}

// The time for a chain's maps, given their time on one core.
double with_spare_cores(const Job& job, double seconds) {
  const Demand& demand = job.demand;
  if (demand.outermost_work == 0) return seconds;
  const double pieces = seconds * demand.longest_map / demand.parallel_work / kShortestPiece;
  const double threads =
      std::max(std::floor(std::min<double>(pieces, 1.0 * job.cores / job.all_chains())), 1.0);
  const double shared = demand.outermost_work / demand.parallel_work;
  return seconds * (1 - shared + shared / (1 + kHelperShare * (threads - 1)));
}

double memory_seconds(const Job& job) {
  const double bytes = job.demand.data_bytes + 2 * job.demand.temporary_bytes;
  if (bytes <= kCacheBytes) return 0;
  const double alone = bytes / kCoreBandwidth;
  return std::max(job.turns() * with_spare_cores(job, alone), job.all_chains() * alone / kCoresToFillBus);
}

Forecast on_cpu(const Job& job) {
  const Demand& demand = job.demand;
  const double arithmetic =
      (demand.parallel_work + kFunctionWork * demand.functions) / (kLaneRate * job.lanes) +
      demand.lookups / kLookupRate;
  const double algebra =
      demand.algebra_flops / (kLaneFlops * job.lanes) + demand.algebra_elements / kElementRate;
  Forecast result{.start_seconds = kLlvmSeconds * demand.statements};
  set_gradient(result,
               {longest({{job.turns() * with_spare_cores(job, arithmetic), "arithmetic"},
                         {memory_seconds(job), "memory bandwidth"}}),
                {job.turns() * demand.serial_work / kScalarRate + host_only_seconds(job), "sequential work"},
                {job.turns() * algebra, "dense algebra"}});
  return result;
}

bool exceeds_memory(double bytes, const Job& job, const targets::DeviceInfo& card) {
  const double usable = targets::usable_memory(card, job.device_memory);
  return usable > 0 && bytes > usable;
}

// The time for the work of all chains that runs side by side.
Term throughput(const Job& job, const targets::DeviceInfo& card, double float64_rate) {
  const Demand& demand = job.demand;
  const double work = job.chains * demand.parallel_work;
  const double reads = std::ceil(job.chains / kTile) * demand.data_bytes;
  const double traffic = reads + 2 * job.chains * demand.temporary_bytes;
  const bool streams = exceeds_memory(demand.data_bytes + kTile * demand.temporary_bytes, job, card);
  return longest({{2 * kRealShare * work / float64_rate, "float64 arithmetic"},
                  {work / (kUnitRate * or_else(card.units, kUnknownUnits)), "arithmetic"},
                  {traffic / (kPeakShare * or_else(card.bandwidth, kUnknownBandwidth)), "memory bandwidth"},
                  {streams ? reads / kBusBandwidth : 0, "copying data that does not fit in its memory"}});
}

Forecast on_gpu(const Job& job, const targets::DeviceInfo& card, const Overheads& overheads) {
  const Demand& demand = job.demand;
  Forecast result{.start_seconds = overheads.open + overheads.compile * demand.statements};
  if (demand.algebra_flops > 0) result.start_seconds += overheads.open_algebra;
  // Data can be streamed, and chains can take turns, but a factorisation needs its matrices at once.
  if (demand.algebra_flops > 0 && exceeds_memory(demand.temporary_bytes, job, card)) {
    set_gradient(result, {{INFINITY, "too little memory"}});
    return result;
  }

  const double float64_rate = kPeakShare * or_else(card.float64_rate, kUnknownFloat64Rate);
  const double trips = demand.host_visits > 0 ? demand.host_visits * job.chains : 1;
  const double waits = trips * overheads.round_trip + (demand.phases + 1) * overheads.kernel +
                       2 * job.chains * demand.parameter_bytes / kBusBandwidth;
  const double algebra =
      job.chains * demand.algebra_flops / float64_rate + demand.algebra_steps * kAlgebraStep;
  set_gradient(result, {throughput(job, card, float64_rate),
                        {waits, "round trips"},
                        {demand.longest_path / kThreadRate, "sequential work"},
                        {algebra, "dense algebra"},
                        {host_only_seconds(job) / job.processes, "work that stays on the host"}});
  result.gradient_seconds *= job.processes;  // they take turns on the card
  return result;
}

// A CPU behind OpenCL: the same cores, with a driver in between and without our vector code.
Forecast on_opencl_cpu(Job job) {
  job.lanes = 1;
  Forecast result = on_cpu(job);
  result.start_seconds = kOpenCl.open + kOpenCl.compile * job.demand.statements;
  result.gradient_seconds += kOpenCl.round_trip + (job.demand.phases + 1) * kOpenCl.kernel;
  return result;
}

}  // namespace

Forecast forecast(const Job& job, const targets::DeviceInfo& device) {
  Forecast result = device.id == "cpu" ? on_cpu(job)
                    : device.is_gpu    ? on_gpu(job, device, device.id.starts_with("cuda") ? kCuda : kOpenCl)
                                       : on_opencl_cpu(job);
  result.device = device.id;
  return result;
}

double typical_cycles(const Demand& demand) {
  constexpr double kHertz = 3e9;
  return kHertz * on_cpu({.demand = demand, .chains = 1, .cores = 1, .lanes = 4}).gradient_seconds;
}

}  // namespace stanpede::compiler
