// Where an algorithm puts its results: a table of rows for each chain. An algorithm without chains has one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/chain_reader.hpp"
#include "io/run_record.hpp"
#include "io/transition_counts.hpp"

namespace stanpede::fitting {

struct Layout {
  std::vector<std::string> columns;  // in Stan CSV's names: the algorithm's own, then the model's
  size_t own_columns = 0;
  int chains = 1;
  int first_id = 1;      // the chains' ids count up from here
  int warmup_rows = 0;   // in each chain, if the run is not stopped: rows that are not draws, and come first
  int draws = 0;         // the rows after them, likewise
  int start_groups = 0;  // if not 0, chains this far apart share their start
  int max_depth = 0;     // of NUTS's trees, or 0
};

struct Row {
  int chain = 0;  // from 0, whatever its id
  bool warmup = false;
  std::span<const double> values;  // one for each column

  // The unconstrained state behind the row, as far as the algorithm gives it.
  std::span<const double> point;
  std::span<const double> momentum;
  std::span<const double> gradient;
};

struct Adaptation {
  double step_size = 0;
  std::vector<double> inverse_metric;  // its diagonal, or all its rows
  bool dense = false;
};

// The seconds in which a chain ran.
struct Timing {
  double warmup = 0;
  double sampling = 0;
};

// A chain's calls come one at a time and in order, but those of different chains may overlap.
class Sink {
 public:
  virtual ~Sink() = default;

  // Once the inputs are known to be sound. Nothing should be written before this.
  virtual void begin(const Layout& layout) = 0;
  virtual void take_row(const Row& row) = 0;
  // Between a chain's warm-up and its first draw.
  virtual void take_adaptation(int chain, const Adaptation& adaptation) = 0;
  // Just before `finish`, for each chain that was thinned.
  virtual void take_transitions(int /*chain*/, const io::TransitionCounts& /*counts*/) {}
  // Likewise, once, from a sampler.
  virtual void take_precision(const io::PrecisionRecord& /*precision*/) {}
  // With a timing for each chain. It also ends a run that stopped or failed, whose chains may be uneven.
  virtual void finish(std::span<const Timing> timings) = 0;

  // A run that goes on until it has enough effective draws needs these two, after `finish`. The second says
  // that `begin` will come again, for so many iterations after warm-up in all, and must keep the rows so far.
  virtual io::ChainReaders read_back() const { return {}; }
  virtual void extend(int /*iterations*/) {}
};

}  // namespace stanpede::fitting
