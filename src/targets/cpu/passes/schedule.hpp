// Chooses the Maps that run on SIMD lanes.
#pragma once

#include "analysis/remarks.hpp"
#include "ir/ir.hpp"
#include "targets/cpu/processor.hpp"

namespace stanpede::targets::cpu {

// Takes value form, and marks at most one Map of each nest Mapping::Lanes.
void schedule_for_cpu(ir::Program& program, const Processor& processor, analysis::Remarks* remarks = nullptr);

}  // namespace stanpede::targets::cpu
