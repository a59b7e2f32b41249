// stanc's command line.
#pragma once

#include <string>
#include <vector>

#include "syntax/format/format.hpp"

namespace stanpede::cmdstan {

struct StancFlags {
  enum class Job : uint8_t { Check, Info, Format, Help, Version };

  Job job = Job::Check;
  std::string program;
  std::string name;
  std::string name_in_messages;
  std::string output;
  bool prints_header = false;
  bool warns_pedantic = false;
  bool warns_unassigned = false;
  syntax::LoadOptions load;
  syntax::FormatOptions format;
};

// Throws UsageError.
StancFlags parse_stanc_flags(const std::vector<std::string>& words);

std::string stanc_help();

}  // namespace stanpede::cmdstan
