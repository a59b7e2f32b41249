// How CmdStan derives the names of files from its arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanpede::cmdstan {

// ".csv" for "fit/draws.csv". Empty if there is none.
std::string_view ending_of(std::string_view path);

// "fit/draws_metric.json" for "fit/draws.csv" and "_metric.json".
std::string with_ending(std::string_view path, std::string_view ending);

// Throws UsageError if the output would replace a file of Stan code. An executable may lie far from its
// program, so this goes by the ending.
void refuse_stan_file(const std::string& output);

// A name for each chain, from a list with commas or from a pattern: "draws.csv" gives "drawsTAG_3.csv" for
// chain 3, unless that is the only one. Throws UsageError for a list of another length.
std::vector<std::string> chain_file_names(const std::string& given, int chains, int first_id,
                                          std::string_view tag = "");

// The same for files to read, which are just one if all chains share the plain name.
std::vector<std::string> input_file_names(const std::string& given, int chains, int first_id);

// The same for CSV files to write, which get that ending if they have none.
std::vector<std::string> csv_file_names(const std::string& given, int chains, int first_id,
                                        std::string_view tag = "");

}  // namespace stanpede::cmdstan
