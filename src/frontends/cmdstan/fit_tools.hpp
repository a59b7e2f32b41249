// CmdStan's two programs that read a fit, given the words after their names.
#pragma once

#include <string>
#include <vector>

namespace stanpede::cmdstan {

void run_stansummary(const std::vector<std::string>& words);
void run_diagnose(const std::vector<std::string>& words);

}  // namespace stanpede::cmdstan
