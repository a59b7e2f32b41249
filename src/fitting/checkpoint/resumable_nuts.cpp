#include "fitting/checkpoint/resumable_nuts.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fitting/checkpoint/checkpoint_writer.hpp"
#include "fitting/run/earlier_draws.hpp"
#include "fitting/version.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"
#include "support/fingerprint.hpp"
#include "targets/device.hpp"

namespace stanpede::fitting {
namespace {

// Something on which the draws depend.
struct Tie {
  std::string field;
  std::string value;
  std::string change;          // how to say that it differs; if empty, by both values
  bool may_be_absent = false;  // from a checkpoint
};

std::string starts_fingerprint(const model::Model& model, const Starts& starts) {
  std::string all = io::format_number(starts.radius) + (starts.draws ? " draws" : "");
  for (const GivenValues& given : starts.given) {
    for (const model::Variable& variable : model.variables()) {
      if (variable.block == model::Variable::Block::Parameters)
        all += given.values.fingerprint_of(variable.name);
    }
  }
  return fingerprint(all);
}

std::vector<Tie> ties_of(const model::Model& model, const Fingerprints& inputs, const NutsSettings& settings,
                         std::string_view format) {
  std::vector<Tie> ties = {{"program", inputs.program, "the program has changed"}};
  for (const auto& [name, values] : inputs.data)
    ties.push_back({"data/" + name, values, fmt::format("'{}' has changed in the data", name)});
  ties.push_back({"data-seed", inputs.data_seed, "its transformed data had another seed", true});
  std::string kept;
  for (const model::Variable& variable : model.variables()) {
    if (!settings.keep || settings.keep(variable)) kept += (kept.empty() ? "" : ",") + variable.name;
  }
  const inference::ChainSettings& chain = settings.chain;
  ties.insert(ties.end(), {{"seed", std::to_string(chain.seed)},
                           {"chains", std::to_string(settings.chains)},
                           {"adaptation", std::string(inference::adaptation_name(chain.adaptation))},
                           {"warmup", std::to_string(chain.warmup)},
                           {"thin", std::to_string(settings.thin)},
                           {"adapt-delta", io::format_number(chain.target_acceptance)},
                           {"max-depth", std::to_string(chain.max_depth)},
                           {"precision", std::string(precision_name(settings.precision)), "", true},
                           {"format", std::string(format)},
                           {"keep", kept}});
  return ties;
}

// A run may start from the fit that it replaces. That one is gone, so it cannot be checked.
void tie_starts(const model::Model& model, const Starts& starts, const FitFolder& folder,
                std::vector<Tie>& ties) {
  ties.push_back({"init", starts_fingerprint(model, starts), "the initial values have changed"});
  if (!starts.draws) return;
  const io::ChainReaders chains = starts.draws->open();
  if (std::ranges::any_of(chains,
                          [&](const auto& chain) { return lies_in(chain->facts().name, folder.path()); }))
    return;
  ties.push_back({"init-draws", parameters_fingerprint(model, chains),
                  "the fit that --init names has other draws", true});
}

std::string tied_value(const Archive& checkpoint, std::string_view field) {
  std::string value;
  checkpoint.group("given").text(field, value);
  return value;
}

void check_ties(const Archive& checkpoint, const std::vector<Tie>& ties, const std::string& folder) {
  for (const Tie& tie : ties) {
    if (tie.may_be_absent && !checkpoint.group("given").has(tie.field)) continue;
    const std::string was = tied_value(checkpoint, tie.field);
    if (was == tie.value) continue;
    const std::string change = tie.change.empty()
                                   ? fmt::format("its {} setting was {}, and is now {}", tie.field,
                                                 io::quote_briefly(was), io::quote_briefly(tie.value))
                                   : tie.change;
    throw InputError(
        fmt::format("the run in '{}' cannot be resumed: {}\nGive it what it had, or start afresh in another "
                    "folder.",
                    folder, change));
  }
}

// What `with_defaults` chooses, and no user can.
void archive_choices(const Archive& archive, inference::ChainSettings& chain) {
  archive.number("step_size_jitter", chain.step_size_jitter);
  archive.number("gradient_work", chain.gradient_work);
  if (archive.restores()) chain.adapts_trajectories = false;  // format 1 does not record it
  if (!archive.restores() || archive.has("adapts_trajectories"))
    archive.flag("adapts_trajectories", chain.adapts_trajectories);
}

// No path has a zero in it.
constexpr std::string_view kBetweenWords("\0", 1);

// Where the chains start, in a form that needs no file.
struct KeptStarts {
  std::string name;  // Starts::describe
  double radius = 0;
  bool are_shared = false;
  std::vector<double> points;  // only if they were given, and until a checkpoint has the chains

  void archive(const Archive& archive, int dimension, int chains) {
    archive.text("name", name);
    archive.number("radius", radius);
    archive.flag("are_shared", are_shared);
    archive.rows("points", points, std::max(dimension, 1), chains);
  }

  Starts starts(int dimension) const {
    Starts made{.radius = radius, .shares_starts = are_shared};
    for (auto first = points.begin(); dimension > 0 && first != points.end(); first += dimension)
      made.points.emplace_back(first, first + dimension);
    return made;
  }
};

KeptStarts keep_starts(const model::Model& model, const NutsSettings& settings, const Starts& starts,
                       bool needs_points) {
  KeptStarts kept{starts.describe(), starts.radius, starts.groups(settings.chains) > 0};
  if (!needs_points || (starts.given.empty() && !starts.draws)) return kept;
  for (const inference::Position& start :
       starts.find(model, settings.chain.seed, settings.chains, settings.chain.first_id))
    kept.points.insert(kept.points.end(), start.point.begin(), start.point.end());
  return kept;
}

bool has_chains(const Archive& checkpoint) {
  std::string stage;
  if (checkpoint.has("stage")) checkpoint.text("stage", stage);
  return stage == "chains";
}

// Those that a resumed run may change. A pipe cannot be read again.
RecalledOptions free_options(const Origins& origins, const NutsSettings& settings) {
  const bool lasts = std::ranges::all_of(origins.data, [](const std::string& path) {
    return is_plain_file(path) && !path.starts_with("/dev/");
  });
  RecalledOptions options = {{"data", lasts ? origins.data : std::vector<std::string>()},
                             {"include-path", origins.include_paths},
                             {"device", {origins.device}},
                             {"draws", {std::to_string(settings.chain.draws)}}};
  if (settings.until_ess > 0) options["until-ess"] = {std::to_string(settings.until_ess)};
  return options;
}

bool are_usable(std::string_view devices) {
  return std::ranges::all_of(io::split(devices, ','), [](std::string_view id) {
    const std::string_view family = id.substr(0, id.find(':'));
    if (family != "cuda" && family != "opencl") return id == "cpu";
    return std::ranges::any_of(targets::list_devices(family), [&](const targets::DeviceInfo& device) {
      return device.usable && (id == family || id == device.id);
    });
  });
}

}  // namespace

RecalledOptions recalled_options(const FitFolder& folder) {
  RecalledOptions options;
  if (!folder.checkpoint) return options;
  for (const char* name : {"seed", "chains", "warmup", "thin", "adapt-delta", "max-depth", "format"})
    options[name] = {tied_value(*folder.checkpoint, name)};
  if (folder.checkpoint->group("given").has("precision"))
    options["precision"] = {tied_value(*folder.checkpoint, "precision")};
  const Archive free = folder.checkpoint->group("free");
  for (const char* name : {"data", "include-path", "device", "draws", "until-ess"}) {
    std::string words;
    if (free.has(name)) free.text(name, words);
    if (words.empty() || (name == std::string_view("device") && !are_usable(words))) continue;
    for (const std::string_view word : io::split(words, kBetweenWords.front()))
      options[name].emplace_back(word);
  }
  return options;
}

std::optional<EarlierRun> earlier_run(const FitFolder& folder) {
  if (!folder.checkpoint) return std::nullopt;
  EarlierRun run;
  if (const Archive starts = folder.checkpoint->group("starts"); starts.has("name"))
    starts.text("name", run.init.emplace());
  folder.checkpoint->number("seconds", run.seconds);
  return run;
}

NutsSettings with_defaults(const FitFolder& folder, const model::Model& model, NutsSettings settings,
                           std::optional<inference::Adaptation> adaptation, std::optional<int> warmup) {
  if (!folder.checkpoint) return with_defaults(model, std::move(settings), adaptation, warmup);
  const Archive& checkpoint = *folder.checkpoint;
  if (!adaptation) adaptation = inference::adaptation_named(tied_value(checkpoint, "adaptation"));
  if (!settings.keep) {
    const std::string list = tied_value(checkpoint, "keep");
    const std::vector<std::string_view> names = io::split(list, ',');
    settings.keep = [kept = std::set<std::string>(names.begin(), names.end())](
                        const model::Variable& variable) { return kept.contains(variable.name); };
  }
  settings = with_defaults(model, std::move(settings), adaptation, warmup);
  archive_choices(checkpoint, settings.chain);
  if (settings.until_ess > 0 && has_chains(checkpoint)) {
    int draws = 0;
    checkpoint.count(checkpoint.has("round_draws") ? "round_draws" : "most_draws", draws,
                     settings::kMostIterations);
    settings.chain.draws = std::max(settings.chain.draws, draws);
  }
  return settings;
}

Outcome run_resumable_nuts(const model::Model& model, const Fingerprints& inputs, const Origins& origins,
                           const NutsSettings& settings, const Starts& starts, FolderSink& sink,
                           const Monitor& monitor, WarningsTaker take_warnings) {
  FitFolder& folder = sink.folder();
  const std::optional<Archive>& checkpoint = folder.checkpoint;
  std::vector<Tie> ties = ties_of(model, inputs, settings, sink.format_name());
  KeptStarts kept;
  if (checkpoint && checkpoint->group("starts").has("name") && !origins.gives_starts) {
    check_ties(*checkpoint, ties, folder.path());
    kept.archive(checkpoint->group("starts"), model.dimension(), settings.chains);
    for (const char* field : {"init", "init-draws"}) {
      if (checkpoint->group("given").has(field)) ties.push_back({field, tied_value(*checkpoint, field)});
    }
  } else {
    tie_starts(model, starts, folder, ties);
    if (checkpoint) check_ties(*checkpoint, ties, folder.path());
    kept = keep_starts(model, settings, starts, !checkpoint || !has_chains(*checkpoint));
  }
  const RecalledOptions options = free_options(origins, settings);
  CheckpointWriter writer(sink, settings.chains, model.dimension(),
                          earlier_run(folder).value_or(EarlierRun()).seconds);
  const auto save_head = [&](const Archive& archive) {
    std::string release = version();
    std::string device = model.device().id;
    double seconds = writer.run_seconds();
    inference::ChainSettings chain = settings.chain;
    archive.text("release", release);
    archive.text("device", device);
    archive.number("seconds", seconds);
    archive_choices(archive, chain);
    for (Tie& tie : ties) archive.group("given").text(tie.field, tie.value);
    for (const auto& [name, words] : options) {
      std::string joined = fmt::format("{}", fmt::join(words, kBetweenWords));
      archive.group("free").text(name, joined);
    }
    kept.archive(archive.group("starts"), model.dimension(), settings.chains);
  };
  if (!checkpoint) {
    const Archive first = Archive::to_save();
    save_head(first);
    sink.start_with(first.take_bytes());
  }
  const Starts found = kept.starts(model.dimension());
  kept.points.clear();
  const auto save = [&](const inference::StateSaver& save_state) {
    writer.save([&](const Archive& archive) {
      save_head(archive);
      save_state(archive);
    });
  };
  return run_nuts(model, settings, found, sink, monitor,
                  {.earlier = std::exchange(folder.checkpoint, std::nullopt),
                   .go_on_from = std::bind_front(&FolderSink::go_on_from, &sink),
                   .checkpoints = {std::bind_front(&CheckpointWriter::is_due, &writer), save},
                   .wait = std::bind_front(&CheckpointWriter::wait, &writer),
                   .take_warnings = std::move(take_warnings)});
}

}  // namespace stanpede::fitting
