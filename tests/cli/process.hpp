#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stanpede {

using Process = intptr_t;

// It runs in `folder`, and prints into the files "out" and "err" there.
Process start_process(std::vector<std::string> words, const std::string& folder);
// As Ctrl-C does, but not on Windows.
void interrupt_process(Process process);
// Gives the exit status, or -1.
int finish_process(Process process);

}  // namespace stanpede
