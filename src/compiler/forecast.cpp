#include "compiler/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "analysis/cost.hpp"
#include "density/leapfrog.hpp"
#include "passes/precision/precision_plan.hpp"

namespace stanpede::compiler {
namespace {

constexpr double kMicro = 1e-6;

// One core.
constexpr double kCallSeconds = 0.2 * kMicro;  // for the gradient of an empty model
constexpr double kScalarRate = 4e9;            // work a second
constexpr double kLaneRate = 3.5e9;            // the same, for each lane of a vector
constexpr double kFunctionWork = 25;   // that a function such as exp takes beyond its share of the work
constexpr double kLookupRate = 1.4e9;  // gathers and scatters go lane by lane
constexpr double kElementRate =
    1.2e8;                          // of the results of factorisations and solves, which rules a small matrix
constexpr double kLaneFlops = 4e9;  // in BLAS
constexpr double kCacheBytes = 16e6;     // that stay in a cache from one gradient to the next
constexpr double kCoreBandwidth = 12e9;  // beyond them
constexpr double kLlvmSeconds = 3e-4;    // for each statement

// Spare cores.
constexpr double kShortestChunk = 8 * kMicro;
constexpr double kHelperShare = 0.8;  // of its speed that each adds
constexpr double kCoresToFillBus = 6;

// A GPU.
constexpr double kThreadRate = 2.5e8;  // work a second, along one thread
constexpr double kUnitRate = 4e10;     // on a busy multiprocessor
constexpr double kRealShare = 0.5;     // of the work; the rest is indexing
constexpr double kPeakShare = 0.6;     // of the peak figures that kernels reach
constexpr double kAlgebraStep = 0.4 * kMicro;
constexpr double kBusBandwidth = 12e9;
constexpr double kOpenForVariant = 0.1;   // seconds for one more program, beside those for its statements
constexpr double kUploadBandwidth = 4e8;  // with the copies that lay the data out
constexpr double kTile = 4;               // chains that share a pass over the data

// A leapfrog step on a GPU that keeps the trajectories.
constexpr double kStepKernels = 3;
constexpr double kStepPasses = 13;  // over a vector in its memory
constexpr double kStepCrossings =
    3.0 / 127;  // of the bus: a momentum, a draw and its gradient in a trajectory

// Stand-ins for figures that a driver does not give: those of a modest card.
constexpr double kUnknownFloat64Rate = 1e11;
constexpr double kUnknownFloat32Rate = 2e12;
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

// Of one core.
double lane_seconds(const Load& load, int lanes) {
  const Work& work = load.parallel;
  return ((work.operations + (kFunctionWork * work.functions)) / (kLaneRate * lanes)) +
         (work.lookups / kLookupRate);
}

double serial_seconds(const Load& load) {
  return (load.serial.operations + (kFunctionWork * load.serial.functions)) / kScalarRate;
}

double algebra_seconds(const Load& load, int lanes) {
  return (load.algebra.flops / (kLaneFlops * lanes)) + (load.algebra.elements / kElementRate);
}

double core_seconds(const Load& load, int lanes) {
  return lane_seconds(load, lanes) + serial_seconds(load) + algebra_seconds(load, lanes);
}

// How many times as fast a map runs with a chain's spare cores, given its time on one.
double gain_from_spare_cores(const Job& job, double seconds) {
  const double threads = std::floor(std::min(seconds / kShortestChunk, 1.0 * job.cores / job.all_chains()));
  return 1 + (kHelperShare * (std::max(threads, 1.0) - 1));
}

double memory_seconds(const Job& job, double gain) {
  const double bytes = job.demand.cpu.bytes;
  if (bytes <= kCacheBytes) return 0;
  const double alone = bytes / kCoreBandwidth;
  return std::max(job.turns() * alone / gain, job.all_chains() * alone / kCoresToFillBus);
}

Forecast on_cpu(const Job& job) {
  const CpuDemand& demand = job.demand.cpu;
  Load load = demand.rest;  // what is left to a chain's own core
  for (Load map : demand.maps) {
    map.scale(1 / gain_from_spare_cores(job, core_seconds(map, job.lanes)));
    load += map;
  }
  const double arithmetic = lane_seconds(load, job.lanes);
  const double gain = arithmetic > 0 ? lane_seconds(demand.total(), job.lanes) / arithmetic : 1;
  Forecast result{.start_seconds = kLlvmSeconds * demand.statements};
  set_gradient(
      result,
      {longest({{job.turns() * arithmetic, "arithmetic"}, {memory_seconds(job, gain), "memory bandwidth"}}),
       {job.turns() * serial_seconds(load), "sequential work"},
       {job.turns() * algebra_seconds(load, job.lanes), "dense algebra"}});
  return result;
}

bool exceeds_memory(double bytes, const Job& job, const targets::DeviceInfo& card) {
  const double usable = targets::usable_memory(card, job.device_memory);
  return usable > 0 && bytes > usable;
}

bool keeps_trajectories(const Job& job) {
  const Load& host = job.demand.gpu.host;
  const auto dimension = static_cast<int64_t>(job.demand.parameter_bytes / sizeof(double));
  return host.serial.operations + host.parallel.operations == 0 &&
         is_worth_keeping_on_device(job.chains, dimension);
}

// The time for the work of all chains that runs side by side.
Term throughput(const Job& job, const targets::DeviceInfo& card, double float64_rate) {
  const Demand& demand = job.demand;
  const double work = job.chains * demand.gpu.device.parallel.operations;
  const double reads = std::ceil(job.chains / kTile) * demand.data_bytes;
  const double stepping = keeps_trajectories(job) ? kStepPasses * demand.parameter_bytes : 0;
  const double traffic = reads + job.chains * (2 * demand.temporary_bytes + stepping);
  const bool streams = exceeds_memory(demand.data_bytes + kTile * demand.temporary_bytes, job, card);
  return longest({{2 * kRealShare * work / float64_rate, "float64 arithmetic"},
                  {work / (kUnitRate * or_else(card.units, kUnknownUnits)), "arithmetic"},
                  {traffic / (kPeakShare * or_else(card.bandwidth, kUnknownBandwidth)), "memory bandwidth"},
                  {streams ? reads / kBusBandwidth : 0, "copying data that does not fit in its memory"}});
}

Forecast on_gpu(const Job& job, const targets::DeviceInfo& card, const Overheads& overheads) {
  const Demand& demand = job.demand;
  const GpuDemand& gpu = demand.gpu;
  const Algebra& dense = gpu.device.algebra;
  Forecast result{.start_seconds = overheads.open + overheads.compile * demand.statements};
  if (dense.flops > 0) result.start_seconds += overheads.open_algebra;
  // Data can be streamed, and chains can take turns, but a factorisation needs its matrices at once.
  if (dense.flops > 0 && exceeds_memory(demand.temporary_bytes, job, card)) {
    set_gradient(result, {{INFINITY, "too little memory"}});
    return result;
  }

  const double float64_rate = kPeakShare * or_else(card.float64_rate, kUnknownFloat64Rate);
  const double round_trips = std::max(gpu.round_trips * job.chains, 1.0);
  const bool steps = keeps_trajectories(job);
  const double crossing_bytes = (steps ? kStepCrossings : 2) * demand.parameter_bytes + gpu.crossing_bytes;
  const double waits = round_trips * overheads.round_trip +
                       (gpu.kernels + (steps ? kStepKernels : 0)) * overheads.kernel +
                       job.chains * crossing_bytes / kBusBandwidth;
  const double algebra = job.chains * dense.flops / float64_rate + dense.rows * kAlgebraStep;
  result.host_seconds = job.turns() * core_seconds(gpu.host, job.lanes);
  set_gradient(result, {throughput(job, card, float64_rate),
                        {waits, "round trips"},
                        {gpu.longest_path / kThreadRate, "sequential work"},
                        {algebra, "dense algebra"},
                        {result.host_seconds / job.processes, "work that stays on the host"}});
  result.gradient_seconds *= job.processes;  // they take turns on the card
  return result;
}

// A CPU behind OpenCL: the same cores, with a driver in between and without our vector code.
Forecast on_opencl_cpu(Job job) {
  job.lanes = 1;
  Forecast result = on_cpu(job);
  result.start_seconds = kOpenCl.open + kOpenCl.compile * job.demand.statements;
  result.gradient_seconds += kOpenCl.round_trip + job.demand.gpu.kernels * kOpenCl.kernel;
  return result;
}

// Twice the lanes halve the arithmetic, and the functions' polynomials are shorter too. Lookups gain nothing.
void demote(Load& load, double share) {
  constexpr double kSavedOfFunction = 0.65;
  load.parallel.operations *= 1 - (share / 2);
  load.parallel.functions *= 1 - (share * kSavedOfFunction);
  if (load.algebra.elements == 0) load.algebra.flops *= 1 - (share / 2);
}

void demote(Job& job, targets::DeviceInfo& card) {
  const double share = job.shares.float32_work;
  Demand& demand = job.demand;
  for (Load& map : demand.cpu.maps) demote(map, share);
  demote(demand.cpu.rest, share);
  demand.cpu.bytes *= job.shares.float32_data;
  demand.data_bytes *= job.shares.float32_data;
  demand.temporary_bytes *= 1 - (share / 2);
  // Even where float64 runs at half the rate, functions such as exp take a tenth of the instructions.
  constexpr double kSavedOnGpu = 0.45;
  demand.gpu.device.parallel.operations *= 1 - (share * kSavedOnGpu);
  demand.gpu.longest_path *= 1 - (share * kSavedOnGpu);
  // The whole of the work goes at one rate, between the two.
  const double float64_rate = or_else(card.float64_rate, kUnknownFloat64Rate);
  card.float64_rate =
      1 / ((share / or_else(card.float32_rate, kUnknownFloat32Rate)) + ((1 - share) / float64_rate));
  // But not a factorisation's.
  if (Algebra& dense = demand.gpu.device.algebra; dense.rows > 0)
    dense.flops *= card.float64_rate / float64_rate;
}

void drop_derivatives(Job& job) {
  Demand& demand = job.demand;
  demand.scale_work(job.shares.value_work);
  demand.temporary_bytes *= job.shares.value_work;
  for (int* statements : {&demand.statements, &demand.cpu.statements})
    *statements = static_cast<int>(*statements * job.shares.value_statements);
}

const targets::DeviceInfo& host() {
  static const targets::DeviceInfo kHost{.id = "cpu"};
  return kHost;
}

// The share of the bytes of a program's data that are reals.
double real_share_of_data(const ir::Program& program) {
  double bytes = 0;
  for (const ir::Stmt* stmt : program.entry().body->stmts) {
    if (stmt->op == ir::Op::Data) bytes += static_cast<double>(stmt->data->reals.size() * sizeof(double));
  }
  return bytes / std::max(data_bytes_of(program), 1.0);
}

}  // namespace

Forecast forecast(Job job, targets::DeviceInfo device, Variant variant) {
  if (!device.has_float64 && variant != Variant::Float32Gradient) device = host();
  if (variant == Variant::Float32Gradient) demote(job, device);
  if (variant == Variant::Value) drop_derivatives(job);
  const Overheads& overheads = device.id.starts_with("cuda") ? kCuda : kOpenCl;
  Forecast result = device.id == "cpu" ? on_cpu(job)
                    : device.is_gpu    ? on_gpu(job, device, overheads)
                                       : on_opencl_cpu(job);
  result.device = device.id;
  if (device.id == "cpu") {
    result.gradient_seconds += job.turns() * kCallSeconds;
  } else if (variant != Variant::Gradient && device.has_float64) {
    result.start_seconds = kOpenForVariant + (overheads.compile * job.demand.statements) +
                           (job.demand.data_bytes / kUploadBandwidth);
  }
  return result;
}

Forecast forecast(const Job& job, const targets::DeviceInfo& device) {
  Forecast result = forecast(job, device, device.has_float64 ? Variant::Gradient : Variant::Float32Gradient);
  if (!job.allows_float32) return result;
  const Forecast value = forecast(job, device, Variant::Value);
  const double correction = value.gradient_seconds / kTypicalSteps;
  if (!device.has_float64) {
    result.start_seconds += value.start_seconds + (kTypicalGradients * correction);
    return result;
  }
  const Forecast float32 = forecast(job, device, Variant::Float32Gradient);
  Forecast mixed = result;
  mixed.start_seconds += float32.start_seconds + value.start_seconds;
  mixed.mixed_share = (float32.gradient_seconds + correction) / result.gradient_seconds;
  return mixed.fit_seconds() < result.fit_seconds() ? mixed : result;
}

Job typical_job(const ir::Program& gradient, const ir::Program& density) {
  constexpr int kLanes = 4;
  Job job{.demand = {.cpu = cpu_demand_of(gradient, {.lanes = kLanes})},
          .chains = 1,
          .cores = 1,
          .lanes = kLanes};
  const auto beside_gradient = [&](const auto& measure) {
    return std::min(1.0,
                    measure(*density.entry().body) / std::max<double>(measure(*gradient.entry().body), 1));
  };
  const double demoted = passes::PrecisionPlan(gradient.entry(), {}).demoted_share();
  job.shares = {.float32_work = demoted,
                .float32_data = 1 - (demoted * real_share_of_data(gradient) / 2),
                .value_work = beside_gradient([](const ir::Block& body) { return analysis::cost_of(body); }),
                .value_statements = beside_gradient(analysis::statement_count)};
  return job;
}

double typical_cycles(const Job& typical) {
  constexpr double kHertz = 3e9;
  return kHertz * on_cpu(typical).gradient_seconds;
}

}  // namespace stanpede::compiler
