// What one gradient of one chain asks of whichever device runs it.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::compiler {

// Work counts additions, as analysis::cost_of does.
struct Demand {
  double parallel_work = 0;   // within maps
  double outermost_work = 0;  // the part of that in maps that no loop holds, which spare cores can share
  double longest_map = 0;     // the work of the longest such map
  double serial_work = 0;     // outside maps
  double host_work = 0;       // that has no GPU form; it is not among the above
  double longest_path = 0;    // of work that must be done in order, were there a thread for every iteration
  double functions = 0;       // calls of exp, log and the like, within maps
  double lookups = 0;         // gathers and scatters, within maps
  double guessed_work = 0;    // in loops whose length is only known as they run
  int phases = 0;             // wide maps, each of which takes a kernel
  int host_visits = 0;        // how often a GPU must hand over to the host

  // Dense algebra: operations, elements of results, and rows that wait for one another.
  double algebra_flops = 0;
  double algebra_elements = 0;
  double algebra_steps = 0;
  double host_flops = 0;  // of the decompositions that only the host has

  double data_bytes = 0;  // which all chains share
  double temporary_bytes = 0;
  double parameter_bytes = 0;
  int statements = 0;

  bool is_guesswork() const { return 2 * guessed_work > parallel_work + serial_work + host_work; }
  // As if the loops ran `factor` times as long.
  void scale_work(double factor);
};

// Takes an optimised gradient in value form.
Demand demand_of(const ir::Program& gradient);

}  // namespace stanpede::compiler
