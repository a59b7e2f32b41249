// The folder that `sample` writes: chain-1.csv and so on. Nothing else in it is ever touched.
#pragma once

#include <string>

#include "cli/commands.hpp"

namespace stanpede::cli {

// Changes nothing. Throws InputError if the folder holds draws that may not be replaced.
std::string choose_fit_folder(const SampleArguments& arguments);

// Makes the folder and, if `overwrite`, removes its draws.
void prepare_fit_folder(const std::string& folder, bool overwrite);

// The uncut draws are all those of a chain that had to be cut to the others' length.
enum class ChainFile { Draws, UncutDraws, Config, Metric };

// Chains count from 1.
std::string chain_file_name(int chain, ChainFile kind);

}  // namespace stanpede::cli
