// Random numbers in transformed data make the seed a part of the model: parameters that were fitted under one
// seed mean nothing under another.
#pragma once

#include <cstdint>
#include <optional>

#include "fitting/run/loading.hpp"
#include "io/chain_reader.hpp"

namespace stanpede::fitting {

bool has_random_transformed_data(const syntax::Program& program);

// The seed that repeats a fit's random numbers: none unless stanpede drew all its chains with the same one.
std::optional<uint64_t> seed_of_fit(const io::ChainReaders& chains);

// A run on a fit's draws gives its transformed data the fit's seed, or failing that its own. This says which,
// if it matters and they may differ.
void note_data_seed(const syntax::Program& program, std::optional<uint64_t> fit_seed, uint64_t run_seed,
                    const NoteTaker& note);

}  // namespace stanpede::fitting
