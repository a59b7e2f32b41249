// What `explain` shows of one kernel.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/remarks.hpp"
#include "ir/ir.hpp"

namespace stanpede::targets {

// On the CPU, a kernel is a loop nest, a routine, or the short statements between two of those.
struct KernelReport {
  std::string device;
  std::map<int, double> work;       // estimated, for each line of the program; line 0 is the compiler's own
  int64_t parallel_iterations = 1;  // for one chain
  double seconds = 0;               // if measured: for a GPU's whole batch, or for one chain on the host

  // Takes buffer form.
  void add(const ir::Stmt& stmt);
  double total_work() const;
};

struct Inspection {
  std::vector<KernelReport> kernels;
  analysis::Remarks remarks;
};

// Inputs of a program, one for each chain.
using Points = std::span<const std::vector<double>>;

}  // namespace stanpede::targets
