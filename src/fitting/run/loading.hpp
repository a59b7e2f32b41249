// From a program and its data to a compiled model.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/data_file.hpp"
#include "model/model.hpp"

namespace stanpede::fitting {

// Takes a remark that is no fault, such as one on old syntax.
using NoteTaker = std::function<void(std::string_view)>;

// Parses and type-checks.
std::shared_ptr<const syntax::Program> load_program(const SourceFile& source,
                                                    const std::vector<std::string>& include_paths,
                                                    const NoteTaker& note);

// With `over_ranks`, on an MPI rank other than 0, this serves rank 0 and does not return.
std::unique_ptr<model::Model> load_model(std::shared_ptr<const syntax::Program> program, io::DataFile data,
                                         const model::ModelOptions& options);

// For ModelOptions::dump: writes numbered files.
std::function<void(std::string_view title, std::string_view text)> dump_into(const std::string& folder);

}  // namespace stanpede::fitting
