#pragma once

namespace stanpede::cli {

// The whole program: runs a command line, reports any fault, and gives the exit status.
[[gnu::visibility("default")]] int run(int count, const char* const* words);

}  // namespace stanpede::cli
