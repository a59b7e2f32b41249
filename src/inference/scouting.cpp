#include "inference/scouting.hpp"

#include <algorithm>
#include <cmath>

#include "support/archive.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// A run of every scout, whose last few iterations are judged.
struct Leg {
  int iterations;
  int max_depth;
};

constexpr Leg kFirstLeg{.iterations = 40, .max_depth = 4};
constexpr Leg kSecondLeg{.iterations = 50, .max_depth = 5};
constexpr int kJudgedIterations = 5;

// A scout is passed over if another found a mode whose log mass is greater by this much.
constexpr double kMargin = 10;

// With more coordinates than this, noise alone parts the scouts by the margin. Then they serve only to drop a
// hopeless start, so there are fewer, and no second leg.
constexpr int kMostJudgedCoordinates = 100;
constexpr size_t kScouts = 6;
constexpr size_t kFewScouts = 3;

struct Scout {
  Position position;
  double log_mass = 0;  // the mean log density, plus the entropy of a normal with the metric's scales
};

// One scout of each chain.
using Party = std::vector<Scout>;

void archive_party(const Archive& archive, Party& party) {
  for (size_t index = 0; index < party.size(); ++index) {
    const Archive own = archive.group("scout", index);
    party[index].position.archive(own);
    own.number("log_mass", party[index].log_mass);
  }
}

// To go on from a checkpoint it starts over, and takes from there the result of each run that had ended.
class Expedition {
 public:
  Expedition(const Density& density, const ChainSettings& settings, int threads,
             const std::function<bool(const Progress&)>& keep_going, const Checkpoints& checkpoints,
             const Archive* earlier)
      : density_(density),
        settings_(settings),
        threads_(threads),
        keep_going_(keep_going),
        checkpoints_(checkpoints),
        earlier_(earlier) {
    if (earlier == nullptr) return;
    earlier->count("ended_runs", earlier_runs_);
    scouted_.archive_costs(*earlier);
  }

  void first_leg(const StartMaker& make_starts, size_t scouts) {
    while (parties_.size() < scouts && goes_on_) {
      Party party;
      try {
        for (Position& start : make_starts(parties_.empty() ? settings_.seed : next_seed()))
          party.push_back({std::move(start)});
      } catch (const InputError&) {
        if (parties_.empty()) throw;
        return;  // sound starts are rare, and there is one already
      }
      parties_.push_back(send_out(party, kFirstLeg));
    }
  }

  // Scouts that disagree may be in different modes, or only not there yet. Those of the other chains run
  // along, but keep their first results, so that no chain depends on another.
  void second_leg() {
    std::vector<size_t> undecided;
    for (size_t chain = 0; chain < parties_.front().size(); ++chain) {
      const auto [worst, best] = std::ranges::minmax_element(
          parties_, {}, [&](const Party& party) { return party[chain].log_mass; });
      if ((*best)[chain].log_mass > (*worst)[chain].log_mass + kMargin) undecided.push_back(chain);
    }
    for (Party& party : parties_) {
      if (undecided.empty() || !goes_on_) return;
      Party later = send_out(party, kSecondLeg);
      for (const size_t chain : undecided) party[chain] = std::move(later[chain]);
    }
  }

  Scouted finish() {
    for (size_t chain = 0; chain < parties_.front().size(); ++chain) {
      Scout* chosen = &parties_.front()[chain];
      for (Party& party : parties_) {
        if (party[chain].log_mass > chosen->log_mass + kMargin) chosen = &party[chain];
      }
      scouted_.starts.push_back(std::move(chosen->position));
    }
    return std::move(scouted_);
  }

 private:
  // The user's seeds have 32 bits.
  uint64_t next_seed() const { return settings_.seed + ((results_.size() + 1) << 32U); }

  Party send_out(Party party, const Leg& leg) {
    if (results_.size() < earlier_runs_) {
      archive_party(earlier_->group("run", results_.size()), party);
    } else {
      travel(party, leg);
    }
    return results_.emplace_back(std::move(party));
  }

  void travel(Party& party, const Leg& leg) {
    std::vector<Position> starts;
    starts.reserve(party.size());
    for (Scout& scout : party) {
      starts.push_back(scout.position);
      scout.log_mass = 0;
    }
    Sampler sampler(density_,
                    {.seed = next_seed(),
                     .first_id = settings_.first_id,
                     .warmup = leg.iterations - kJudgedIterations,
                     .draws = kJudgedIterations,
                     .max_depth = std::min(leg.max_depth, settings_.max_depth),
                     .adaptation = Adaptation::Diagonal},
                    std::move(starts));
    if (earlier_ != nullptr && results_.size() == earlier_runs_) {
      archive_party(earlier_->group("run", earlier_runs_), party);
      sampler.archive(earlier_->group("sampler"));
    }
    const auto save = [&](const StateSaver& save_sampler) {
      checkpoints_.save([&](const Archive& archive) {
        save_runs(archive, party);
        save_sampler(archive.group("sampler"));
      });
    };
    sampler.run(threads_, {.take_draw = [&](const Draw& draw) { judge(draw, party[draw.chain]); },
                           .keep_going = std::bind_front(&Expedition::report, this),
                           .checkpoints = {checkpoints_.is_due, save}});
    for (int index = 0; index < std::ssize(party); ++index) {
      const ChainReport& report = sampler.report(index);
      scouted_.gradients += report.gradients;
      scouted_.seconds +=
          (report.warmup_seconds + report.sampling_seconds) / static_cast<double>(party.size());
      party[index].position = sampler.chain(index).position();
    }
  }

  void save_runs(const Archive& archive, Party& under_way) {
    size_t ended = results_.size();
    archive.count("ended_runs", ended);
    scouted_.archive_costs(archive);
    for (size_t run = 0; run <= ended; ++run)
      archive_party(archive.group("run", run), run < ended ? results_[run] : under_way);
  }

  static void judge(const Draw& draw, Scout& scout) {
    scout.log_mass += draw.transition.log_density / kJudgedIterations;
    if (draw.index > 0) return;
    for (const double scale : draw.metric->scale) scout.log_mass += std::log(scale);
  }

  bool report(const Progress& progress) {
    const int64_t total =
        std::ssize(progress.chain_iterations) * (int64_t{settings_.warmup} + settings_.draws);
    return goes_on_ =
               keep_going_({.total_iterations = total, .gradients = scouted_.gradients + progress.gradients});
  }

  const Density& density_;
  const ChainSettings& settings_;
  int threads_;
  const std::function<bool(const Progress&)>& keep_going_;
  const Checkpoints& checkpoints_;
  const Archive* earlier_;
  size_t earlier_runs_ = 0;
  std::vector<Party> parties_;
  std::vector<Party> results_;  // of each run that has ended
  bool goes_on_ = true;
  Scouted scouted_;
};

}  // namespace

void Scouted::archive_costs(const Archive& archive) {
  archive.count("gradients", gradients, INT64_MAX / 2);
  archive.number("seconds", seconds);
}

Scouted scout(const Density& density, const ChainSettings& settings, const StartMaker& make_starts,
              int threads, const std::function<bool(const Progress&)>& keep_going,
              const Checkpoints& checkpoints, const Archive* earlier) {
  Expedition expedition(density, settings, threads, keep_going, checkpoints, earlier);
  const bool can_judge = density.dimension() <= kMostJudgedCoordinates;
  expedition.first_leg(make_starts, can_judge ? kScouts : kFewScouts);
  if (can_judge) expedition.second_leg();
  return expedition.finish();
}

}  // namespace stanpede::inference
