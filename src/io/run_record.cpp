#include "io/run_record.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "io/chain_reader.hpp"
#include "io/json_writer.hpp"
#include "io/stan_version.hpp"
#include "io/text.hpp"

namespace stanpede::io {
namespace {

// Raised when a reader of the earlier layout would misread the new one.
constexpr int kFormatVersion = 1;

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

std::string comments(const Setting& setting, const std::string& indent) {
  const bool is_group = setting.kind == Setting::Kind::Group;
  const std::string value = setting.kind == Setting::Kind::Text ? escape(setting.value) : setting.value;
  std::string text = fmt::format("# {}{}{}\n", indent, setting.name, is_group ? "" : " = " + value);
  if (!is_group && !setting.members.empty()) text += fmt::format("# {}  {}\n", indent, value);
  for (const Setting& member : setting.members) text += comments(member, indent + (is_group ? "  " : "    "));
  return text;
}

// The inverse of `comments`. It takes the first line, and those that are indented under it.
Setting take_setting(std::span<const std::string_view>& lines, int depth = 0) {
  constexpr int kDeepest = 10;
  const auto indent = [](std::string_view line) { return line.empty() ? 0 : line.find_first_not_of("# "); };
  const std::string_view line = lines.front();
  lines = lines.subspan(1);
  const auto has_more = [&] {
    return depth < kDeepest && !lines.empty() && indent(lines.front()) > indent(line);
  };
  const size_t sign = line.find('=');
  std::string name(trim_spaces(line.substr(0, sign).substr(1)));
  if (sign != std::string_view::npos && has_more()) lines = lines.subspan(1);  // which repeats the choice
  std::vector<Setting> members;
  while (has_more()) members.push_back(take_setting(lines, depth + 1));
  if (sign == std::string_view::npos) return Setting::group(std::move(name), std::move(members));
  const std::string_view value = trim_spaces(line.substr(sign + 1));
  if (name == "fitted_params" || name.starts_with("stanpede_"))
    return Setting::text(std::move(name), unescape_setting(value));
  if (value == "true" || value == "false") return {std::move(name), value == "true"};
  if (const std::optional<double> number = parse_number(value)) return {std::move(name), *number};
  return Setting::choice(std::move(name), std::string(value), std::move(members));
}

void write_setting(JsonWriter& json, const Setting& setting) {
  const auto write_members = [&] {
    for (const Setting& member : setting.members) write_setting(json.key(member.name), member);
  };
  switch (setting.kind) {
    case Setting::Kind::Flag: return json.value(setting.value == "true");
    case Setting::Kind::Number: return json.value(parse_number(setting.value).value_or(NAN));
    case Setting::Kind::Text: return json.value(setting.value);
    case Setting::Kind::Group: return json.object(write_members);
    case Setting::Kind::Choice:
      return json.object([&] {
        json.member("value", setting.value);
        json.key(setting.value).object(write_members);
      });
  }
}

std::vector<std::span<const double>> metric_rows(std::span<const double> metric, MetricForm form) {
  const size_t width = form == MetricForm::Dense ? std::lround(std::sqrt(metric.size())) : metric.size();
  std::vector<std::span<const double>> rows;
  for (size_t first = 0; first < metric.size(); first += width) rows.push_back(metric.subspan(first, width));
  return rows;
}

}  // namespace

Setting::Setting(std::string name, bool value)
    : name(std::move(name)), kind(Kind::Flag), value(value ? "true" : "false") {}
Setting::Setting(std::string name, int value) : name(std::move(name)), value(std::to_string(value)) {}
Setting::Setting(std::string name, double value) : name(std::move(name)), value(format_number(value)) {}

Setting Setting::text(std::string name, std::string value) {
  Setting setting = choice(std::move(name), std::move(value));
  setting.kind = Kind::Text;
  return setting;
}

Setting Setting::group(std::string name, std::vector<Setting> members) {
  Setting setting = choice(std::move(name), "", std::move(members));
  setting.kind = Kind::Group;
  return setting;
}

Setting Setting::choice(std::string name, std::string value, std::vector<Setting> members) {
  Setting setting(std::move(name), false);
  setting.kind = Kind::Choice;
  setting.value = std::move(value);
  setting.members = std::move(members);
  return setting;
}

std::string start_time_now() { return fmt::format("{:%F %T} UTC", fmt::gmtime(std::time(nullptr))); }

std::string head_comments(const RunRecord& run, size_t padding) {
  return fmt::format(
      "#{} stan_version_major = {}\n"
      "# stan_version_minor = {}\n"
      "# stan_version_patch = 0\n"
      "# model = {}_model\n"
      "# start_datetime = {}\n"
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
      "{}{}{}{}",
      std::string(padding, ' '), kStanMajor, kStanMinor, escape(run.model), run.start_time,
      comments(run.method, ""), run.id, escape(run.data_file), escape(run.init), run.seed, run.version,
      kFormatVersion, escape(run.device), escape(run.device_name, " ()@"),
      run.chains == 1 ? "" : fmt::format("# stanpede_chains = {}\n", run.chains),
      run.start_group == 0 ? "" : fmt::format("# stanpede_start_group = {}\n", run.start_group),
      run.data_seed ? fmt::format("# stanpede_data_seed = {}\n", *run.data_seed) : "",
      precision_comments(run.precision));
}

std::optional<RunRecord> read_head_comments(std::string_view comments) {
  constexpr std::string_view kMaker = "stanpede ";
  constexpr std::string_view kModelEnding = "_model";
  ChainFacts facts;
  facts.take_comments(comments);
  const size_t method = facts.comments.find("# method = ");
  if (!facts.text("stanc_version").starts_with(kMaker) || method == std::string::npos) return std::nullopt;
  const auto text = [&](const char* key) { return unescape_setting(facts.text(key)); };
  const auto seed = [&](const char* key) -> std::optional<uint64_t> {
    const std::optional<double> value = parse_number(facts.text(key));
    return value >= 0 && value <= UINT32_MAX ? std::optional(static_cast<uint64_t>(*value)) : std::nullopt;
  };
  const std::vector<std::string_view> all = split(std::string_view(facts.comments).substr(method), '\n');
  std::span<const std::string_view> lines = all;
  RunRecord run{.method = take_setting(lines),
                .version = text("stanc_version").substr(kMaker.size()),
                .model = text("model"),
                .data_file = text("file"),
                .init = text("init"),
                .device = text("stanpede_device"),
                .device_name = text("stanpede_device_name"),
                .start_time = std::string(facts.text("start_datetime")),
                .seed = seed("seed").value_or(0),
                .id = facts.count("id").value_or(1),
                .chains = facts.count("stanpede_chains").value_or(1),
                .data_seed = seed("stanpede_data_seed"),
                .precision = {text("stanpede_precision"), text("stanpede_precision_reason")}};
  if (run.model.ends_with(kModelEnding)) run.model.resize(run.model.size() - kModelEnding.size());
  return run;
}

std::string unescape_setting(std::string_view value) {
  std::string text;
  for (size_t i = 0; i < value.size(); ++i) {
    unsigned char byte = 0;
    const bool escaped = value[i] == '%' && i + 2 < value.size() &&
                         std::from_chars(&value[i] + 1, &value[i] + 3, byte, 16).ptr == &value[i] + 3;
    text += escaped ? static_cast<char>(byte) : value[i];
    if (escaped) i += 2;
  }
  return text;
}

std::string adaptation_comments(double step_size, std::span<const double> inverse_metric, MetricForm form) {
  std::string text = fmt::format("# Adaptation terminated\n# Step size = {}\n", format_number(step_size));
  if (form == MetricForm::Unit) return text + "# No free parameters for unit metric\n";
  text += fmt::format("# {} of inverse mass matrix:\n",
                      form == MetricForm::Dense ? "Elements" : "Diagonal elements");
  for (const std::span<const double> row : metric_rows(inverse_metric, form)) {
    for (size_t i = 0; i < row.size(); ++i) append_number(text += i == 0 ? "# " : ", ", row[i]);
    text += '\n';
  }
  return text;
}

std::string timing_comments(double warmup_seconds, double sampling_seconds) {
  return fmt::format(
      "# \n"
      "#  Elapsed Time: {:.3f} seconds (Warm-up)\n"
      "#                {:.3f} seconds (Sampling)\n"
      "#                {:.3f} seconds (Total)\n"
      "# \n",
      warmup_seconds, sampling_seconds, warmup_seconds + sampling_seconds);
}

std::string transition_comments(const TransitionCounts& counts) {
  if (counts.transitions == 0) return "";
  return fmt::format(
      "# stanpede_divergences = {}\n"
      "# stanpede_at_max_depth = {}\n"
      "# stanpede_e_bfmi = {}\n"
      "# stanpede_transitions = {}\n",
      counts.divergences, counts.at_max_depth, format_number(counts.energy_fraction), counts.transitions);
}

std::string precision_comments(const PrecisionRecord& precision) {
  if (precision.name.empty()) return "";
  return fmt::format("# stanpede_precision = {}\n# stanpede_precision_reason = {}\n", escape(precision.name),
                     escape(precision.reason, " "));
}

void write_stan_version(JsonWriter& json) {
  json.member("stan_major_version", std::to_string(kStanMajor));
  json.member("stan_minor_version", std::to_string(kStanMinor));
  json.member("stan_patch_version", "0");
}

std::string config_json(const RunRecord& run, const std::string& draws_file) {
  return json_object([&](JsonWriter& json) {
    write_stan_version(json);
    json.member("model_name", run.model + "_model");
    write_setting(json.key("method"), run.method);
    json.member("id", run.id);
    json.key("random").object([&] { json.member("seed", run.seed); });
    json.key("output").object([&] { json.member("file", draws_file); });
    json.member("stanc_version", "stanpede " + run.version);
  });
}

std::string metric_json(double step_size, std::span<const double> inverse_metric, MetricForm form) {
  return json_object(
      [&](JsonWriter& json) {
        json.member("stepsize", step_size);
        if (form == MetricForm::Dense) {
          json.member("metric_type", "dense_e");
          json.member("inv_metric", metric_rows(inverse_metric, form));
        } else {
          json.member("metric_type", form == MetricForm::Unit ? "unit_e" : "diag_e");
          json.member("inv_metric", inverse_metric);
        }
      },
      JsonWriter::Lines::One);
}

}  // namespace stanpede::io
