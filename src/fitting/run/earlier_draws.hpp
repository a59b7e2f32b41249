// The draws of an earlier run as input: for generated quantities, as a mode, or as starts.
#pragma once

#include "fitting/output/point_table.hpp"
#include "io/chain_reader.hpp"

namespace stanpede::fitting {

using Points = std::vector<std::vector<double>>;

// A chain's draws, unconstrained. Its columns are found by name. Throws InputError if it lacks a parameter or
// has no draws, or if a draw breaks a constraint.
Points read_points(const model::Model& model, io::ChainReader& chain);

// The last draw alone, such as an optimizer's mode.
std::vector<double> read_last_point(const model::Model& model, io::ChainReader& chain);

// Of the values that the chains have for the parameters.
std::string parameters_fingerprint(const model::Model& model, const io::ChainReaders& chains);

// `count` draws at random, all different as far as there are enough.
Points pick_points(const model::Model& model, const io::ChainReaders& chains, int count, uint64_t seed);

// A chain of rows for each chain of points, with only the generated quantities. It needs no density. Throws
// InputError if the program has none. With the seed and ids of a fit that was not thinned, the random numbers
// are that fit's.
RunOutcome run_generate(const model::Model& model, const RunSettings& run, std::span<const Points> chains,
                        Sink& sink);

}  // namespace stanpede::fitting
