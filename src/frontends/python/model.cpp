#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "fitting/run/data_seed.hpp"
#include "frontends/cli/explain.hpp"
#include "frontends/python/bindings.hpp"
#include "inference/hessian.hpp"
#include "platform/interrupt.hpp"
#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/load.hpp"
#include "targets/device.hpp"

namespace stanpede::python {
namespace {

using model::Variable;
using Rows = Given<nb::ndim<2>>;

std::span<const double> row_of(const Rows& rows, size_t k) {
  return {rows.data() + k * rows.shape(1), rows.shape(1)};
}

// One form of a model's density. It keeps its batches, so that a call costs little more than its gradients.
class BoundDensity {
 public:
  BoundDensity(BoundModel& model, model::DensityForm form) : model_(model), form_(form) {
    const BoundModel::Use use(model);
    run_released([&] { density_ = &model.model().density(form); });
  }

  ~BoundDensity() { let_go_if_inherited(); }

  nb::tuple evaluate(const Rows& points) {
    const BoundModel::Use use(model_);
    let_go_if_inherited();
    const size_t count = points.shape(0);
    const size_t dimension = points.shape(1);
    std::vector<double> log_densities(count);
    std::vector<double> gradients(count * dimension, NAN);
    run_released_here([&] {
      const std::scoped_lock lock(mutex_);
      if (!evaluator_) evaluator_ = std::make_unique<inference::Evaluator>(*density_, model_.threads());
      evaluator_->evaluate(
          static_cast<int>(count),
          [&](int k, std::span<double> point) { std::ranges::copy(row_of(points, k), point.begin()); },
          [&](int k, const inference::Evaluation& result) {
            log_densities[k] = result.log_density;
            if (std::isfinite(result.log_density))
              std::ranges::copy(result.gradient, gradients.data() + k * dimension);
          });
    });
    return nb::make_tuple(make_array(std::move(log_densities), {count}),
                          make_array(std::move(gradients), {count, dimension}));
  }

  Array hessians(const Rows& points) {
    const size_t count = points.shape(0);
    const size_t dimension = points.shape(1);
    inference::check_room_for_hessians(static_cast<int>(dimension), static_cast<double>(count));
    const size_t each = dimension * dimension;
    std::vector<double> values(count * each);
    with_hessians([&] {
      for (size_t k = 0; k < count; ++k)
        hessians_->evaluate(row_of(points, k), std::span(values).subspan(k * each, each));
    });
    return make_array(std::move(values), {count, dimension, dimension});
  }

  Array hessian_products(const Rows& points, const Rows& directions) {
    const size_t count = points.shape(0);
    const size_t dimension = points.shape(1);
    std::vector<double> products(count * dimension);
    with_hessians([&] {
      hessians_->multiply(
          static_cast<int>(count),
          [&](int k, std::span<double> point, std::span<double> direction) {
            std::ranges::copy(row_of(points, k), point.begin());
            std::ranges::copy(row_of(directions, k), direction.begin());
          },
          [&](int k, std::span<const double> product) {
            std::ranges::copy(product, products.data() + k * dimension);
          });
    });
    return make_array(std::move(products), {count, dimension});
  }

  nb::bytes explain_rejection(const Given<nb::ndim<1>>& point) const {
    const BoundModel::Use use(model_);
    std::string reason;
    run_released([&] { reason = density_->explain_rejection({point.data(), point.size()}); });
    return bytes_of(reason);
  }

 private:
  // The second derivatives are compiled on first use.
  void with_hessians(const std::function<void()>& work) {
    const BoundModel::Use use(model_);
    let_go_if_inherited();
    if (directional_ == nullptr) {
      const Density* compiled = nullptr;
      run_released([&] { compiled = &model_.model().density({form_.jacobian, form_.drop_constants, true}); });
      directional_ = compiled;
    }
    run_released_here([&] {
      const std::scoped_lock lock(mutex_);
      if (!hessians_)
        hessians_ = std::make_unique<inference::HessianEvaluator>(*directional_, model_.threads());
      work();
    });
  }

  // A forked child has none of the evaluator's threads, so it can neither use it nor destroy it.
  void let_go_if_inherited() {
    if (home_.is_this_one()) return;
    std::ignore = evaluator_.release();
    std::ignore = hessians_.release();
    home_ = {};
  }

  BoundModel& model_;
  model::DensityForm form_;
  const Density* density_ = nullptr;
  const Density* directional_ = nullptr;
  HomeProcess home_;
  std::mutex mutex_;
  std::unique_ptr<inference::Evaluator> evaluator_;
  std::unique_ptr<inference::HessianEvaluator> hessians_;
};

// The columns of the parameters and transformed parameters, for each point.
Array constrain(BoundModel& bound, const Rows& points) {
  const BoundModel::Use use(bound);
  const model::Keep keep = [](const Variable& v) { return v.block != Variable::Block::GeneratedQuantities; };
  const size_t width = bound.model().columns(keep).size();
  std::vector<double> rows(points.shape(0) * width);
  run_released([&] {
    const auto writer = bound.model().open_outputs(keep);
    const Deadline deadline;
    for (size_t k = 0; k < points.shape(0); ++k) {
      deadline.check();
      const std::string rejection =
          writer->write(row_of(points, k), 0, 1, 0, std::span(rows).subspan(k * width, width));
      if (!rejection.empty()) throw InputError(rejection);
    }
  });
  return make_array(std::move(rows), {points.shape(0), width});
}

Array unconstrain(BoundModel& bound, nb::handle values) {
  const BoundModel::Use use(bound);
  const io::DataFile file = read_values(values, "values");
  std::vector<double> point;
  run_released([&] { point = bound.model().unconstrain(file); });
  const size_t size = point.size();
  return make_array(std::move(point), {size});
}

nb::bytes explain(BoundModel& bound, int chains, bool measure) {
  const BoundModel::Use use(bound);
  std::string text;
  run_released([&] { text = cli::explain_text(bound.model(), chains, measure, bound.threads()); });
  return bytes_of(text);
}

// The fields of python/stanpede/_variables.py's Variable.
nb::tuple describe(const Variable& variable) {  // NOLINT(misc-no-recursion)
  constexpr std::array kElements = {"int", "real", "complex", "tuple"};
  constexpr std::array kBlocks = {"parameters", "transformed parameters", "generated quantities"};
  nb::list members;
  for (const Variable& member : variable.members) members.append(describe(member));
  return nb::make_tuple(variable.name, kBlocks.at(static_cast<size_t>(variable.block)),
                        kElements.at(static_cast<size_t>(variable.element)), variable.dims, variable.columns,
                        members);
}

BoundModel* with_seed(BoundModel& bound, uint64_t seed) {
  const BoundModel::Use use(bound);
  std::unique_ptr<BoundModel> seeded;
  run_released([&] { seeded = std::make_unique<BoundModel>(bound, seed); });
  return seeded.release();
}

void construct(BoundModel* place, const nb::bytes& path, const std::optional<std::string>& code,
               const std::vector<nb::bytes>& include_paths, nb::handle data, const std::string& device,
               uint64_t seed, int chains, int threads) {
  io::DataFile values = data.is_none() ? io::DataFile() : read_values(data, "data");
  const std::string file = path.c_str();
  std::vector<std::string> folders;
  folders.reserve(include_paths.size());
  for (const nb::bytes& folder : include_paths) folders.emplace_back(folder.c_str());
  std::unique_ptr<BoundModel, decltype([](BoundModel* made) { made->~BoundModel(); })> unless_interrupted;
  run_released([&] {
    unless_interrupted.reset(new (place) BoundModel(
        file, code, folders, std::move(values),
        {.device = device, .chains = chains, .cores = threads, .seed = seed, .density = std::nullopt}));
  });
  std::ignore = unless_interrupted.release();
}

}  // namespace

BoundModel::BoundModel(const std::string& path, const std::optional<std::string>& code,
                       const std::vector<std::string>& include_paths, io::DataFile data,
                       model::ModelOptions options)
    : path_(path), threads_(options.cores), named_device_(options.device) {
  std::vector<std::string> notes;
  auto program = syntax::load_program({path, code ? *code : read_text_file(path, syntax::kSourceLimit)},
                                      notes, include_paths);
  for (const std::string& note : notes) print(note + "\n");
  auto inputs = std::make_shared<const Inputs>(std::move(program), std::move(data), std::move(options));
  build(*inputs, inputs->options.seed);
  if (fitting::has_random_transformed_data(*inputs->program)) inputs_ = std::move(inputs);
}

BoundModel::BoundModel(const BoundModel& other, uint64_t seed)
    : inputs_(other.inputs_),
      path_(other.path_),
      threads_(other.threads_),
      named_device_(other.named_device_) {
  ensure(inputs_ != nullptr, "a model that is seeded again has kept its inputs");
  build(*inputs_, seed);
}

void BoundModel::build(const Inputs& inputs, uint64_t seed) {
  model::ModelOptions options = inputs.options;
  options.seed = seed;
  options.output = [this](std::string_view text) { print(text); };
  model_ = std::make_unique<model::Model>(inputs.program, inputs.data, options);
}

BoundModel::~BoundModel() {
  if (!home_.is_this_one() && (uses_ > 0 || needs_driver())) std::ignore = model_.release();
}

bool BoundModel::needs_driver() const {
  const std::string devices = named_device_ + model_->device().id;
  return devices.find("cuda") != std::string::npos || devices.find("opencl") != std::string::npos;
}

BoundModel::Use::Use(BoundModel& bound) : bound_(bound) {
  if (!bound.home_.is_this_one()) {
    if (bound.uses_ > 0)
      throw InputError(
          "this Model was at work on another thread when the process forked\nMake a new one in the child.");
    if (bound.needs_driver()) {
      throw DeviceError(
          "a Model on a GPU cannot be used in a forked child\nMake one there with device=\"cpu\", or start "
          "processes afresh, with multiprocessing.get_context(\"spawn\").");
    }
    bound.home_ = {};
  }
  ++bound.uses_;
}

bool BoundModel::has_printed() {
  const std::scoped_lock lock(mutex_);
  return !printed_.empty();
}

void BoundModel::print(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  printed_ += text;
}

std::string BoundModel::take_printed() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(printed_, {});
}

void bind_model(nb::module_& module) {
  nb::class_<BoundModel>(module, "Model")
      .def("__init__", construct, nb::arg("path"), nb::arg("code").none(), nb::arg("include_paths"),
           nb::arg("data").none(), nb::arg("device"), nb::arg("seed"), nb::arg("chains"), nb::arg("threads"))
      .def("depends_on_seed", &BoundModel::depends_on_seed)
      .def("with_seed", with_seed, nb::rv_policy::take_ownership)
      .def("dimension", [](const BoundModel& bound) { return bound.model().dimension(); })
      .def("device", [](const BoundModel& bound) { return bound.model().device().id; })
      .def("variables",
           [](const BoundModel& bound) {
             nb::list variables;
             for (const Variable& variable : bound.model().variables()) variables.append(describe(variable));
             return variables;
           })
      .def("take_printed", [](BoundModel& bound) { return bytes_of(bound.take_printed()); })
      .def("constrain", constrain)
      .def("unconstrain", unconstrain)
      .def("explain", explain);

  nb::class_<BoundDensity>(module, "Density")
      .def(
          "__init__",
          [](BoundDensity* place, BoundModel& model, bool jacobian, bool drop_constants) {
            new (place) BoundDensity(model, {.jacobian = jacobian, .drop_constants = drop_constants});
          },
          nb::keep_alive<1, 2>())
      .def("evaluate", &BoundDensity::evaluate)
      .def("hessians", &BoundDensity::hessians)
      .def("hessian_products", &BoundDensity::hessian_products)
      .def("explain_rejection", &BoundDensity::explain_rejection);
}

}  // namespace stanpede::python
