// Turns the sampler's draws into rows of Stan CSV, a file for each chain.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cli/fit_folder.hpp"
#include "inference/sampler.hpp"
#include "io/csv_writer.hpp"
#include "model/model.hpp"

namespace stanpede::cli {

// What a run has left in its folder.
struct Recording {
  std::vector<std::string> files;
  int draws = 0;              // in each file
  bool cut = false;           // whether some chain had more
  int64_t rejected_rows = 0;  // whose outputs are NaN
  std::string first_rejection;
};

class Recorder {
 public:
  // Makes the files.
  Recorder(const model::Model& model, std::string folder, const io::SampleSettings& settings, int chains);

  // Calls for different chains may overlap.
  void record(const inference::Draw& draw);

  // Readers need chains of one length. So after a run that stopped early, those without draws are removed,
  // and the rest are cut to the shortest, with a whole copy beside them.
  Recording finish(const inference::Sampler& sampler);

 private:
  // There are as many as threads have needed at once.
  struct Workspace {
    std::unique_ptr<model::OutputWriter> outputs;
    std::vector<double> row;
  };

  std::string path(int chain, ChainFile kind) const;
  Workspace take_workspace();
  void finish_chain(int chain, const inference::Sampler& sampler);

  const model::Model& model_;
  std::string folder_;
  io::SampleSettings settings_;
  std::vector<io::CsvWriter> writers_;

  std::mutex mutex_;  // guards the rest
  std::vector<Workspace> idle_;
  Recording recording_;
};

}  // namespace stanpede::cli
