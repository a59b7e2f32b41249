// Runs NUTS, or one of its kin in inference::Engine, on a model, into a sink.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fitting/output/earlier_chain.hpp"
#include "fitting/output/sink.hpp"
#include "fitting/run/precision.hpp"
#include "fitting/run/starts.hpp"
#include "fitting/summary/warnings.hpp"
#include "inference/hmc/sampler.hpp"
#include "inference/settings.hpp"
#include "io/run_record.hpp"
#include "support/archive.hpp"

namespace stanpede::fitting {

struct NutsSettings {
  inference::ChainSettings chain;
  int chains = settings::kChains.preset;
  int thin = settings::kThin.preset;
  int until_ess = settings::kUntilEss.preset;  // if not 0, `chain.draws` is only the first round's
  Precision precision = Precision::Auto;
  int threads = 1;
  model::Keep keep;  // the variables to write
  bool explains_warmup_rejection = false;
  std::vector<inference::Vector> inverse_metrics;  // to start from: none, one for all chains, or one for each
};

// Our own front ends' choices for this model, where the user has made none. A program without parameters gets
// no warm-up, and only runs its generated quantities.
NutsSettings with_defaults(const model::Model& model, NutsSettings settings,
                           std::optional<inference::Adaptation> adaptation, std::optional<int> warmup);

// Called about twenty times a second, one call at a time, on any thread. False stops the run.
using Monitor = std::function<bool(const inference::Progress&)>;

struct Outcome {
  bool stopped = false;           // by the monitor
  std::vector<Warning> warnings;  // those that the rows do not show
  std::string warmup_rejection;   // why the program first rejected a point in warm-up, if that is asked for
  int draws = 0;                  // `chain.draws` of the last round
  PrecisionUsed precision;
};

using WarningsTaker = std::function<void(const std::vector<Warning>&)>;

// What lets a run go on after it has ended, in whatever way. Warm-up's rows cannot be saved then.
struct Continuity {
  std::optional<Archive> earlier;  // the checkpoint to go on from
  std::function<void(std::vector<EarlierChain>)> go_on_from = [](const auto&) {
  };  // called before the sink is begun
  inference::Checkpoints checkpoints;  // the last is saved at the end
  std::function<void()> wait = [] {};  // for that, before the sink is finished
  WarningsTaker take_warnings;         // the outcome's, even if the run then throws
};

// The sink is begun once every chain has a start. From then on it is finished whatever happens, so that it
// has the draws so far even if this throws. Under `until_ess` that happens once for each round.
Outcome run_nuts(const model::Model& model, const NutsSettings& settings, const Starts& starts, Sink& sink,
                 const Monitor& monitor, Continuity continuity = {});

// The settings under CmdStan's names, for the record of a run.
io::Setting describe_nuts(const model::Model& model, const NutsSettings& settings);

}  // namespace stanpede::fitting
