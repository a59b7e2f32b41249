// The folder that stands in for CmdStan's, and the work of its makefile.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// Where a script from this folder looks for stanpede first: here, then wherever the folder's link leads by
// then.
std::vector<std::string> engine_places(const std::string& folder);

// Whether $CMDSTAN names a folder of CmdStan itself. cmdstanpy keeps its choice of folder there.
bool variable_names_cmdstan();

// Builds the model that the makefile names in the environment. It runs in the folder.
void make_model();

}  // namespace stanpede::cmdstan
