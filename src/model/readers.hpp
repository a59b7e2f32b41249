// Files as lowering asks for them. A reader refers to its file.
#pragma once

#include "io/data_file.hpp"
#include "lower/lowering.hpp"

namespace stanpede::model {

lower::Reader data_reader(const io::DataFile& file);

// Gives null for a variable that the file lacks.
lower::Reader optional_reader(const io::DataFile& file);

}  // namespace stanpede::model
