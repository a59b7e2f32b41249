// What the commands that fit a model share: their options, the output folder, progress and Ctrl-C.
#pragma once

#include <memory>
#include <optional>

#include "fitting/checkpoint/fingerprints.hpp"
#include "fitting/output/fit_notes.hpp"
#include "fitting/output/folder_sink.hpp"
#include "fitting/output/point_table.hpp"
#include "fitting/run/nuts.hpp"
#include "frontends/cli/loading.hpp"
#include "frontends/cli/progress.hpp"

namespace stanpede::cli {

struct FitArguments {
  ModelArguments model;
  std::string output;
  bool overwrite = false;
  std::string format = "csv";
  uint64_t seed = 0;
  bool has_seed = false;          // of the user's, or of the checkpoint's
  bool resume = false;            // only `sample` offers it
  bool allows_float32 = false;    // likewise
  std::vector<std::string> init;  // a radius, a file, or a file for each chain
  std::vector<std::string> keep;
  std::vector<std::string> drop;

  // With those of the model.
  Options options();
};

fitting::Starts read_starts(const std::vector<std::string>& init, int chains);

// As io::open_chains, with a note of each row that is left out.
io::ChainReaders open_draws(const std::vector<std::string>& paths);

// How an algorithm other than NUTS differs. It searches before its first row, and Ctrl-C stops that too.
struct OtherMethod {
  std::string name;  // ends the default folder's
  std::optional<model::DensityForm> density;
  const io::ChainReaders* fit = nullptr;  // whose draws it works on, and whose seed it takes
};

// Checks the folder, and holds it.
std::unique_ptr<fitting::FitFolder> open_folder(const FitArguments& arguments,
                                                const std::string& ending = "fit");

class FitRun {
 public:
  using Algorithm = std::function<void(fitting::FolderSink&, const fitting::Monitor&)>;

  // Reads the inputs and compiles the model. Changes no result.
  FitRun(const FitArguments& arguments, std::unique_ptr<fitting::FitFolder> folder, int chains,
         const std::optional<OtherMethod>& other = {});
  FitRun(const FitArguments& arguments, int chains, const OtherMethod& other)
      : FitRun(arguments, open_folder(arguments, other.name), chains, other) {}

  const model::Model& model() const { return *model_; }
  const fitting::Starts& starts() const { return starts_; }
  const model::Keep& keep() const { return keep_; }
  const fitting::FitFolder& folder() const { return *folder_; }
  const fitting::Fingerprints& inputs() const { return inputs_; }  // for NUTS alone
  uint64_t seed() const { return seed_; }

  // Runs an algorithm into the folder, and says how that went. `activity` is like "Sampling 4 chains". Gives
  // the files of draws, or nothing if the user stopped the run.
  std::optional<std::vector<std::string>> run(const std::string& activity, io::Setting method,
                                              const Algorithm& algorithm);

  fitting::RunSettings run_settings() const;

  // Within a run: these reach the folder even if it is stopped or fails.
  void keep_warnings(const std::vector<fitting::Warning>& warnings) { notes_.warnings = warnings; }

  // After a run: prints the summary of its files, and keeps the warnings for the report.
  void summarize(const std::vector<std::string>& files, const std::vector<fitting::Warning>& warnings);

 private:
  const FitArguments& arguments_;
  bool searches_;
  std::unique_ptr<fitting::FitFolder> folder_;
  uint64_t seed_;
  fitting::Fingerprints inputs_;
  fitting::Starts starts_;
  std::optional<std::string> earlier_init_;  // the name of the starts that a resumed run recalls
  fitting::FitNotes notes_;
  ProgressDisplay display_;
  std::unique_ptr<model::Model> model_;
  model::Keep keep_;
  int draws_ = 0;  // in each file of the run
};

// Prints the summary table, cut to about `most_rows`, and under it the fit's warnings and `more_warnings`.
// The warnings cover the rows that `shows` leaves out too.
void print_summary(const fitting::FitSummary& fit, size_t most_rows,
                   const std::vector<fitting::Warning>& more_warnings = {},
                   const std::function<bool(const fitting::Quantity&)>& shows = {});

// For the summary that follows a fit.
constexpr size_t kTableRows = 40;

}  // namespace stanpede::cli
