// How much memory the process may take, and what to say when that is not enough. Sizes are in bytes.
#pragma once

#include <new>
#include <string_view>

#include "support/errors.hpp"

namespace stanpede {

// The machine's memory, or a container's or job's quota if that is less.
double memory_limit();

// What may still be mapped, touched or not, under `ulimit -v`, `ulimit -d` or strict overcommit. Infinite
// without those.
double address_space_left();

// What `new` throws. See operator_new.cpp.
class AllocationFailure : public std::bad_alloc {
 public:
  explicit AllocationFailure(double bytes) : bytes(bytes) {}
  double bytes;
};

// Throws AllocationFailure for a large block that the process could not fill. Linux may well grant it, and
// then kills the process without a word.
void check_room_for(double bytes);

class OutOfMemory : public InputError {
 public:
  // `purpose` follows "not enough memory for", and `advice` says how to need less.
  OutOfMemory(const std::bad_alloc& failure, std::string_view purpose, std::string_view advice);
  // Where no more is known of the purpose.
  explicit OutOfMemory(const std::bad_alloc& failure);
};

}  // namespace stanpede
