// Stands in for stanc: as bin/stanc, and in the making of a model's executable.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede::syntax {
struct Program;
}

namespace stanpede::cmdstan {

// bin/stanc, given the words after its name. Throws InputError for a faulty program, and UsageError for a
// wrong call.
void run_stanc(const std::vector<std::string>& words);

struct PackedProgram {
  std::string model_name;  // from --name, else "m_model" for m.stan
  std::string text;        // the program and each file that it includes, under their names for messages
};

// Checks the program, and prints its warnings on standard error. `words` are those of STANCFLAGS.
PackedProgram pack_program(const std::string& path, const std::vector<std::string>& words);

// The checked program again, from PackedProgram::text alone. It reads no file and prints nothing.
std::shared_ptr<const syntax::Program> unpack_program(std::string_view text);

}  // namespace stanpede::cmdstan
