#include "model/model.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "model/compiled_density.hpp"
#include "model/compiler.hpp"
#include "model/explanation.hpp"
#include "model/placement.hpp"
#include "model/readers.hpp"
#include "model/team.hpp"
#include "support/errors.hpp"
#include "support/ranks.hpp"

namespace stanpede::model {
namespace {

// Outputs are made once a draw, after many gradients. Below this much work, better code would not repay its
// making.
constexpr double kPlainOutputsWork = 2e4;

struct Outputs {
  std::unique_ptr<targets::Executable> executable;
  std::vector<int> order;
};

class CompiledWriter final : public OutputWriter {
 public:
  CompiledWriter(const Outputs& outputs, const ModelOptions& options)
      : order_(outputs.order), batch_(outputs.executable->open(1)) {
    batch_->runtime(0).uniform = [this] { return random_.uniform(); };
    batch_->runtime(0).output = options.output;
  }

  std::string write(std::span<const double> point, uint64_t seed, int chain, int64_t draw,
                    std::span<double> row) override {
    random_ = RandomStream(seed, kForGeneratedQuantities, chain, draw);
    std::ranges::copy(point, batch_->input(0).begin());
    batch_->run(1);
    if (const std::optional<ir::Failure>& failure = batch_->runtime(0).failure) {
      stop_if_fatal(*failure);
      std::ranges::fill(row, NAN);
      return describe(*failure);
    }
    const std::span<const double> results = batch_->output(0);
    std::ranges::transform(order_, row.begin(), [&](int k) { return results[k]; });
    return {};
  }

 private:
  const std::vector<int>& order_;
  std::unique_ptr<targets::Batch> batch_;
  RandomStream random_;
};

}  // namespace

struct Model::State {
  State(std::shared_ptr<const syntax::Program> source, const io::DataFile& data, const ModelOptions& given)
      : program(std::move(source)),
        options(given),
        compiler(given),
        devices(open_named_devices(given)),
        lowering(program, data_reader(data), compiler.evaluator()) {}

  const targets::Executable& explainer() {
    const std::scoped_lock lock(compiling);
    if (!with_messages)
      with_messages = compiler.compile_plainly(compiler.pipeline("messages", lowering.density({})));
    return *with_messages;
  }

  const Outputs& compiled_outputs() {
    const std::scoped_lock lock(compiling);
    if (outputs.executable) return outputs;
    auto [code, order] = lowering.outputs();
    passes::Pipeline pipeline = compiler.pipeline("outputs", std::move(code));
    if (work_of(pipeline.program()) < kPlainOutputsWork) {
      outputs = {compiler.compile_plainly(std::move(pipeline)), std::move(order)};
    } else {
      pipeline.optimise();
      outputs = {compiler.compile(std::move(pipeline), *compiler.host()), std::move(order)};
    }
    return outputs;
  }

  std::shared_ptr<const syntax::Program> program;
  ModelOptions options;
  Compiler compiler;
  Devices devices;
  targets::DeviceInfo device;
  lower::Lowering lowering;
  std::unique_ptr<inference::Density> density;

  std::mutex compiling;  // these are compiled on first use
  std::unique_ptr<targets::Executable> with_messages;
  Outputs outputs;
};

Model::Model(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
             const ModelOptions& options)
    : state_(std::make_unique<State>(std::move(program), data, options)) {
  State& state = *state_;
  const int dimension = state.lowering.dimension();
  passes::Pipeline density = state.compiler.pipeline("density", state.lowering.density({}));
  const Part part{options.split, 0, options.over_ranks ? ranks::count() : 1};
  if (part.count > 1) summon_followers(options.seed);
  Placement placed = place(state.compiler, std::move(density), dimension, state.devices, options, part);
  if (part.count > 1) placed.gradient = lead(std::move(placed.gradient), part, dimension, placed.info.id);
  state.devices = std::move(placed.devices);
  state.device = std::move(placed.info);
  state.density = make_density({
      .dimension = dimension,
      .on_host = state.device.id == state.compiler.host()->info().id,
      .gradient = std::move(placed.gradient),
      .explainer = [&state]() -> const targets::Executable& { return state.explainer(); },
      .output = options.output,
  });
}

Model::~Model() = default;

const targets::DeviceInfo& Model::device() const { return state_->device; }

const inference::Density& Model::density() const { return *state_->density; }

const std::vector<std::string>& Model::columns() const { return state_->lowering.columns(); }

std::unique_ptr<OutputWriter> Model::open_outputs() const {
  return std::make_unique<CompiledWriter>(state_->compiled_outputs(), state_->options);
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
  passes::Pipeline density = compiler.pipeline("density", lowering->density({}));
  lowering.reset();
  data = {};
  const Part part{options.split, ranks::own(), ranks::count()};
  const Placement placed =
      place(compiler, std::move(density), dimension, open_named_devices(options), options, part);
  follow(*placed.gradient, part, dimension, placed.info.id);
}

}  // namespace stanpede::model
