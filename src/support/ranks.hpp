// The processes that Open MPI's `mpirun` started together. Its library is opened only then.
#pragma once

#include <span>

namespace stanpede::ranks {

// Outside `mpirun` there is one rank, numbered 0.
int count();
int own();
int own_on_this_machine();

// All ranks call each of these together, from one thread at a time. They throw DeviceError if MPI cannot be
// loaded, or if this rank is told to stop while it waits: that is how `mpirun` passes on the death of
// another.
void start();
void broadcast_from_first(std::span<double> numbers);
void sum_into_first(std::span<double> numbers);
void finish();

}  // namespace stanpede::ranks
