// One run of an algorithm. It works on threads of its own, while Python's shows its progress.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "fitting/output/memory_table.hpp"
#include "fitting/summary/warnings.hpp"

namespace stanpede::python {

struct Run {
  std::atomic<int64_t> steps = 0;
  std::atomic<int64_t> total_steps = 0;  // 0 where that is not known
  std::atomic<bool> in_warmup = false;

  // These are read only once the run has ended.
  fitting::MemoryTable table;
  std::vector<fitting::Warning> warnings;
  std::string comments;  // the settings, as a Stan CSV file has them
};

}  // namespace stanpede::python
