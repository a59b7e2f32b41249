#include "frontends/report/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "fitting/summary/warnings.hpp"
#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::report {
namespace {

constexpr int kDrawsInAPlot = 4000;
constexpr int kFewestOfAChain = 16;
constexpr size_t kMostDivergences = 500;
constexpr size_t kValuesInAPage = 1'000'000;
constexpr size_t kFewestPlots = 12;
constexpr size_t kMostPlots = 1000;

std::string base64(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned held = 0;
  int bits = 0;
  for (const std::byte byte : bytes) {
    held = held << 8 | static_cast<unsigned>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += kDigits[held >> (bits - 6) & 63];
  }
  if (bits > 0) text += kDigits[held << (6 - bits) & 63];
  return text;
}

// It is 1 at the limits that warnings begin at.
double badness(const inference::Summary& summary, bool nested) {
  const double disagreement =
      ((nested ? summary.nested_r_hat : summary.r_hat) - 1) / (fitting::kHighestRHat - 1);
  const double scarcity = fitting::kLeastEffectiveDraws / std::fmin(summary.ess_bulk, summary.ess_tail);
  return std::fmax(0, std::fmax(disagreement, scarcity));
}

}  // namespace

void PackedDraws::write(io::JsonWriter& json) const {
  json.object([&] {
    json.member("shift", shift);
    json.member("scale", scale);
    json.member("floats", floats);
  });
}

Selection::Selection(int chains, int draws, std::span<const double> divergent)
    : draws_(draws),
      per_chain_(std::min(draws, std::max(kFewestOfAChain, kDrawsInAPlot / chains))),
      evenly_spaced_(per_chain_ * chains) {
  for (size_t i = 0; i < evenly_spaced_; ++i) places_.push_back(i * draws / per_chain_);
  std::vector<size_t> diverged;
  for (size_t i = 0; i < divergent.size(); ++i) {
    if (divergent[i] == 1) diverged.push_back(i);
  }
  const size_t shown = std::min(diverged.size(), kMostDivergences);
  for (size_t i = 0; i < shown; ++i) places_.push_back(diverged[i * diverged.size() / shown]);
}

void Selection::write(io::JsonWriter& json) const {
  json.object([&] {
    json.member("perChain", per_chain_);
    json.key("divergent").array(std::span(places_).subspan(evenly_spaced_), [&](size_t place) {
      json.value(place % draws_);
    });
  });
}

// Without a shift and with a power of two as the scale, whole numbers stay whole.
PackedDraws Selection::pack(std::span<const double> draws, double middle, double spread) const {
  const double shift = std::abs(middle) > 1000 * spread ? middle : 0;
  const double scale = std::exp2(std::logb(spread));
  std::vector<float> values;
  values.reserve(places_.size());
  for (const size_t place : places_) values.push_back(static_cast<float>((draws[place] - shift) / scale));
  return {shift, scale, base64(std::as_bytes(std::span(values)))};
}

PlotChooser::PlotChooser(Selection selection, const std::vector<std::string>& wanted)
    : selection_(std::move(selection)),
      room_(std::clamp(kValuesInAPage / selection_.size(), kFewestPlots, kMostPlots)) {
  for (std::string name : wanted) {
    std::erase(name, ' ');
    wanted_[name] = false;
  }
}

void PlotChooser::offer(size_t row, const fitting::Quantity& quantity, std::span<const double> draws,
                        bool nested) {
  const inference::Summary& summary = quantity.summary;
  const bool wanted = is_wanted(quantity.column);
  if (!inference::varies(summary)) return;
  const std::string_view variable = io::variable_name(quantity.column);
  const bool certain = wanted || (variable != last_variable_ && certain_.size() < room_ / 2);
  last_variable_ = variable;
  const double score = badness(summary, nested);
  if (!certain && worst_.size() == room_) {
    if (score <= worst_.rbegin()->first) return;
    worst_.erase(std::prev(worst_.end()));
  }
  (certain ? certain_ : worst_).emplace(score, Plot{row, selection_.pack(draws, summary.q50, summary.sd)});
}

bool PlotChooser::is_wanted(const std::string& column) {
  if (wanted_.empty()) return false;
  bool wanted = false;
  for (const std::string& name : {io::display_name(column), std::string(io::variable_name(column))}) {
    if (const auto entry = wanted_.find(name); entry != wanted_.end()) wanted = entry->second = true;
  }
  return wanted;
}

void PlotChooser::write(io::JsonWriter& json) const {
  for (const auto& [name, found] : wanted_) {
    if (!found)
      throw UsageError(
          fmt::format("the fit has no {} to plot\nName a variable or an element, such as theta or theta[7].",
                      io::quote_briefly(name)));
  }
  Plots all = certain_;
  all.insert(worst_.begin(), worst_.end());
  json.array(all, [&](const Plots::value_type& entry) {
    json.object([&] {
      json.member("row", entry.second.row);
      entry.second.draws.write(json.key("draws"));
    });
  });
}

}  // namespace stanpede::report
