// The processes that Open MPI's `mpirun` started together. Its library is opened only then.
#pragma once

#include <optional>
#include <span>

namespace stanpede::ranks {

// Whether `mpirun` started more than this process.
bool are_launched();

// Until `start` there is one rank, numbered 0. So Python, which never calls it, is on its own in each.
int count();
int own();
int own_on_this_machine();

struct Binding {
  int own_cores;
  int launchers_cores;
};
// Set if `mpirun` has bound this machine's ranks to fewer cores than it may use itself.
std::optional<Binding> binding_with_idle_cores();

// All ranks call each of these together, from one thread at a time. They throw DeviceError if MPI cannot be
// loaded, or if this rank is told to stop while it waits: that is how `mpirun` passes on the death of
// another.
void start();
void broadcast_from_first(std::span<double> numbers);
void sum_into_first(std::span<double> numbers);
void finish();

}  // namespace stanpede::ranks
