#include "platform/child_process.hpp"

#include "platform/system.hpp"

namespace stanpede {

HomeProcess::HomeProcess() : id_(os::process_id()) {}

bool HomeProcess::is_this_one() const { return id_ == os::process_id(); }

}  // namespace stanpede
