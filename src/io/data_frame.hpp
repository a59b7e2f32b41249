// Draws that pandas or R has saved from a data frame, with its columns of row numbers and chains.
#pragma once

#include "io/chain_reader.hpp"

namespace stanpede::io {

// Whether it has such a column.
bool is_data_frame(const ChainFacts& facts);

// A reader for each of its chains, without those columns. They hold their draws in memory, as the frame did.
ChainReaders split_data_frame(ChainReader& frame);

}  // namespace stanpede::io
