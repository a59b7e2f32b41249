// The passes, in order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ir/ir.hpp"
#include "passes/memory/bufferise.hpp"
#include "passes/simplify/simplify.hpp"

namespace stanpede::compiler {

using Dump = std::function<void(std::string_view title, std::string_view text)>;

// Holds one program on its way to a device. The IR is verified after each pass.
class Pipeline {
 public:
  // `evaluate` computes with the data; without it there is no partial evaluation. `dump`, if set, takes the
  // IR after each pass that changes it.
  Pipeline(std::string name, ir::Program program, ir::Evaluator evaluate, Dump dump);

  // Value form to value form; the same for every target.
  void optimise();
  // For a density: first this, and then, on it or on each share of it, `differentiate`.
  void optimise_density();
  // The shares' log densities and gradients add up to the whole's. See shard_rows.hpp.
  Pipeline shard_of_rows(int index, int count) const;
  // For a GPU, just before `differentiate`: adds work, where that lets more of it run side by side.
  void segment_long_recurrences();
  bool is_segmented() const { return is_segmented_; }
  void differentiate();

  // Each of these gives buffer form, and ends the pipeline.
  ir::Program for_cpu(passes::Results results);
  ir::Program for_gpu();
  // With the least work: for a program that is small or seldom runs.
  ir::Program unscheduled(passes::Results results);

  const ir::Program& program() const { return program_; }

 private:
  bool accept(const char* pass, std::optional<ir::Program> program);
  void restructure(passes::Phase phase);
  void evaluate_partially(passes::Phase phase);
  void parallelise(passes::Phase phase);
  bool parallelise_by_data();
  void fuse(passes::Phase phase);

  std::string name_;
  ir::Program program_;
  ir::Evaluator evaluate_;
  Dump dump_;
  std::string last_dumped_;
  bool is_segmented_ = false;
};

}  // namespace stanpede::compiler
