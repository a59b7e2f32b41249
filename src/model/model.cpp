#include "model/model.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "model/compiled_density.hpp"
#include "model/compiler.hpp"
#include "model/explanation.hpp"
#include "model/host_programs.hpp"
#include "model/placement.hpp"
#include "model/readers.hpp"
#include "model/team.hpp"
#include "support/errors.hpp"
#include "support/ranks.hpp"

namespace stanpede::model {
namespace {

ir::Program lower_density(const lower::Lowering& lowering, DensityForm form) {
  return lowering.density({.jacobian = form.jacobian, .drop_constants = form.drop_constants});
}

}  // namespace

struct Model::State {
  State(std::shared_ptr<const syntax::Program> source, const io::DataFile& data, const ModelOptions& given)
      : program(std::move(source)),
        options(given),
        compiler(given),
        devices(open_named_devices(given)),
        lowering(program, data_reader(data), compiler.evaluator()),
        host(*program, lowering, compiler, options, compiling) {}

  const targets::Executable& explainer(DensityForm form) {
    const std::scoped_lock lock(compiling);
    std::unique_ptr<targets::Executable>& code = with_messages[form];
    if (!code) code = compiler.compile_plainly(compiler.pipeline("messages", lower_density(lowering, form)));
    return *code;
  }

  void compile_density(DensityForm form, const Part& part) {
    const int dimension = lowering.dimension();
    passes::Pipeline density = compiler.pipeline("density", lower_density(lowering, form));
    if (part.count > 1) summon_followers(options.seed);
    Placement placed = place(compiler, std::move(density), dimension, devices, options, part);
    if (part.count > 1) placed.gradient = lead(std::move(placed.gradient), part, dimension, placed.info.id);
    devices = std::move(placed.devices);
    if (!device) device = placed.info;
    densities[form] = make_density({
        .dimension = dimension,
        .on_host = placed.info.id == compiler.host()->info().id,
        .gradient = std::move(placed.gradient),
        .explainer = [this, form]() -> const targets::Executable& { return explainer(form); },
        .output = options.output,
    });
  }

  std::shared_ptr<const syntax::Program> program;
  ModelOptions options;
  Compiler compiler;
  Devices devices;
  lower::Lowering lowering;

  std::mutex compiling;  // the rest is made on first use
  HostPrograms host;
  std::optional<targets::DeviceInfo> device;
  std::map<DensityForm, std::unique_ptr<inference::Density>> densities;
  std::map<DensityForm, std::unique_ptr<targets::Executable>> with_messages;
};

Model::Model(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
             const ModelOptions& options)
    : state_(std::make_unique<State>(std::move(program), data, options)) {
  if (options.density)
    state_->compile_density(*options.density, {options.split, 0, options.over_ranks ? ranks::count() : 1});
}

Model::~Model() = default;

const targets::DeviceInfo& Model::device() const {
  const std::scoped_lock lock(state_->compiling);
  return state_->device ? *state_->device : state_->compiler.host()->info();
}

int Model::dimension() const { return state_->lowering.dimension(); }

const inference::Density& Model::density(DensityForm form) const {
  const std::scoped_lock lock(state_->compiling);
  if (!state_->densities.contains(form)) state_->compile_density(form, {state_->options.split, 0, 1});
  return *state_->densities.at(form);
}

const std::vector<Variable>& Model::variables() const { return state_->host.variables(); }

const std::vector<std::string>& Model::columns() const { return state_->lowering.columns(); }

std::vector<std::string> Model::columns(const Keep& keep) const {
  std::vector<std::string> kept;
  for (const Variable& variable : variables()) {
    const auto first = columns().begin() + variable.first_column;
    if (!keep || keep(variable)) kept.insert(kept.end(), first, first + variable.columns);
  }
  return kept;
}

std::unique_ptr<OutputWriter> Model::open_outputs(const Keep& keep) const {
  return state_->host.open_outputs(keep);
}

std::vector<std::string> Model::coordinate_names() const { return state_->lowering.coordinate_names(); }

std::string Model::parameter_at(int coordinate) const { return state_->lowering.parameter_at(coordinate); }

std::vector<double> Model::constrain(std::span<const double> point) const {
  return state_->host.constrain(point);
}

std::vector<double> Model::unconstrain(std::span<const double> columns) const {
  return state_->host.unconstrain(columns);
}

std::vector<double> Model::unconstrain(const io::DataFile& values) const {
  return unconstrain(state_->lowering.read_parameters(data_reader(values)));
}

Explanation Model::explain(std::span<const std::vector<double>> points) const {
  State& state = *state_;
  const std::scoped_lock lock(state.compiling);
  return model::explain(*state.program, state.compiler.pipeline("explain", state.lowering.density({})),
                        state.devices, state.options, points);
}

std::function<void(std::span<double>)> Model::initial_values(const io::DataFile& values) const {
  const std::scoped_lock lock(state_->compiling);
  Compiler& compiler = state_->compiler;
  const std::shared_ptr<const targets::Executable> executable = compiler.compile_plainly(
      compiler.pipeline("initial", state_->lowering.initial_point(optional_reader(values))));
  return [executable](std::span<double> point) {
    const auto batch = executable->open(1);
    std::ranges::copy(point, batch->input(0).begin());
    batch->run(1);
    if (const auto& failure = batch->runtime(0).failure) throw InputError(describe(*failure));
    std::ranges::copy(batch->output(0).first(point.size()), point.begin());
  };
}

void serve_leader(std::shared_ptr<const syntax::Program> program, io::DataFile data, ModelOptions options) {
  options.seed = leader_seed();
  options.output = nullptr;
  options.dump = nullptr;
  Compiler compiler(options);
  std::optional<lower::Lowering> lowering(std::in_place, std::move(program), data_reader(data),
                                          compiler.evaluator());
  const int dimension = lowering->dimension();
  passes::Pipeline density =
      compiler.pipeline("density", lower_density(*lowering, options.density.value_or(DensityForm{})));
  lowering.reset();
  data = {};
  const Part part{options.split, ranks::own(), ranks::count()};
  const Placement placed =
      place(compiler, std::move(density), dimension, open_named_devices(options), options, part);
  follow(*placed.gradient, part, dimension, placed.info.id);
}

}  // namespace stanpede::model
