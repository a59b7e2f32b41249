// What a fit's files record of the run that made them, laid out as CmdStan's readers expect.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/transition_counts.hpp"

namespace stanpede::io {

class JsonWriter;

// A node of CmdStan's tree of arguments. Any text is safe here: it is escaped.
struct Setting {
  enum class Kind : uint8_t { Flag, Number, Text, Group, Choice };

  Setting(std::string name, bool value);
  Setting(std::string name, int value);
  Setting(std::string name, double value);
  Setting(std::string name, const char* value) = delete;  // it would pass for a bool
  static Setting text(std::string name, std::string value);
  static Setting group(std::string name, std::vector<Setting> members);
  // The members are those of the chosen value.
  static Setting choice(std::string name, std::string value, std::vector<Setting> members = {});

  std::string name;
  Kind kind = Kind::Number;
  std::string value;
  std::vector<Setting> members;
};

// What the kept draws of a sampler used. That is known only once it has run.
struct PrecisionRecord {
  std::string name;    // "float64" or "mixed"; empty if there is no record
  std::string reason;  // one or two sentences
};

struct RunRecord {
  Setting method = Setting::choice("method", "sample");
  std::string version;
  std::string model;
  std::string data_file;
  std::string init;
  std::string device;
  std::string device_name;
  std::string start_time;
  uint64_t seed = 0;
  int id = 1;                         // of the chain
  int chains = 1;                     // of the run
  int start_group = 0;                // from 1, if chains share their starts
  std::optional<uint64_t> data_seed;  // of the random numbers in transformed data, if that is another
  PrecisionRecord precision;
};

// The present time, for `start_time`.
std::string start_time_now();

// The comments before the names of Stan CSV's columns. With `padding` spaces more, they can overwrite longer
// ones.
std::string head_comments(const RunRecord& run, size_t padding = 0);

// The way back, but for the start group. Nothing unless stanpede wrote them.
std::optional<RunRecord> read_head_comments(std::string_view comments);

// The text behind a setting in those comments.
std::string unescape_setting(std::string_view value);

enum class MetricForm : uint8_t { Unit, Diagonal, Dense };

// Those between warm-up and the draws. A dense metric comes row after row.
std::string adaptation_comments(double step_size, std::span<const double> inverse_metric, MetricForm form);

// Those after the draws.
std::string timing_comments(double warmup_seconds, double sampling_seconds);

// Those of a thinned chain, or none if nothing is counted. They follow the times, since cmdstanpy takes all
// before those for the metric.
std::string transition_comments(const TransitionCounts& counts);

// Likewise.
std::string precision_comments(const PrecisionRecord& precision);

// The first members of NAME_config.json.
void write_stan_version(JsonWriter& json);

// For NAME_config.json and NAME_metric.json. From version 2, cmdstanpy reads these, not the comments.
std::string config_json(const RunRecord& run, const std::string& draws_file);
std::string metric_json(double step_size, std::span<const double> inverse_metric, MetricForm form);

}  // namespace stanpede::io
