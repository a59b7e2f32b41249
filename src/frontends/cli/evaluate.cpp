#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "frontends/cli/loading.hpp"
#include "inference/hessian.hpp"
#include "io/data_file.hpp"
#include "io/json_writer.hpp"
#include "platform/terminal.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

// Row by row, since its text is several times its size.
void write_hessian(const inference::RowMatrix& hessian) {
  write_output(", \"hessian\": [");
  for (size_t row = 0; row < hessian.rows; ++row)
    write_output((row == 0 ? "" : ", ") + io::json_list(hessian[row], io::json_number));
  write_output("]");
}

// The members of a point's object. A rejected point keeps the shape of the others, with NaN for what it
// lacks.
std::string point_json(const model::Model& model, const DensityBatch& batch, int slot,
                       std::span<const double> point, model::OutputWriter& writer) {
  std::vector<double> gradient(point.size(), NAN);
  std::vector<double> outputs(model.columns().size(), NAN);
  std::string error;
  if (batch.rejected(slot)) {
    error = model.density().explain_rejection(point);
    if (error.empty()) error = "the program rejects this point";
  } else {
    std::copy_n(batch.gradient(slot).begin(), gradient.size(), gradient.begin());
    error = writer.write(point, /*seed=*/0, /*chain=*/1, /*draw=*/slot, outputs);
  }
  return fmt::format(R"("log_density": {}, "gradient": {}, "outputs": {}{})",
                     io::json_number(batch.log_density(slot)), io::json_list(gradient, io::json_number),
                     io::json_list(outputs, io::json_number),
                     error.empty() ? "" : ", \"error\": " + io::json_string(error));
}

std::vector<std::string> evaluate_points(const model::Model& model,
                                         const std::vector<std::vector<double>>& points) {
  if (points.empty()) return {};
  const int count = static_cast<int>(points.size());
  const std::unique_ptr<DensityBatch> batch = model.density().open(count);
  for (int slot = 0; slot < count; ++slot) {
    std::copy(points[slot].begin(), points[slot].end(), batch->point(slot).begin());
  }
  batch->evaluate(count);
  const std::unique_ptr<model::OutputWriter> writer = model.open_outputs();
  std::vector<std::string> results(count);
  for (int slot = 0; slot < count; ++slot)
    results[slot] = point_json(model, *batch, slot, points[slot], *writer);
  return results;
}

struct EvaluateArguments {
  ModelArguments model;
  std::string points;
  bool hessian = false;
};

void evaluate(const EvaluateArguments& arguments) {
  const io::PointsFile file(arguments.points);
  const auto model = load_model(arguments.model, model_options(arguments.model, std::max(file.count(), 1)));
  const std::vector<std::vector<double>> points = file.points(model->dimension());
  std::optional<inference::HessianEvaluator> hessians;
  if (arguments.hessian) {
    inference::check_room_for_hessians(model->dimension(), 1);
    hessians.emplace(model->density({.is_directional = true}), arguments.model.threads);
  }
  const std::vector<std::string> results = evaluate_points(*model, points);
  write_output(fmt::format("{{\"device\": {},\n \"columns\": {},\n \"points\": [",
                           io::json_string(model->device().id),
                           io::json_list(model->columns(), io::json_string)));
  for (size_t k = 0; k < points.size(); ++k) {
    write_output((k == 0 ? "{" : ",\n            {") + results[k]);
    if (hessians) write_hessian(hessians->at(points[k]));
    write_output("}");
  }
  write_output("]}\n");
}

}  // namespace

Command evaluate_command() {
  const auto arguments = std::make_shared<EvaluateArguments>();
  return {
      .name = "evaluate",
      .help = "Print the log density, gradient and outputs at given points",
      .example = "model.stan --data data.json --points points.json",
      .options = arguments->model.options() +
                 Options{required(path_option("--points", "FILE", arguments->points,
                                              "A JSON list of unconstrained points")),
                         switch_option("--hessian", arguments->hessian, "Print the second derivatives too")},
      .run = [arguments] { evaluate(*arguments); }};
}

}  // namespace stanpede::cli
