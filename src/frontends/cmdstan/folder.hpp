// The folder that stands in for CmdStan's, and the work of its makefile.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// Where a launcher from this folder looks for stanpede first: here, then wherever the folder's link leads by
// then.
std::vector<std::string> engine_places(const std::string& folder);

// Whether $CMDSTAN names a folder of CmdStan itself. cmdstanpy keeps its choice of folder there.
bool variable_names_cmdstan();

// Gives the value of one of make's variables. FROM_FILES lists those that a makefile has set.
using MakeVariables = std::function<std::string(const std::string& name)>;

// These two run in the folder. The second takes make's command line.
void make_model(const std::string& target, const MakeVariables& variables);
void run_make(const std::vector<std::string>& words);

}  // namespace stanpede::cmdstan
