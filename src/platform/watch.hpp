// Runs work so that it can be stopped. See Note [Stopping].
#pragma once

#include <functional>

#include "platform/interrupt.hpp"

namespace stanpede {

// Runs work on a thread of its own, and rethrows what it throws. Meanwhile the caller calls `look` at each
// tick, which may ask for a stop, and must not throw. Within other watched work, that work's Interrupt holds,
// and `look` is not needed. With no thread to spare, this is run_here.
//
// Nothing can end a kernel. So if after a request to stop the work stays in one DeviceWait for three seconds,
// its thread is abandoned, with all that it holds, and this throws Interrupted.
void run_watched(const std::function<void()>& work, const std::function<void(Interrupt&)>& look = {});

// The same for a command, which stop_signal() stops.
void run_until_stop_signal(const std::function<void()>& work);

// Runs work on the calling thread, at no more cost than a few system calls. On the main thread, a SIGINT,
// SIGTERM or SIGALRM that has a handler also ends its loops at once. If the work is in a DeviceWait both
// then, and at another signal two seconds or more later, that one ends the process.
void run_here(const std::function<void()>& work);

// For a signal's handler that is installed within run_here.
void interrupt_work_here();

// Marks a wait for a device, in which no lock may be held. An abandoned thread never leaves the destructor.
class DeviceWait {
 public:
  DeviceWait();
  DeviceWait(const DeviceWait&) = delete;
  ~DeviceWait();
};

// If so, nothing that a device uses may be freed: that would wait for the kernel, or pull memory from under
// it.
bool has_abandoned_work();

}  // namespace stanpede
