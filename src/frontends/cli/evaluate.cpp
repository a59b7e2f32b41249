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

// A rejected point keeps the shape of the others, with NaN for what it lacks.
struct PointResult {
  double log_density;
  std::vector<double> gradient;
  std::vector<double> outputs;
  std::string error;
};

PointResult result_at(const model::Model& model, const DensityBatch& batch, int slot,
                      std::span<const double> point, model::OutputWriter& writer) {
  PointResult result{.log_density = batch.log_density(slot),
                     .gradient = std::vector<double>(point.size(), NAN),
                     .outputs = std::vector<double>(model.columns().size(), NAN)};
  if (batch.rejected(slot)) {
    result.error = model.density().explain_rejection(point);
    if (result.error.empty()) result.error = "the program rejects this point";
  } else {
    std::copy_n(batch.gradient(slot).begin(), point.size(), result.gradient.begin());
    result.error = writer.write(point, /*seed=*/0, /*chain=*/1, /*draw=*/slot, result.outputs);
  }
  return result;
}

void write_result(io::JsonWriter& json, const PointResult& result) {
  json.member("log_density", result.log_density);
  json.member("gradient", result.gradient);
  json.member("outputs", result.outputs);
  if (!result.error.empty()) json.member("error", result.error);
}

// It is printed row by row, since its text is several times its size.
void write_hessian(io::JsonWriter& json, const inference::RowMatrix& hessian) {
  json.key("hessian").array([&] {
    for (size_t row = 0; row < hessian.rows; ++row) {
      json.value(hessian[row]);
      write_output(json.take_text());
    }
  });
}

std::vector<PointResult> evaluate_points(const model::Model& model,
                                         const std::vector<std::vector<double>>& points) {
  if (points.empty()) return {};
  const int count = static_cast<int>(points.size());
  const std::unique_ptr<DensityBatch> batch = model.density().open(count);
  for (int slot = 0; slot < count; ++slot) {
    std::copy(points[slot].begin(), points[slot].end(), batch->point(slot).begin());
  }
  batch->evaluate(count);
  const std::unique_ptr<model::OutputWriter> writer = model.open_outputs();
  std::vector<PointResult> results(count);
  for (int slot = 0; slot < count; ++slot)
    results[slot] = result_at(model, *batch, slot, points[slot], *writer);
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
  const std::vector<PointResult> results = evaluate_points(*model, points);
  write_output(io::json_object([&](io::JsonWriter& json) {
    json.member("device", model->device().id);
    json.member("columns", model->columns());
    json.key("points").array([&] {
      for (size_t k = 0; k < points.size(); ++k) {
        json.object([&] {
          write_result(json, results[k]);
          if (hessians) write_hessian(json, hessians->at(points[k]));
        });
        write_output(json.take_text());
      }
    });
  }));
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
