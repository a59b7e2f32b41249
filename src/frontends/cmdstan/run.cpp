#include "frontends/cmdstan/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fitting/run/data_seed.hpp"
#include "fitting/version.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/device_request.hpp"
#include "frontends/cmdstan/file_names.hpp"
#include "frontends/cmdstan/stanc.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/json_writer.hpp"
#include "io/run_record.hpp"
#include "io/stan_version.hpp"
#include "io/text.hpp"
#include "model/distributed/rank_group.hpp"
#include "platform/files.hpp"
#include "platform/interrupt.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"
#include "platform/threads.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "syntax/walk.hpp"
#include "targets/device.hpp"

namespace stanpede::cmdstan {
namespace {

// A client's lone chain has siblings in other processes, for which the device is chosen too.
constexpr int kUsualChains = 4;

// Shown as the default, which it is.
void settle(Argument& argument, int64_t value) { argument.preset = argument.value = std::to_string(value); }

std::set<std::string> profile_names(const syntax::Program& program) {
  std::set<std::string> names;
  syntax::for_each_statement(program, [&](const syntax::Stmt& statement) {
    if (statement.kind == syntax::StmtKind::Profile) names.insert(statement.name);
  });
  return names;
}

std::vector<std::string> as_json(std::vector<std::string> names) {
  for (std::string& name : names) name = with_ending(name, ".json");
  return names;
}

void print_note(std::string_view text) { print_line(fmt::format("Warning: {}", text)); }

void refuse_repeated_names(const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(absolute_path(name)).second)
      throw UsageError(fmt::format("'{}' is named for two outputs. Give each a name of its own.", name));
  }
}

}  // namespace

Run::Run(Executable executable, Argument settings)
    : executable_(std::move(executable)), settings_(std::move(settings)), start_time_(io::start_time_now()) {
  program_ = unpack_program(executable_.program);
  Argument& seed = settings_["random"]["seed"];
  if (seed.real() < 0) settle(seed, fresh_seed());
  basics_.seed = static_cast<uint64_t>(seed.real());
  basics_.id = settings_["id"].integer();
  // A method that is stopped must not go on to report success.
  basics_.keep_going = [] { return stop_signal() == 0 ? true : throw Interrupted(); };
  settle_threads();

  const std::string platform = settings_["opencl"]["platform"].value;
  const std::string device = settings_["opencl"]["device"].value;
  if ((platform == "-1") != (device == "-1"))
    throw UsageError("opencl needs both platform= and device=, or neither.");
  if (platform != "-1") {
    executable_.opencl = true;
    executable_.opencl_ids = platform + ":" + device;
  }
  if (!executable_.opencl)
    std::erase_if(settings_.members, [](const Argument& a) { return a.name == "opencl"; });
  if (!executable_.mpi || !model::is_follower()) print_line(echo_settings(settings_, ""));
}

// A count is a limit. Without one, the process takes its share of the cores.
void Run::settle_threads() {
  Argument& argument = settings_["num_threads"];
  int count = argument.given ? argument.integer() : -1;
  if (const std::string text = environment("STAN_NUM_THREADS"); !argument.given && !text.empty()) {
    const double number = io::parse_number(text).value_or(0);
    count = number >= argument.range.least && number <= argument.range.most ? static_cast<int>(number) : 0;
    settle(argument, count);
    // cmdstanpy sets it to 1 when the user has said nothing.
    if (count == 1 && !executable_.threads) count = -1;
  }
  if (count == 0)
    throw UsageError("num_threads and STAN_NUM_THREADS must be 1 or more, or -1 for all cores.");
  basics_.threads = count < 0 ? available_cores() : std::min(count, available_cores());
}

int Run::digits() const {
  constexpr int kStreamDefault = 6;
  const int digits = output()["sig_figs"].integer();
  return digits < 0 ? kStreamDefault : std::max(digits, 1);
}

bool Run::shows(int64_t iteration) const {
  const int refresh = output()["refresh"].integer();
  return refresh > 0 && (iteration == 1 || iteration % refresh == 0);
}

std::string Run::choose_device() {
  if (std::string named = environment("STANPEDE_DEVICE"); !named.empty()) return named;
  if (!executable_.opencl) return "auto";
  const DeviceRequest request = opencl_request(executable_.opencl_ids, targets::list_devices());
  if (!request.notice.empty()) print_line(request.notice);
  return request.id;
}

const model::Model& Run::load_model(std::optional<model::DensityForm> density, int batch,
                                    const io::ChainReaders* fit) {
  const std::optional<uint64_t> fit_seed = fit != nullptr ? fitting::seed_of_fit(*fit) : std::nullopt;
  if (fit != nullptr) fitting::note_data_seed(*program_, fit_seed, basics_.seed, print_note);
  const std::string& data_file = settings_["data"]["file"].value;
  io::DataFile data = data_file.empty() ? io::DataFile() : io::DataFile::load(data_file);
  const model::ModelOptions options{.device = density ? choose_device() : "cpu",
                                    .split = executable_.mpi ? model::Split::Rows : model::Split::Chains,
                                    .over_ranks = executable_.mpi,
                                    .chains = batch,
                                    .cores = basics_.threads,
                                    .seed = fit_seed.value_or(basics_.seed),
                                    .output = write_output,
                                    .density = density,
                                    .processes = method().value == "sample" && batch == 1 ? kUsualChains : 1,
                                    .allows_float32 = allows_float32_};
  model_ = fitting::load_model(program_, std::move(data), options);
  if (shows_progress()) {
    print_line(fmt::format("stanpede {} runs this model on {} ({}).\n", fitting::version(),
                           model_->device().id, model_->device().name));
  }
  return *model_;
}

fitting::Starts Run::starts(int chains) const {
  fitting::Starts starts{.note = print_note};
  starts.shares_starts = false;
  const std::string& init = settings_["init"].value;
  if (const std::optional<double> radius = io::parse_number(init)) {
    if (!std::isfinite(*radius) || *radius < 0)
      throw UsageError("init must be a file, or a number from 0 on.");
    starts.radius = *radius;
  } else if (!init.empty()) {
    for (const std::string& path : input_file_names(init, chains, basics_.id)) {
      starts.given.push_back({path, io::DataFile::load(path)});
    }
  }
  return starts;
}

void Run::refuse_inputs(const std::vector<std::string>& outputs, int chains) const {
  // A list of starts need not be as long as the outputs: Pathfinder has one for each path.
  const std::string& init = settings_["init"].value;
  std::vector<std::string> inputs = split_at(',', init);
  if (inputs.size() == 1) inputs = input_file_names(init, chains, basics_.id);
  inputs.insert(inputs.end(), {settings_["data"]["file"].value, executable_.path, executable_.path + ".stan",
                               own_program_path()});
  for (const Argument& setting : method().find(method().value)->members) {
    if (setting.kind != Argument::Kind::Text) continue;
    for (std::string& name : input_file_names(setting.value, chains, basics_.id))
      inputs.push_back(std::move(name));
  }
  std::erase_if(inputs, [](const std::string& input) { return !path_exists(input); });
  for (const std::string& name : outputs) {
    if (std::ranges::any_of(inputs, [&](const std::string& input) { return is_same_file(input, name); })) {
      throw UsageError(fmt::format("'{}' is both read and written. Give the output another name.", name));
    }
    refuse_stan_file(name);
  }
}

std::vector<std::string> Run::files_to_write(const std::string& given, int chains,
                                             std::string_view tag) const {
  std::vector<std::string> names = csv_file_names(given, chains, basics_.id, tag);
  refuse_repeated_names(names);
  refuse_inputs(names, chains);
  return names;
}

std::vector<std::string> Run::output_files(int chains, std::string_view tag) const {
  const std::string& given = output()["file"].value;
  std::vector<std::string> names = files_to_write(given, chains, tag);
  std::vector<std::string> beside = tag.empty() ? std::vector<std::string>() : as_json(names);
  if (const Argument& profile = output()["profile_file"]; profile.given || writes_profile()) {
    beside.push_back(profile.value);
    std::vector<std::string> all = names;
    if (writes_profile()) all.push_back(profile.value);
    refuse_repeated_names(all);
  }
  if (output()["save_cmdstan_config"].flag()) beside.push_back(config_file(names.front()));
  refuse_inputs(beside, chains);
  return names;
}

std::vector<std::string> Run::diagnostic_files(int chains) const {
  const std::string& given = output()["diagnostic_file"].value;
  if (given.empty()) return {};
  std::vector<std::string> names = files_to_write(given, chains, "");
  if (method().value == "laplace") refuse_inputs(as_json(names), chains);
  std::vector<std::string> all = output_files(chains);
  all.insert(all.end(), names.begin(), names.end());
  refuse_repeated_names(all);
  return names;
}

std::string Run::head_comments() const {
  return fmt::format(
      "# stan_version_major = {}\n# stan_version_minor = {}\n# stan_version_patch = 0\n"
      "# model = {}\n# start_datetime = {}\n{}"
      "# stanc_version = stanpede {}\n# stancflags = {}\n# stanpede_device = {}\n{}",
      io::kStanMajor, io::kStanMinor, on_one_line(executable_.model_name), start_time_,
      echo_settings(settings_, "# "), fitting::version(), on_one_line(executable_.stanc_flags),
      model_->device().id, adaptation_.empty() ? "" : "# stanpede_adaptation = " + adaptation_ + "\n");
}

std::string Run::config_file(const std::string& first_output) const {
  const std::string& given = output()["file"].value;
  return with_ending(given.starts_with(first_output + ",") ? first_output : given, "_config.json");
}

void Run::write_config(const std::string& first_output) const {
  if (!output()["save_cmdstan_config"].flag()) return;
  const std::string text = io::json_object([&](io::JsonWriter& json) {
    io::write_stan_version(json);
    json.member("model_name", executable_.model_name);
    json.member("start_datetime", start_time_);
    write_settings(json, settings_);
    json.member("mpi_enabled", executable_.mpi);
    json.member("stanc_version", std::string("stanpede ") + fitting::version());
    json.member("stancflags", executable_.stanc_flags);
    json.member("stanpede_device", model_->device().id);
    if (!adaptation_.empty()) json.member("stanpede_adaptation", adaptation_);
  });
  write_file(config_file(first_output), text);
}

bool Run::writes_profile() const {
  return !output()["profile_file"].value.empty() && !profile_names(*program_).empty();
}

// Clients look for the file. Statements are fused across the blocks, so no figure in it would be true.
void Run::write_profile() const {
  if (!writes_profile()) return;
  std::string text =
      "name,thread_id,total_time,forward_time,reverse_time,chain_stack,no_chain_stack,autodiff_calls,"
      "no_autodiff_calls\n";
  for (const std::string& name : profile_names(*program_))
    text += fmt::format("\"{}\",0,nan,nan,nan,0,0,nan,nan\n", name);
  write_file(output()["profile_file"].value, text);
  if (shows_progress()) {
    print_line(
        "Profile blocks are fused with the code around them, and have no times of their own. "
        "`stanpede explain --measure` times each kernel, with its lines.");
  }
}

}  // namespace stanpede::cmdstan
