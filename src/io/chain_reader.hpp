// One chain's draws, read a few columns at a time, so that they need not fit in memory.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stanpede::io {

struct ChainFacts {
  std::string name;  // its path, for messages
  std::shared_ptr<const std::vector<std::string>> columns;
  int draws = 0;                                // without saved warm-up
  std::map<std::string, std::string> settings;  // those of the run, under CmdStan's names

  // Empty if there is no such setting.
  std::string_view text(const std::string& key) const;
  // Only a setting of 1 or more.
  std::optional<int> count(const std::string& key) const;
};

// Every fault is an InputError that names the file.
class ChainReader {
 public:
  virtual ~ChainReader() = default;

  const ChainFacts& facts() const { return facts_; }
  const std::vector<std::string>& columns() const { return *facts_.columns; }
  int draws() const { return facts_.draws; }

  // Fills each span with the first draws of the next column. The spans are equally long.
  virtual void read_columns(std::span<const std::span<double>> columns) = 0;

 protected:
  ChainFacts facts_;
};

using ChainReaders = std::vector<std::unique_ptr<ChainReader>>;

// A reader for each file, and for each file of draws in each folder.
ChainReaders open_chains(const std::vector<std::string>& paths);

}  // namespace stanpede::io
