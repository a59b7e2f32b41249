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
inline std::string chunk_function_name(size_t map) { return "chunk" + std::to_string(map); }

// The text depends on the data's shapes and integers, but not on its reals.
struct Code {
  std::string assembly;  // defines kEntryName, an Entry
  std::vector<Request> requests;
  Constants constants;
  Arena arena;
  std::vector<Chunking> chunkings;  // each has an Entry of its chunk_function_name
  Arena chunk_arena;
};

Code generate_code(ir::Program& program, const Processor& processor, Effort effort);

}  // namespace stanpede::targets::cpu
