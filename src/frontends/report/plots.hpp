// Picks the draws that the page plots. Those of a large fit cannot all go in.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "fitting/summary/fit_summary.hpp"
#include "io/json_writer.hpp"

namespace stanpede::report {

// They go as 32-bit floats in Base64, after a shift and a scale that spare their digits.
struct PackedDraws {
  double shift;
  double scale;
  std::string floats;

  void write(io::JsonWriter& json) const;
};

// Which of a column's draws are kept: evenly spaced ones of each chain, and then those that diverged.
class Selection {
 public:
  // `divergent` is that column of the draws, or empty.
  Selection(int chains, int draws, std::span<const double> divergent);

  size_t size() const { return places_.size(); }
  void write(io::JsonWriter& json) const;
  PackedDraws pack(std::span<const double> draws, double middle, double spread) const;

 private:
  int draws_;
  size_t per_chain_;
  size_t evenly_spaced_;
  std::vector<size_t> places_;
};

// Keeps the quantities that were asked for, the first of each variable, and as many of the worst as fit.
class PlotChooser {
 public:
  PlotChooser(Selection selection, const std::vector<std::string>& wanted);

  // `row` is its place in the summary.
  void offer(size_t row, const fitting::Quantity& quantity, std::span<const double> draws, bool nested);

  const Selection& selection() const { return selection_; }

  // A list, the worst first. Throws UsageError if nothing had a name that was asked for.
  void write(io::JsonWriter& json) const;

 private:
  struct Plot {
    size_t row;
    PackedDraws draws;
  };
  using Plots = std::multimap<double, Plot, std::greater<>>;  // by badness

  bool is_wanted(const std::string& column);

  Selection selection_;
  size_t room_;
  std::map<std::string, bool> wanted_;  // whether each was found
  std::string last_variable_;
  Plots certain_;
  Plots worst_;
};

}  // namespace stanpede::report
