// Stan's JSON: numbers, rectangular arrays, and tuples as objects, with NaN and the infinities quoted or
// bare.
#pragma once

#include <string>

#include "io/variable.hpp"

namespace stanpede::io {

// A file that is one object. `file` is its name, for messages.
Variables read_json_variables(std::string text, const std::string& file);

// A file that is one array.
Variable read_json_array(std::string text, const std::string& file);

}  // namespace stanpede::io
