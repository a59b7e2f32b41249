// Buffer form to LLVM's assembly language.
#pragma once

#include <string>
#include <vector>

#include "targets/cpu/codegen/regions.hpp"
#include "targets/cpu/passes/chunking.hpp"
#include "targets/cpu/runtime/host.hpp"
#include "targets/cpu/runtime/jit.hpp"

namespace stanpede::targets::cpu {

inline constexpr const char* kEntryName = "run";
inline std::string piece_name(size_t cut) { return "piece" + std::to_string(cut); }

// The text depends on the data's shapes and integers, but not on its reals.
struct Code {
  std::string assembly;  // defines kEntryName, an Entry
  std::vector<Request> requests;
  Constants constants;
  Arena arena;
  std::vector<Cut> cuts;  // each has an Entry of its piece_name
  Arena piece_arena;
};

Code generate_code(ir::Program& program, const Processor& processor, Effort effort);

}  // namespace stanpede::targets::cpu
