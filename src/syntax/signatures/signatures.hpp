// What each built-in function takes and gives.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/types.hpp"

namespace stanpede::syntax {

struct Signature;

struct Slot {
  Type type;  // a Tuple without members stands for any tuple
  bool data_only = false;
  std::shared_ptr<const Signature>
      callback;  // if the type is Function: the form that the user's function has
};

struct Signature {
  std::vector<Slot> slots;
  Type result;
  // Whether more arguments may follow. They go to the callback, which is variadic too. Where only the
  // callback is, it gets the members of the tuple in the next slot.
  bool variadic = false;
};

// In alphabetical order. Densities are listed as foo_lpdf and foo_lpmf only.
std::vector<std::string> builtin_names();

bool is_builtin(std::string_view name);

// Where a function takes arrays of any depth, only depths up to `max_array_rank` are sure to be listed.
std::vector<Signature> builtin_signatures(std::string_view name, int max_array_rank);

// "vector f(real, data array[] real, ...)"
std::string to_string(std::string_view name, const Signature& signature);

}  // namespace stanpede::syntax
