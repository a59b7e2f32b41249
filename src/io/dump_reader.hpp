// R's dump format, as dump() and rstan's stan_rdump() write it: `name <- value`, with column-major arrays.
#pragma once

#include <string>
#include <string_view>

#include "io/variable.hpp"

namespace stanpede::io {

// `file` is the text's name, for messages.
Variables read_dump_variables(std::string_view text, const std::string& file);

}  // namespace stanpede::io
