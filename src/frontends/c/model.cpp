#include "frontends/c/model.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "fitting/run/data_seed.hpp"
#include "fitting/run/declared_data.hpp"
#include "frontends/c/calls.hpp"
#include "frontends/c/settings.hpp"
#include "frontends/c/values.hpp"
#include "frontends/cli/explain.hpp"
#include "io/json_writer.hpp"
#include "support/stopwatch.hpp"
#include "syntax/packed.hpp"
#include "targets/device.hpp"

using namespace stanpede;
using model::Variable;

namespace {

bool is_among(const Variable& variable, int blocks) {
  return (blocks & (1 << static_cast<int>(variable.block))) != 0;
}

void write_variables(io::JsonWriter& json, const std::vector<Variable>& variables) {
  static constexpr std::array kElements = {"int", "real", "complex", "tuple"};
  static constexpr std::array kBlocks = {"parameters", "transformed parameters", "generated quantities"};
  json.array(variables, [&](const Variable& variable) {
    json.object([&] {
      json.member("name", variable.name);
      json.member("block", kBlocks.at(static_cast<size_t>(variable.block)));
      json.member("element", kElements.at(static_cast<size_t>(variable.element)));
      json.member("dims", variable.dims);
      json.member("columns", variable.columns);
      write_variables(json.key("members"), variable.members);
    });
  });
}

std::string joined(const std::vector<std::string>& names) { return fmt::format("{}", fmt::join(names, ",")); }

stanpede_status ask_model(stanpede_model* model, const char** text, const auto& question) {
  return c::guarded([&] {
    std::string answer;
    c::run_long([&] {
      const auto loan = c::required(model, "model")->borrow();
      answer = question();
    });
    c::give_text(std::move(answer), text);
  });
}

}  // namespace

model::Keep c::keep_blocks(int blocks) {
  return [blocks](const Variable& variable) { return is_among(variable, blocks); };
}

c::Workspaces<c::ModelWorkspace>::Loan stanpede_model::borrow() {
  return workspaces.borrow([this] {
    if (!needs_driver()) return;
    throw DeviceError(
        "a model on a GPU cannot be used in a forked child\nMake one there with device=\"cpu\", or start "
        "processes afresh: in Python, with multiprocessing.get_context(\"spawn\").");
  });
}

bool stanpede_model::needs_driver() const {
  const std::string devices = options.device + model->device().id;
  return devices.find("cuda") != std::string::npos || devices.find("opencl") != std::string::npos;
}

io::RunRecord stanpede_model::record(uint64_t seed, io::Setting method) const {
  io::RunRecord record = fitting::record_run(*model, path, seed, std::move(method));
  record.data_file = joined(origins.data);
  if (depends_on_seed && options.seed != seed) record.data_seed = options.seed;
  return record;
}

stanpede_status stanpede_model_new(stanpede_program* program, const stanpede_values* data,
                                   const char* const* settings, stanpede_model** model) {
  return c::guarded([&] {
    c::required(model, "model");
    auto made = std::make_unique<stanpede_model>();
    made->path = c::required(program, "program")->path;
    made->printed = program->printed;
    const c::Settings given(settings);
    model::ModelOptions& options = made->options;
    options = {.device = given.device.value_or("auto"),
               .cores = available_cores(),
               .output = [to = made->printed](std::string_view text) { to->add(text); },
               .density = std::nullopt};
    given.read(settings::kChains, options.chains);
    given.read(settings::kThreads, options.cores);
    given.read(settings::kSeed, options.seed);
    c::run_long([&] {
      const Stopwatch loading;
      const syntax::Program& tree = *program->tree;
      const io::DataFile whole =
          fitting::with_implied_sizes(tree, data != nullptr ? data->file : io::DataFile());
      made->model = std::make_unique<model::Model>(program->tree, whole, options);
      const syntax::Unpacked text = syntax::unpack(program->packed);
      made->depends_on_seed = fitting::has_random_transformed_data(tree);
      made->inputs = fitting::take_fingerprints(text.source, text.options.includes, tree, whole);
      made->origins = {whole.paths(), program->include_paths, options.device};
      made->notes.record_program(text.source, text.options.includes);
      made->notes.load_seconds = loading.seconds();
    });
    *model = made.release();
  });
}

void stanpede_model_free(stanpede_model* model) {
  const bool is_inherited = model != nullptr && model->workspaces.is_inherited();
  if (is_inherited && (model->workspaces.was_busy() || model->needs_driver())) return;
  c::free_deeply(model);
}

int stanpede_model_dimension(const stanpede_model* model) {
  return model != nullptr ? model->model->dimension() : 0;
}

const char* stanpede_model_device(const stanpede_model* model) {
  // A lock that was held at the fork would never be free.
  if (model == nullptr || (model->workspaces.is_inherited() && model->workspaces.was_busy())) return "";
  return model->model->device().id.c_str();
}

stanpede_status stanpede_model_describe(const stanpede_model* model, const char** json) {
  return c::guarded([&] {
    const std::vector<Variable>& variables = c::required(model, "model")->model->variables();
    c::give_text(
        io::json_object([&](io::JsonWriter& all) { write_variables(all.key("variables"), variables); }),
        json);
  });
}

int stanpede_model_column_count(const stanpede_model* model, int blocks) {
  if (model == nullptr) return 0;
  int count = 0;
  for (const Variable& variable : model->model->variables())
    count += is_among(variable, blocks) ? variable.columns : 0;
  return count;
}

stanpede_status stanpede_model_columns(const stanpede_model* model, int blocks, const char** names) {
  return c::guarded([&] {
    c::give_text(joined(c::required(model, "model")->model->columns(c::keep_blocks(blocks))), names);
  });
}

stanpede_status stanpede_model_coordinates(stanpede_model* model, const char** names) {
  return ask_model(model, names, [&] { return joined(model->model->coordinate_names()); });
}

stanpede_status stanpede_model_explain(stanpede_model* model, int measure, const char** text) {
  return ask_model(model, text, [&] {
    model->model->allow_float32();
    return cli::explain_text(*model->model, model->options.chains, measure != 0, model->options.cores);
  });
}
