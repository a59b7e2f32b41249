// The small programs that hand their work to stanpede: scripts for sh, or on Windows copies of stanpede.exe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// What a launcher starts: this program, or on Windows its library.
std::string own_engine();

// One that runs a tool of stanpede's; with no `tool`, the one that its first argument names. It tries the
// `engines` in turn, then that of the folder in $CMDSTAN, then the one on PATH.
std::string tool_launcher(const std::vector<std::string>& engines, const std::string& tool);

// One that runs the model that `fields` describe, which it holds as they are.
std::string model_launcher(const std::vector<std::string>& engines, const std::string& fields);

// Leaves at `path` something that runs as stanpede does, and that leads launchers to it.
void publish_engine(const std::string& path);

// Of a file that starts so.
bool is_program(std::string_view start);

}  // namespace stanpede::cmdstan
