#include "io/csv_writer.hpp"

#include <fmt/core.h>

#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::io {
namespace {

// Raised when a reader of the earlier layout would misread the new one.
constexpr int kFormatVersion = 1;
constexpr size_t kFlushBytes = 1 << 16;
constexpr double kFlushSeconds = 1;

// Percent-encoding. Readers split comments at "=" and search them for phrases, of which one has no space.
std::string escape(std::string_view text, std::string_view also_plain = "") {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       std::string_view("_./:+-").find(c) != std::string_view::npos ||
                       also_plain.find(c) != std::string_view::npos;
    const bool misleads =
        c == '_' && text.substr(0, i).ends_with("fixed") && text.substr(i + 1).starts_with("param");
    escaped += plain && !misleads ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

std::string algorithm_comments(const SampleSettings& s) {
  if (!s.adapts) return "#     adapt\n#       engaged = false\n#     algorithm = fixed_param\n";
  return fmt::format(
      "#     adapt\n"
      "#       engaged = {}\n"
      "#       gamma = {}\n"
      "#       delta = {}\n"
      "#       kappa = {}\n"
      "#       t0 = {}\n"
      "#       init_buffer = {}\n"
      "#       term_buffer = {}\n"
      "#       window = {}\n"
      "#     algorithm = hmc\n"
      "#       hmc\n"
      "#         engine = nuts\n"
      "#           nuts\n"
      "#             max_depth = {}\n"
      "#         metric = diag_e\n"
      "#         stepsize = 1\n"
      "#         stepsize_jitter = 0\n",
      s.warmup > 0, s.gamma, s.delta, s.kappa, s.t0, s.init_buffer, s.term_buffer, s.window, s.max_depth);
}

void append_line(std::string& text, std::span<const double> values, std::string_view separator) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) text += separator;
    append_number(text, values[i]);
  }
  text += '\n';
}

}  // namespace

CsvWriter::CsvWriter(std::string path, SampleSettings settings, int chain,
                     const std::vector<std::string>& columns)
    : path_(std::move(path)), settings_(std::move(settings)), chain_(chain) {
  std::string head = comments(settings_.draws);
  for (size_t i = 0; i < columns.size(); ++i) head += columns[i] + (i + 1 < columns.size() ? ',' : '\n');
  create_new_file(path_, head);
  written_ = head.size();
}

// As long for fewer draws as for all, so that it can be written over.
std::string CsvWriter::comments(int draws) const {
  const SampleSettings& s = settings_;
  const std::string padding(std::to_string(s.draws).size() - std::to_string(draws).size(), ' ');
  return fmt::format(
      "# stan_version_major = 2\n"
      "# stan_version_minor = 39\n"
      "# stan_version_patch = 0\n"
      "# model = {}_model\n"
      "# start_datetime = {}\n"
      "# method = sample\n"
      "#   sample\n"
      "#     {}num_samples = {}\n"
      "#     num_warmup = {}\n"
      "#     save_warmup = false\n"
      "#     thin = {}\n"
      "{}"
      "# id = {}\n"
      "# data\n"
      "#   file = {}\n"
      "# init = {}\n"
      "# random\n"
      "#   seed = {}\n"
      "# stanc_version = stanpede {}\n"
      "# stanpede_format = {}\n"
      "# stanpede_device = {}\n"
      "# stanpede_device_name = {}\n"
      "{}",
      escape(s.model), s.start_time, padding, draws, s.warmup, s.thin, algorithm_comments(s), chain_,
      escape(s.data_file), escape(s.init), s.seed, s.version, kFormatVersion, escape(s.device),
      escape(s.device_name, " ()@"),
      s.start_groups == 0 ? ""
                          : fmt::format("# stanpede_start_group = {}\n", (chain_ - 1) % s.start_groups + 1));
}

void CsvWriter::write_adaptation(double step_size, std::span<const double> inverse_metric) {
  pending_ += fmt::format(
      "# Adaptation terminated\n# Step size = {}\n# Diagonal elements of inverse mass matrix:\n# ",
      format_number(step_size));
  append_line(pending_, inverse_metric, ", ");
}

void CsvWriter::write_row(std::span<const double> row) {
  append_line(pending_, row, ",");
  row_ends_.push_back(written_ + pending_.size());
  if (pending_.size() >= kFlushBytes || since_flush_.seconds() >= kFlushSeconds) flush();
}

void CsvWriter::finish(int rows, double warmup_seconds, double sampling_seconds) {
  flush();
  if (const int draws = settings_.draws_behind(rows); draws < settings_.draws) {
    truncate_file(path_, row_ends_.at(rows - 1));
    overwrite_start_of_file(path_, comments(draws));
  }
  append_to_file(path_, fmt::format("# \n"
                                    "#  Elapsed Time: {:.3f} seconds (Warm-up)\n"
                                    "#                {:.3f} seconds (Sampling)\n"
                                    "#                {:.3f} seconds (Total)\n"
                                    "# \n",
                                    warmup_seconds, sampling_seconds, warmup_seconds + sampling_seconds));
}

// After a write that failed halfway, the file is cut back to whole rows.
void CsvWriter::flush() {
  try {
    append_to_file(path_, pending_);
  } catch (const InputError&) {
    if (path_exists(path_)) truncate_file(path_, written_);
    throw;
  }
  written_ += pending_.size();
  pending_.clear();
  since_flush_ = {};
}

}  // namespace stanpede::io
