// One chain's draws in Stan CSV, laid out as CmdStan's readers expect.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/stopwatch.hpp"

namespace stanpede::io {

// The settings that the comments record. Any text is safe here: it is escaped.
struct SampleSettings {
  std::string version;
  std::string model;
  std::string data_file;
  std::string init;
  std::string device;
  std::string device_name;
  std::string start_time;
  uint64_t seed = 0;
  int warmup = 0;
  int draws = 0;
  int thin = 1;
  int start_groups = 0;  // if not 0, chains this far apart share their start

  bool adapts = true;  // false for a program without parameters, which has none of the rest
  int max_depth = 0;
  double delta = 0;
  double gamma = 0;
  double kappa = 0;
  double t0 = 0;
  int init_buffer = 0;
  int term_buffer = 0;
  int window = 0;

  // The count of draws, before thinning, that readers expect of a file with so many rows.
  int draws_behind(int rows) const { return int64_t{rows} * thin < draws ? rows * thin : draws; }
};

// Whole rows reach the file at least once a second, so that a killed run leaves its draws behind.
class CsvWriter {
 public:
  // Makes a new file, and refuses to replace one.
  CsvWriter(std::string path, SampleSettings settings, int chain, const std::vector<std::string>& columns);

  // Once, before the first row.
  void write_adaptation(double step_size, std::span<const double> inverse_metric);
  void write_row(std::span<const double> row);

  int rows() const { return static_cast<int>(row_ends_.size()); }
  const std::string& path() const { return path_; }

  // Keeps the first `rows` rows, at least one. Readers hold the comments to the count, so it is corrected
  // there. A later call may keep fewer.
  void finish(int rows, double warmup_seconds, double sampling_seconds);

 private:
  std::string comments(int draws) const;
  void flush();

  std::string path_;
  SampleSettings settings_;
  int chain_;
  std::string pending_;
  uint64_t written_ = 0;
  std::vector<uint64_t> row_ends_;
  Stopwatch since_flush_;
};

}  // namespace stanpede::io
