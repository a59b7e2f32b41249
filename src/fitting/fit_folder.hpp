// The folder that holds a fit: chain-1.csv and so on. Nothing else in it is ever touched.
#pragma once

#include <memory>
#include <string>

#include "fitting/sink.hpp"
#include "io/chain_writer.hpp"
#include "io/run_record.hpp"
#include "model/model.hpp"

namespace stanpede::fitting {

// `wanted`, or if that is empty a new folder named after the program. Changes nothing. Throws InputError if
// the folder holds draws that may not be replaced.
std::string choose_fit_folder(const std::string& wanted, const std::string& program, bool overwrite,
                              std::string_view ending = "fit");

// Of a run that starts now. The caller adds the names of the data and the initial values.
io::RunRecord record_run(const model::Model& model, const std::string& program, uint64_t seed,
                         io::Setting method);

enum class Format : uint8_t { Csv, Arrow };

struct FolderOptions {
  std::string folder;
  bool overwrite = false;
  Format format = Format::Csv;
};

// What a run has left in its folder.
struct FolderContents {
  std::vector<std::string> files;
  int draws = 0;     // in each file
  bool cut = false;  // whether some chain had more
};

class FolderSink : public Sink {
 public:
  FolderSink(FolderOptions options, io::RunRecord run);

  void begin(const Layout& layout) override;
  void take_row(const Row& row) override;
  void take_adaptation(int chain, const Adaptation& adaptation) override;

  // Readers need chains of one length. So after a run that stopped early, those without draws are removed,
  // and the rest are cut to the shortest, with a whole copy beside them.
  void finish(std::span<const Timing> timings) override;

  const FolderContents& contents() const { return contents_; }

 private:
  struct Chain {
    std::unique_ptr<io::ChainWriter> writer;
    int draws = 0;
  };

  std::unique_ptr<io::ChainWriter> open_writer(int chain) const;
  std::string_view draws_ending() const;
  void finish_chain(int chain, int draws, const Timing& timing);
  io::RunRecord run_of(int chain) const;
  std::string file_name(int chain, std::string_view ending) const;
  std::string path(int chain, std::string_view ending) const;

  FolderOptions options_;
  io::RunRecord run_;
  Layout layout_;
  std::vector<Chain> chains_;
  FolderContents contents_;
};

}  // namespace stanpede::fitting
