// What one gradient of one chain asks of a CPU and of a GPU, as their schedulers would map it.
#pragma once

#include <vector>

#include "ir/ir.hpp"
#include "targets/cpu/processor.hpp"

namespace stanpede::compiler {

struct Work {
  double operations = 0;  // in additions, as analysis::cost_of counts
  double functions = 0;   // calls of exp, log and the like, among those
  double lookups = 0;     // gathers and scatters, among those
};

// Of routines.
struct Algebra {
  double flops = 0;
  double elements = 0;  // of their results, but for products, which take only their flops
  double rows = 0;      // of all their results, which wait for one another
};

// What one processor has to do.
struct Load {
  Work parallel;  // on SIMD lanes, or on the threads of a GPU
  Work serial;
  Algebra algebra;
  double guessed = 0;  // the operations in loops whose length is only known as they run

  Load& operator+=(const Load& other);
  void scale(double factor);
};

struct CpuDemand {
  std::vector<Load> maps;  // that no loop holds, so that spare cores can share each
  Load rest;
  double bytes = 0;  // that a gradient reads and writes, of the data and of its temporaries
  int statements = 0;

  Load total() const;
};

struct GpuDemand {
  Load device;
  Load host;
  double longest_path = 0;  // the device's operations that must be done in order, given any number of threads
  double kernels = 0;
  double round_trips = 0;     // of each chain; 0 if the host has no part, so that all chains share one
  double crossing_bytes = 0;  // of the arrays that those carry
};

struct Demand {
  CpuDemand cpu;
  GpuDemand gpu;
  // The rest are of the GPU's gradient.
  double data_bytes = 0;  // which all chains share
  double temporary_bytes = 0;
  double parameter_bytes = 0;
  int statements = 0;

  bool is_guesswork() const;
  // As if the loops ran `factor` times as long.
  void scale_work(double factor);
};

// These take value form, before scheduling. The GPU is a large card with its algebra library.
Demand demand_of(const ir::Program& gradient_for_cpu, const ir::Program& gradient_for_gpu,
                 const targets::cpu::Processor& processor);
CpuDemand cpu_demand_of(const ir::Program& gradient, const targets::cpu::Processor& processor);
double data_bytes_of(const ir::Program& program);

}  // namespace stanpede::compiler
