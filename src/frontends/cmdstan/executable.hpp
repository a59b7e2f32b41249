// A model's executable: a launcher that hands itself to stanpede, followed by the program. It is a stored
// format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

struct Executable {
  std::string model_name;
  std::string program;  // see pack_program
  std::string stanc_flags;

  // What make was told.
  bool threads = false;
  bool mpi = false;
  bool no_range_checks = false;
  bool opencl = false;
  std::string opencl_ids;  // "PLATFORM:DEVICE", or empty

  bool chosen_by_variable = false;  // $CMDSTAN named the folder that built it

  std::string path;  // from which it was read
};

std::string executable_text(const Executable& executable, const std::vector<std::string>& engines);

// Throws InputError, which names `path`, for text that is damaged or of a later format.
Executable parse_executable(std::string_view text, const std::string& path);

}  // namespace stanpede::cmdstan
