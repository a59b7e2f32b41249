// From a command's arguments to a compiled model.
#pragma once

#include <memory>

#include "cli/commands.hpp"
#include "model/model.hpp"

namespace stanpede::cli {

// What the program prints goes to standard error.
model::ModelOptions model_options(const ModelArguments& arguments, int chains);

std::unique_ptr<model::Model> load_model(const ModelArguments& arguments, const model::ModelOptions& options);

}  // namespace stanpede::cli
