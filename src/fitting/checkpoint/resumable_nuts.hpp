// NUTS into a folder, with checkpoints. If the folder resumes, each of these takes its checkpoint into
// account.
#pragma once

#include "fitting/checkpoint/fingerprints.hpp"
#include "fitting/output/folder_sink.hpp"
#include "fitting/run/nuts.hpp"

namespace stanpede::fitting {

// The seed, for a user who gives none, and the seconds that the run has taken.
struct EarlierRun {
  uint64_t seed = 0;
  double seconds = 0;
};

std::optional<EarlierRun> earlier_run(const FitFolder& folder);

// As `with_defaults`. A resumed run keeps those that it began with, which may be another device's or
// release's.
NutsSettings with_defaults(const FitFolder& folder, const model::Model& model, NutsSettings settings,
                           std::optional<inference::Adaptation> adaptation, std::optional<int> warmup);

// As `run_nuts`. Throws InputError, and changes nothing, if the checkpoint is of another program, other data
// or other settings. Only the number of draws may differ.
Outcome run_resumable_nuts(const model::Model& model, const Fingerprints& inputs,
                           const NutsSettings& settings, const Starts& starts, FolderSink& sink,
                           const Monitor& monitor, WarningsTaker take_warnings);

}  // namespace stanpede::fitting
