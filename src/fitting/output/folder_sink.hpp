// A sink that writes a fit's folder.
//
// Note [Whole copies]. A checkpoint counts on each chain's rows so far, and a kill may come at any moment. So
// a file of draws is never shortened or rewritten until the whole of it lies beside it as *.uncut, where it
// gets by a renaming. If there is such a file it has all the rows, and else the chain's own has.
#pragma once

#include <memory>
#include <string>

#include "fitting/output/earlier_chain.hpp"
#include "fitting/output/fit_folder.hpp"
#include "fitting/output/sink.hpp"
#include "io/chain_writer.hpp"
#include "io/run_record.hpp"
#include "model/model.hpp"

namespace stanpede::fitting {

// Of a run that starts now. The caller adds the names of the data and the initial values.
io::RunRecord record_run(const model::Model& model, const std::string& program, uint64_t seed,
                         io::Setting method);

// For a run that ended with so many rows, since readers hold the comments to that. Gives the digits that the
// count has lost.
size_t correct_count(io::Setting& method, int rows);

enum class Format : uint8_t { Csv, Arrow };

// If the rows will take over 1 GB, a note that says how much.
std::optional<std::string> size_note(const Layout& layout, double bytes_per_value);

// What a run has left in its folder.
struct FolderContents {
  std::vector<std::string> files;
  int draws = 0;     // in each file
  bool cut = false;  // whether some chain had more
};

class FolderSink : public Sink {
 public:
  FolderSink(FitFolder& folder, Format format, io::RunRecord run, int threads);

  // One of these two may come before `begin`. The checkpoint is then written before any other file, or the
  // files keep so many of their rows.
  void start_with(std::string checkpoint) { first_checkpoint_ = std::move(checkpoint); }
  void go_on_from(std::vector<EarlierChain> chains) { earlier_ = std::move(chains); }

  void begin(const Layout& layout) override;
  void take_row(const Row& row) override;
  void take_adaptation(int chain, const Adaptation& adaptation) override;
  void take_transitions(int chain, const io::TransitionCounts& counts) override;
  void take_precision(const io::PrecisionRecord& precision) override { precision_ = precision; }

  // Hands all rows so far to the system, and gives the files that have any.
  std::vector<std::string> flush();

  // Readers need chains of one length. So after a run that stopped early, those without draws are removed,
  // and the rest are cut to the shortest, with a whole copy beside them.
  void finish(std::span<const Timing> timings) override;

  io::ChainReaders read_back() const override;
  void extend(int iterations) override;

  // Once it is begun: whether a resumed run has all its draws already.
  bool is_complete() const;

  FitFolder& folder() const { return folder_; }
  std::string_view format_name() const { return draws_ending().substr(1); }
  // Nothing unless `finish` has succeeded.
  const std::optional<FolderContents>& contents() const { return contents_; }

 private:
  struct Chain {
    std::unique_ptr<io::ChainWriter> writer;
    int draws = 0;
    int flushed_draws = 0;
    io::TransitionCounts counts;
    io::TransitionCounts earlier_counts;  // which head the file, in case this run does not get to its end
  };

  void open_chain(int chain);
  void check_earlier(int chain) const;
  void reopen_chains();
  void copy_earlier_rows(int chain, const std::string& whole);
  std::string head_of(int chain, const io::RunRecord& run, size_t padding = 0) const;
  void finish_chain(int chain, int draws, const Timing& timing);
  io::RunRecord run_of(int chain) const;
  std::string_view draws_ending() const;
  std::string path(int chain, std::string_view ending) const;

  FitFolder& folder_;
  Format format_;
  io::RunRecord run_;
  io::PrecisionRecord precision_;
  int threads_;
  bool is_extended_ = false;
  std::string first_checkpoint_;
  std::vector<EarlierChain> earlier_;
  Layout layout_;
  std::vector<Chain> chains_;
  std::optional<FolderContents> contents_;
};

}  // namespace stanpede::fitting
