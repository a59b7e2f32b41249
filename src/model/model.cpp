#include "model/model.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "analysis/binding_times.hpp"
#include "compiler/compiler.hpp"
#include "compiler/explanation.hpp"
#include "model/compiled_density.hpp"
#include "model/distributed/rank_group.hpp"
#include "model/host_programs.hpp"
#include "model/placement.hpp"
#include "model/readers.hpp"
#include "model/tied_eigenvalues.hpp"
#include "model/variants.hpp"
#include "platform/deep_stack.hpp"
#include "platform/ranks.hpp"
#include "support/errors.hpp"

namespace stanpede::model {
namespace {

ir::Program lower_density(const lower::Lowering& lowering, DensityForm form, bool splits_ties = false) {
  return lowering.density({.jacobian = form.jacobian,
                           .drop_constants = form.drop_constants,
                           .directions = form.is_directional ? 1 : 0,
                           .splits_ties = splits_ties});
}

std::set<ir::SitePtr> checks_of_data(const ir::Function& density) {
  const analysis::BindingTimes binding_times(density);
  std::set<ir::SitePtr> sites;
  ir::walk(*density.body, [&](const ir::Stmt& stmt) {
    if (stmt.op == ir::Op::Check && binding_times.is_fixed(stmt)) sites.insert(stmt.site);
  });
  return sites;
}

}  // namespace

struct Model::State {
  State(std::shared_ptr<const syntax::Program> source, const io::DataFile& data, const ModelOptions& given)
      : program(std::move(source)),
        options(given),
        compiler(compiler_options(given)),
        placement{.devices = open_named_devices(given)},
        lowered(program, data, compiler, options),
        host(*program, lowered, compiler, options, compiling) {}

  const Explainer& explainer(DensityForm form, bool checks_terms) {
    const std::scoped_lock lock(compiling);
    Explainer& made = with_messages[{form, checks_terms}];
    if (made.code) return made;
    run_on_deep_stack([&] {
      const std::shared_ptr<const lower::Lowering> lowering = lowered.get();
      ir::Program density = lowering->density({form.jacobian, form.drop_constants, checks_terms,
                                               /*names_elements=*/true, form.is_directional ? 1 : 0});
      made.data_checks = checks_of_data(density.entry());
      made.nan_in_data = lowering->first_nan_in_data();
      made.code = compiler.compile_plainly(compiler.pipeline("messages", std::move(density)));
    });
    return made;
  }

  const targets::Executable& splitting_ties(DensityForm form) {
    const std::scoped_lock lock(compiling);
    form.is_directional = true;
    std::unique_ptr<targets::Executable>& made = for_ties[form];
    if (made) return *made;
    run_on_deep_stack([&] {
      compiler::Pipeline density =
          compiler.pipeline("ties", lower_density(*lowered.get(), form, /*splits_ties=*/true));
      density.optimise_density();
      made = compiler.compile(density.gradient(compiler.host()->target()));
    });
    return *made;
  }

  void compile_density(DensityForm form, const Part& part) {
    const int dimension = lowered.dimension() * (form.is_directional ? 2 : 1);
    compiler::Pipeline density = compiler.pipeline("density", lower_density(*lowered.get(), form));
    std::function<const targets::Executable&()> at_ties;
    if (has_eigenvectors(density.program()))
      at_ties = [this, form]() -> const targets::Executable& { return splitting_ties(form); };
    if (part.count > 1) summon_followers(options.seed);
    density.optimise_density();
    ModelOptions wanted = options;
    wanted.allows_float32 &= form == DensityForm{};
    Placement placed = place(compiler, density, dimension, placement.devices, wanted, part);
    if (part.count > 1) placed.gradient = lead(std::move(placed.gradient), part, dimension, placed.info.id);
    const Located gradient{std::move(placed.gradient),
                           placed.info.id == compiler.host()->info().id || !placed.info.has_float64};
    add_density(form, gradient, std::move(at_ties));
    if (!form.is_directional) variants.try_emplace(form, compiler, std::move(density), placed, gradient);
    if (densities.size() == 1) placement = std::move(placed);
  }

  const Density& density(DensityForm form) {
    if (densities.contains(form)) return *densities.at(form);
    if (form.variant == compiler::Variant::Gradient) {
      compile_density(form, {options.split, 0, 1});
    } else {
      run_on_deep_stack([&] { add_density(form, variants_of(form).compile(form.variant), nullptr); });
    }
    return *densities.at(form);
  }

  Variants& variants_of(DensityForm form) {
    ensure(!form.is_directional, "a directional density has no variants");
    form.variant = compiler::Variant::Gradient;
    density(form);
    return variants.at(form);
  }

  void add_density(DensityForm form, const Located& code,
                   std::function<const targets::Executable&()> at_ties) {
    densities[form] = make_density({
        .dimension = lowered.dimension() * (form.is_directional ? 2 : 1),
        .on_host = code.on_host,
        .gradient = code.executable,
        .explainer = [this, form](bool checks_terms) -> const Explainer& {
          return explainer(form, checks_terms);
        },
        // The density itself has printed already, and a Hessian takes a run for each parameter.
        .output =
            form.is_directional || form.variant != compiler::Variant::Gradient ? nullptr : options.output,
        .is_directional = form.is_directional,
        .variant = form.variant,
        .splitting_ties = std::move(at_ties),
    });
  }

  std::shared_ptr<const syntax::Program> program;
  ModelOptions options;
  compiler::Compiler compiler;
  Placement placement;  // of the first density
  Lowered lowered;

  std::mutex compiling;  // the rest is made on first use
  HostPrograms host;
  std::map<DensityForm, std::unique_ptr<targets::Executable>> for_ties;
  std::map<DensityForm, Variants> variants;
  std::map<DensityForm, std::unique_ptr<Density>> densities;
  std::map<std::pair<DensityForm, bool>, Explainer> with_messages;
};

Model::Model(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
             const ModelOptions& options)
    : state_(std::make_unique<State>(std::move(program), data, options)) {
  if (options.density)
    state_->compile_density(*options.density, {options.split, 0, options.over_ranks ? ranks::count() : 1});
}

Model::~Model() = default;

void Model::allow_float32() const {
  const std::scoped_lock lock(state_->compiling);
  state_->options.allows_float32 = true;
}

const targets::DeviceInfo& Model::device() const {
  const std::scoped_lock lock(state_->compiling);
  return state_->densities.empty() ? state_->compiler.host()->info() : state_->placement.info;
}

int Model::dimension() const { return state_->lowered.dimension(); }

const Density& Model::density(DensityForm form) const {
  const std::scoped_lock lock(state_->compiling);
  return state_->density(form);
}

compiler::PrecisionForecast Model::precision_forecast() const {
  const std::scoped_lock lock(state_->compiling);
  return state_->variants_of({}).forecast();
}

double Model::gradient_work() const {
  const std::scoped_lock lock(state_->compiling);
  return state_->placement.cycles;
}

const std::vector<Variable>& Model::variables() const { return state_->host.variables(); }

const std::vector<std::string>& Model::columns() const { return state_->lowered.columns(); }

std::vector<std::string> Model::columns(const Keep& keep) const {
  std::vector<std::string> kept;
  for (const Variable& variable : variables()) {
    const auto first = columns().begin() + variable.first_column;
    if (!keep || keep(variable)) kept.insert(kept.end(), first, first + variable.columns);
  }
  return kept;
}

std::unique_ptr<OutputWriter> Model::open_outputs(const Keep& keep) const {
  std::unique_ptr<OutputWriter> writer = state_->host.open_outputs(keep);
  state_->lowered.release_data();
  return writer;
}

std::vector<std::string> Model::coordinate_names() const { return state_->lowered.get()->coordinate_names(); }

std::string Model::parameter_at(int coordinate) const {
  return state_->lowered.get()->parameter_at(coordinate);
}

std::vector<double> Model::unconstrain(std::span<const double> columns) const {
  return state_->host.unconstrain(columns);
}

std::vector<double> Model::unconstrain(const io::DataFile& values) const {
  return unconstrain(state_->lowered.get()->read_parameters(data_reader(values)));
}

compiler::Explanation Model::explain(std::span<const std::vector<double>> points) const {
  if (!state_->options.density) density();  // which settles the device
  State& state = *state_;
  const std::scoped_lock lock(state.compiling);
  const Placement& placement = state.placement;
  const int parts = static_cast<int>(placement.devices.size()) * placement.part.count;
  compiler::Explanation explanation{.choice = placement.choice,
                                    .job = placement.job,
                                    .division = {.parts = parts,
                                                 .shards = state.options.split == Split::Rows ? parts : 1,
                                                 .is_over_ranks = placement.part.count > 1}};
  if (state.options.device != "auto") explanation.choice.reason = "It was named by --device.";
  compiler::explain(*state.program, state.compiler.pipeline("explain", state.lowered.get()->density({})),
                    placement.devices, points, explanation);
  return explanation;
}

std::function<void(std::span<double>)> Model::initial_values(const io::DataFile& values) const {
  const std::scoped_lock lock(state_->compiling);
  compiler::Compiler& compiler = state_->compiler;
  const std::shared_ptr<const targets::Executable> executable = compiler.compile_plainly(
      compiler.pipeline("initial", state_->lowered.get()->initial_point(optional_reader(values))));
  return [executable](std::span<double> point) {
    const auto batch = executable->open(1);
    std::ranges::copy(point, batch->input(0).begin());
    batch->run(1);
    if (const auto& failure = batch->runtime(0).failure) throw InputError(compiler::describe(*failure));
    std::ranges::copy(batch->output(0).first(point.size()), point.begin());
  };
}

void serve_leader(std::shared_ptr<const syntax::Program> program, io::DataFile data, ModelOptions options) {
  options.seed = leader_seed();
  options.output = nullptr;
  options.dump = nullptr;
  compiler::Compiler compiler(compiler_options(options));
  std::optional<lower::Lowering> lowering(std::in_place, std::move(program), data_reader(data),
                                          compiler.evaluator());
  const int dimension = lowering->dimension();
  compiler::Pipeline density =
      compiler.pipeline("density", lower_density(*lowering, options.density.value_or(DensityForm{})));
  lowering.reset();
  data = {};
  const Part part{options.split, ranks::own(), ranks::count()};
  density.optimise_density();
  // The temporary lets go of the other ranks' data.
  const Placement placed = place(compiler, compiler::Pipeline(std::move(density)), dimension,
                                 open_named_devices(options), options, part);
  follow(*placed.gradient, part, dimension, placed.info.id);
}

}  // namespace stanpede::model
