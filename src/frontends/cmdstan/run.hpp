// One run of a model's executable: what all methods share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fitting/output/point_table.hpp"
#include "fitting/run/starts.hpp"
#include "frontends/cmdstan/argument.hpp"
#include "frontends/cmdstan/executable.hpp"

namespace stanpede::cmdstan {

class Run {
 public:
  // Settles the seed and the threads, and echoes the settings.
  Run(Executable executable, Argument settings);

  const Argument& method() const { return settings_["method"]; }
  const Argument& output() const { return settings_["output"]; }
  // The seed, the id and the threads.
  const fitting::RunSettings& basics() const { return basics_; }
  int digits() const;
  // Whether an iteration, counted from 1, gets a line of progress.
  bool shows(int64_t iteration) const;
  bool shows_progress() const { return shows(1); }

  // Once. `density` is the one that the method evaluates, if any, and `batch` at how many points at a time.
  // `fit` has the points that the method works at, if they come from draws.
  const model::Model& load_model(std::optional<model::DensityForm> density, int batch,
                                 const io::ChainReaders* fit = nullptr);
  fitting::Starts starts(int chains) const;

  // The names of the output files. Throws UsageError if one is that of a file which the run reads, or of
  // its program.
  std::vector<std::string> output_files(int chains, std::string_view tag = "") const;
  std::vector<std::string> diagnostic_files(int chains) const;  // none, unless they are asked for
  // The same check, for any other output.
  void refuse_inputs(const std::vector<std::string>& outputs, int chains) const;

  // Before the model is loaded: see ModelOptions::allows_float32.
  void allow_float32() { allows_float32_ = true; }
  // For the files' heads, before they are begun.
  void record_adaptation(std::string_view name) { adaptation_ = name; }

  // The comments that begin a CSV file.
  std::string head_comments() const;
  // Writes NAME_config.json, if it is asked for.
  void write_config(const std::string& first_output) const;
  // If the program has profile blocks.
  void write_profile() const;

 private:
  void settle_threads();
  bool writes_profile() const;
  std::string choose_device();
  std::string config_file(const std::string& first_output) const;
  std::vector<std::string> files_to_write(const std::string& given, int chains, std::string_view tag) const;

  Executable executable_;
  Argument settings_;
  fitting::RunSettings basics_;
  std::string start_time_;
  std::string adaptation_;
  bool allows_float32_ = false;
  std::shared_ptr<const syntax::Program> program_;
  std::unique_ptr<model::Model> model_;
};

// The methods. Each gives whether it succeeded.
bool sample(Run& run);
bool optimize(Run& run);
bool laplace(Run& run);
bool pathfinder(Run& run);
bool variational(Run& run);
bool generate_quantities(Run& run);
bool log_prob(Run& run);
bool diagnose(Run& run);

}  // namespace stanpede::cmdstan
