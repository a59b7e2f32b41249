// The order of the passes. Fits, `explain` and the tests all take a density through these three steps:
//
//   density.optimise_density();                             once, for all targets
//   Pipeline gradient = density.gradient(target, shard);    shard, segment, split, differentiate
//   device.compile(gradient.finish(target), options);       schedule, lay out, bufferise
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/remarks.hpp"
#include "analysis/scans.hpp"
#include "ir/ir.hpp"
#include "passes/ad/reverse_mode.hpp"
#include "passes/loops/segment_recurrences.hpp"
#include "passes/memory/bufferise.hpp"
#include "passes/simplify/simplify.hpp"
#include "targets/target.hpp"

namespace stanpede::compiler {

using Dump = std::function<void(std::string_view title, std::string_view text)>;

// One of `count` equal parts of the data's rows. The log densities and gradients of all add up to the
// whole's.
struct Shard {
  int index = 0;
  int count = 1;

  Shard slice(int slice, int slices) const { return {(index * slices) + slice, count * slices}; }
};

// Holds one program on its way to a device. The IR is verified after each pass.
class Pipeline {
 public:
  // `evaluate` computes with the data; without it there is no partial evaluation. `dump`, if set, takes the
  // IR after each pass that changes it.
  Pipeline(std::string name, ir::Program program, ir::Evaluator evaluate, Dump dump);

  // From now on the passes add their remarks to the list, here and in each gradient.
  void collect(analysis::Remarks& remarks) { remarks_ = &remarks; }

  void optimise_density();
  // Where a GPU's gradient is the CPU's until after differentiation, `for_cpu` gets that too.
  Pipeline gradient(const targets::Target& target, Shard shard = {},
                    std::optional<Pipeline>* for_cpu = nullptr) const;
  // In place of `gradient`: the log density alone.
  Pipeline value(const targets::Target& target, Shard shard = {}) const;
  // Has `finish` demote a gradient to float32.
  void use_float32() { uses_float32_ = true; }
  // Gives buffer form, and ends the pipeline.
  ir::Program finish(const targets::Target& target);

  // A program that is not differentiated takes this in place of the first two steps.
  void optimise();
  // Like `finish`, for the CPU and with the least work: for a program that is small or seldom runs.
  ir::Program finish_plainly(passes::Results results);

  const ir::Program& program() const { return program_; }

 private:
  using Pass = std::optional<ir::Program> (*)(const ir::Program&);

  Pipeline shard_of_rows(Shard shard) const;
  void parallelise_recurrences(const targets::Target& gpu);
  bool segment_long_recurrences(passes::Recurrences which);
  bool split_recurrences(const targets::Target& target);
  analysis::Remarks make_scans(analysis::Scans scans);
  void differentiate(passes::Whiles whiles);
  bool gather_products(Pass extract);
  bool expand_routines(int largest);
  void reshape_windows();
  void restructure(passes::Phase phase);
  void evaluate_partially(passes::Phase phase);
  void parallelise(passes::Phase phase);
  bool parallelise_by_data();
  void fuse(passes::Phase phase);
  bool accept(const char* pass, std::optional<ir::Program> program);

  std::string name_;
  ir::Program program_;
  ir::Evaluator evaluate_;
  Dump dump_;
  std::string last_dumped_;
  analysis::Remarks* remarks_ = nullptr;
  bool uses_float32_ = false;
  bool suits_gpu_only_ = false;  // whether a GPU's program already differs from the CPU's
  analysis::Scans scans_ = analysis::Scans::InSequence;
  double most_side_by_side_ = 0;  // runs of a recurrence, for its independent work to be kept apart
};

}  // namespace stanpede::compiler
