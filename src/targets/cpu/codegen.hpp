// Buffer form to LLVM's assembly language.
#pragma once

#include <string>
#include <vector>

#include "targets/cpu/host.hpp"
#include "targets/cpu/jit.hpp"
#include "targets/cpu/regions.hpp"

namespace stanpede::targets::cpu {

inline constexpr const char* kEntryName = "run";

// The text depends on the data's shapes and integers, but not on its reals.
struct Code {
  std::string assembly;  // defines kEntryName, an Entry
  std::vector<Request> requests;
  Constants constants;
  Arena arena;
};

Code generate_code(const ir::Program& program, const Processor& processor, Effort effort);

}  // namespace stanpede::targets::cpu
