// Turns arrays so that iterations that run side by side reach neighbouring elements.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Takes scheduled value form, and keeps the schedule.
ir::Program choose_layouts(const ir::Program& program);

}  // namespace stanpede::passes
