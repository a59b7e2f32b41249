// The methods that work at points which they are given: laplace, generate_quantities, log_prob and diagnose.
#include <fmt/core.h>

#include "fitting/run/approximations.hpp"
#include "fitting/run/gradients.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/csv_sink.hpp"
#include "frontends/cmdstan/file_names.hpp"
#include "io/csv_reader.hpp"
#include "io/dump_reader.hpp"
#include "io/json_reader.hpp"
#include "io/json_writer.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::cmdstan {
namespace {

// What these methods evaluate at once, for the choice of device.
constexpr int kBatch = 64;

const std::string& required(const Argument& argument) {
  if (argument.value.empty()) throw UsageError(fmt::format("this method needs {}=FILE.", argument.name));
  return argument.value;
}

io::ChainReaders open_csv(const std::vector<std::string>& paths, io::LeadingRows leading) {
  io::ChainReaders chains;
  for (const std::string& path : paths) {
    const io::ChainFacts& facts =
        chains.emplace_back(std::make_unique<io::CsvReader>(path, leading))->facts();
    if (facts.cut_line > 0) print_line("Warning: " + facts.describe_cut());
  }
  return chains;
}

// Clients expect a result for every row, saved warm-up and ADVI's mean included.
io::ChainReaders open_all_rows(const std::vector<std::string>& paths) {
  return open_csv(paths, io::LeadingRows::Keep);
}

fitting::Points constrained_points(const model::Model& model, const std::string& path) {
  if (ending_of(path) == ".csv") return fitting::read_points(model, *open_all_rows({path}).front());
  return {model.unconstrain(io::DataFile::load(path))};
}

// Empty for a file of values.
io::ChainReaders open_optimum(const std::string& path) {
  if (ending_of(path) != ".csv") return {};
  io::ChainReaders optimum = open_csv({path}, io::LeadingRows::Skip);
  if (optimum.front()->facts().text("method") != "optimize") {
    throw InputError(fmt::format("'{}' is not the output of optimize, so it holds no mode", path));
  }
  return optimum;
}

fitting::Points unconstrained_points(const model::Model& model, const std::string& path) {
  const std::string text = read_text_file(path);
  const io::Variables variables =
      ending_of(path) == ".R" ? io::read_dump_variables(text, path) : io::read_json_variables(text, path);
  const auto found = variables.find("params_r");
  if (found == variables.end()) throw InputError(fmt::format("'{}' has no variable params_r", path));
  const auto& [dims, values, fault] = found->second;
  const int dimension = model.dimension();
  if (!fault.empty()) throw InputError(fmt::format("{}: params_r {}", path, fault));
  if (values.empty() || dims.size() > 2 || (dims.empty() ? 1 : dims.back()) != dimension) {
    throw InputError(fmt::format(
        "{}: params_r must be a list of {} unconstrained values, or a list of such lists", path, dimension));
  }
  fitting::Points points;
  for (auto start = values.begin(); start != values.end(); start += dimension)
    points.emplace_back(start, start + dimension);
  return points;
}

void write_curvature(const std::string& path, const inference::Curvature& curvature) {
  const size_t size = curvature.mode.point.size();
  std::vector<std::span<const double>> rows(size);
  for (size_t i = 0; i < size; ++i) rows[i] = curvature.hessian[i];
  const std::string text = io::json_object([&](io::JsonWriter& json) {
    json.member("lp_mode", curvature.mode.log_density);
    json.member("gradient", curvature.mode.gradient);
    json.member("Hessian", rows);
  });
  write_file(path, text);
}

std::string gradient_table(const fitting::GradientTest& test, std::string_view line_start) {
  std::string text = fmt::format(
      "{0}\n{0} Log probability={1:.6g}\n{0}\n{0}{2:>10}{3:>16}{4:>16}{5:>16}{6:>16}\n", line_start,
      test.position.log_density, "param idx", "value", "model", "finite diff", "error");
  for (size_t i = 0; i < test.differences.size(); ++i) {
    const double gradient = test.position.gradient[i];
    text += fmt::format("{}{:10}{:16.6g}{:16.6g}{:16.6g}{:16.6g}\n", line_start, i, test.position.point[i],
                        gradient, test.differences[i], gradient - test.differences[i]);
  }
  return text;
}

}  // namespace

bool laplace(Run& run) {
  const Argument& method = run.method();
  const fitting::LaplaceSettings settings{.jacobian = method["jacobian"].flag(),
                                          .draws = method["draws"].integer(),
                                          .calculate_lp = method["calculate_lp"].flag()};
  const std::string& mode = required(method["mode"]);
  CsvSink sink(run);
  const std::vector<std::string> diagnostics = run.diagnostic_files(1);
  const io::ChainReaders optimum = open_optimum(mode);
  const model::Model& model =
      run.load_model(settings.density(), kBatch, optimum.empty() ? nullptr : &optimum);
  const std::vector<double> point = optimum.empty() ? model.unconstrain(io::DataFile::load(mode))
                                                    : fitting::read_last_point(model, *optimum.front());
  const fitting::RunOutcome outcome = fitting::run_laplace(
      model, settings, run.basics(), point, sink, [&](const inference::Curvature& curvature) {
        if (!diagnostics.empty()) write_curvature(with_ending(diagnostics.front(), ".json"), curvature);
      });
  print_warnings(outcome.warnings);
  return true;
}

bool generate_quantities(Run& run) {
  const int chains = run.method()["num_chains"].integer();
  const std::string& fitted = required(run.method()["fitted_params"]);
  CsvSink sink(run, run.output_files(chains));
  const io::ChainReaders fit = open_all_rows(chain_file_names(fitted, chains, run.basics().id));
  const model::Model& model = run.load_model(std::nullopt, chains, &fit);
  std::vector<fitting::Points> points;
  for (const auto& chain : fit) points.push_back(fitting::read_points(model, *chain));
  const Stopwatch stopwatch;
  print_warnings(fitting::run_generate(model, run.basics(), points, sink).warnings);
  // The chains took turns. cmdstanr reads the time from the console, and later from the files.
  const std::string time =
      fmt::format(" Elapsed Time: {:.3f} seconds (Generated Quantities)", stopwatch.seconds() / chains);
  for (int chain = 0; chain < chains; ++chain) {
    sink.write_comments(fmt::format("# \n# {}\n# \n", time), chain);
    print_line(fmt::format("\n{}\n", time));
  }
  return true;
}

bool log_prob(Run& run) {
  const std::string& constrained = run.method()["constrained_params"].value;
  const std::string& unconstrained = run.method()["unconstrained_params"].value;
  if (constrained.empty() == unconstrained.empty()) {
    throw UsageError("log_prob needs one of constrained_params=FILE and unconstrained_params=FILE.");
  }
  const bool jacobian = run.method()["jacobian"].flag();
  CsvSink sink(run);
  const model::Model& model = run.load_model(model::DensityForm{.jacobian = jacobian}, 1);
  fitting::run_log_prob(model, jacobian,
                        constrained.empty() ? unconstrained_points(model, unconstrained)
                                            : constrained_points(model, constrained),
                        run.basics().threads, sink);
  return true;
}

bool diagnose(Run& run) {
  const Argument& settings = run.method()["test"];
  const std::string path = run.output_files(1).front();
  const fitting::Starts starts = run.starts(1);
  const fitting::GradientTest test = fitting::test_gradient(
      run.load_model(model::DensityForm{}, kBatch),
      {.epsilon = settings["epsilon"].real(), .error = settings["error"].real()}, run.basics(), starts);
  write_file(path, run.head_comments() + gradient_table(test, "# "));
  run.write_config(path);
  print_line("TEST GRADIENT MODE\n" + gradient_table(test, ""));
  return test.failures == 0;
}

}  // namespace stanpede::cmdstan
