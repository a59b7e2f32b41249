#pragma once

#include <string>

#include "model/model.hpp"

namespace stanpede::cli {

// All that `stanpede explain` prints. `chains` and `threads` are those for which the model was made.
std::string explain_text(const model::Model& model, int chains, bool measure, int threads);

}  // namespace stanpede::cli
