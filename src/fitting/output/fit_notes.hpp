// What a fit's report needs beyond the draws and their comments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fitting/summary/warnings.hpp"

namespace stanpede::fitting {

struct FitNotes {
  std::string program;            // its text
  double load_seconds = 0;        // reading and compiling
  double run_seconds = 0;         // by the clock
  std::vector<Warning> warnings;  // those that the rows do not show
  int64_t gradients = 0;          // of all chains, with warm-up; written for benchmarks, and not read back
};

constexpr std::string_view kNotesFile = "stanpede-fit.json";

void write_fit_notes(const std::string& folder, const FitNotes& notes);

// Empty ones if the folder has none, as one of CmdStan's has not.
FitNotes read_fit_notes(const std::string& folder);

// Those of the folder that these paths name, or of the one in which they are all chain-N files.
FitNotes find_fit_notes(const std::vector<std::string>& paths);

}  // namespace stanpede::fitting
