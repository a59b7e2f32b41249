// Threads with stacks deep enough for the compiler, and for a Stan program's own recursion.
#pragma once

#include <functional>

namespace stanpede {

// The cores that this process may use: its affinity and its container's quota count.
int available_cores();

// Calls work(0) to work(count - 1), each on a new thread, and waits for all. Rethrows the first one's
// exception.
void run_on_threads(int count, const std::function<void(int)>& work);

}  // namespace stanpede
