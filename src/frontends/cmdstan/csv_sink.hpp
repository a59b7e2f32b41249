// A method's rows in CmdStan's files, one for each chain. As in CmdStan, they replace what is there, but
// not what another run is still writing.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "fitting/output/sink.hpp"
#include "frontends/cmdstan/run.hpp"
#include "io/csv_writer.hpp"
#include "platform/safe_files.hpp"

namespace stanpede::cmdstan {

class CsvSink : public fitting::Sink {
 public:
  // The main files bring NAME_config.json with them.
  enum class Role : bool { Main, Side };

  CsvSink(const Run& run, std::vector<std::string> paths, Role role = Role::Main);
  // The one output file of a method without chains.
  explicit CsvSink(const Run& run) : CsvSink(run, run.output_files(1)) {}

  void begin(const fitting::Layout& layout) override;
  void take_row(const fitting::Row& row) override;
  void take_adaptation(int, const fitting::Adaptation&) override {}
  void finish(std::span<const fitting::Timing> timings) override;

  // Whole lines, each with its "#". Those given before the sink is begun follow the columns' names.
  void write_comments(std::string_view comments, int chain = 0);

 private:
  void lock_files();

  const Run& run_;
  std::vector<std::string> paths_;
  Role role_;
  std::string first_comments_;
  std::deque<LockFile> locks_;
  std::vector<io::CsvWriter> writers_;
};

}  // namespace stanpede::cmdstan
