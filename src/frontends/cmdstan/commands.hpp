// What the program offers as a stand-in for CmdStan. See docs/cmdstan.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// Lays out a folder that CmdStan's clients accept, or renews one, whose make/local stays.
void lay_out_folder(const std::string& folder);

// The first argument of every call from that folder's scripts and from model executables. Stored executables
// rely on it.
inline constexpr std::string_view kToolFlag = "--as-cmdstan";

// Takes the words after kToolFlag, prints its own errors, and gives CmdStan's exit status.
int run_tool(const std::vector<std::string>& words);

}  // namespace stanpede::cmdstan
