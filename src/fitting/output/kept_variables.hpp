// Which of a model's variables a fit writes.
#pragma once

#include <string>
#include <vector>

#include "model/model.hpp"

namespace stanpede::fitting {

// Those of `keep`, or all if it is empty, but for those of `drop`. An entry may list names with commas.
// Throws UsageError for a name that has no columns to choose.
model::Keep kept_variables(const model::Model& model, const std::vector<std::string>& keep,
                           const std::vector<std::string>& drop);

}  // namespace stanpede::fitting
