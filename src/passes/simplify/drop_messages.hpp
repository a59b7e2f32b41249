#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Makes checks silent: no message is built for them. For code that only reports that a point was rejected.
ir::Program drop_messages(const ir::Program& program);

}  // namespace stanpede::passes
