// The four ways in which stanpede fails. Each has its own exit status.
#pragma once

#include <stdexcept>
#include <string>

#include "support/source.hpp"

namespace stanpede {

// A fault in the model, the data or a file (exit status 1).
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  // Shows the position, the message, the line with a caret, and then the hint: what would be valid.
  InputError(const Location& where, const std::string& message, const std::string& hint = {});
};

// A wrong call (exit status 2).
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A device that is missing or failed (exit status 3).
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A bug of ours (exit status 70).
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

// Throws InternalError unless an invariant holds.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

}  // namespace stanpede
