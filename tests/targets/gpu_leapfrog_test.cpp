// Trajectories that a device keeps, against the host's: they must agree in every bit, or to rounding
// under a metric that is more than diagonal.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "compiler/compiler.hpp"
#include "inference/hmc/sampler.hpp"
#include "inference/initialization.hpp"
#include "model/compiled_density.hpp"
#include "model/readers.hpp"
#include "support/archive.hpp"
#include "support/errors.hpp"
#include "syntax/load.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::inference {
namespace {

// Trajectories end in every way: some meet the wall, some diverge in the funnel, and the rest turn.
std::string funnel(int size, const std::string& wall = R"(reject("too far"))") {
  return fmt::format(R"(
parameters {{ real v; vector[{0}] x; }}
model {{
  if (x[1] > 1) {1};
  v ~ normal(0, 0.1);
  x ~ student_t(9, 0, exp(v) * linspaced_vector({0}, 0.5, 2));
}})",
                     size - 1, wall);
}

class Subject {
 public:
  Subject(targets::Device& device, const std::string& stan, int dimension, uint64_t memory = 0)
      : compiler_({.device_memory = memory}) {
    std::vector<std::string> notes;
    const io::DataFile data = io::DataFile::from_text("{}");
    const lower::Lowering lowering(syntax::load_program(SourceFile{"test.stan", stan}, notes),
                                   model::data_reader(data), compiler_.evaluator());
    compiler::Pipeline steps = compiler_.pipeline("gradient", lowering.density({}));
    steps.optimise_density();
    compiler::Gradient gradient(steps);
    on_host_.code = compiler_.compile_plainly(compiler_.pipeline("density", lowering.density({})));
    density =
        model::make_density({.dimension = dimension,
                             .on_host = false,
                             .gradient = compiler_.compile(gradient, device),
                             .explainer = [this](bool) -> const model::Explainer& { return on_host_; }});
  }

  std::unique_ptr<Density> density;

 private:
  compiler::Compiler compiler_;
  model::Explainer on_host_;
};

// Keeps the trajectories on the device or off it, and counts the batches that do keep them.
class Steered : public Density {
 public:
  Steered(const Density& inner, bool allows) : inner_(inner), allows_(allows) {}
  int dimension() const override { return inner_.dimension(); }
  bool prefers_one_batch() const override { return true; }
  std::unique_ptr<DensityBatch> open(int slots) const override { return inner_.open(slots); }
  std::string explain_rejection(std::span<const double> point) const override {
    return inner_.explain_rejection(point);
  }
  std::unique_ptr<DensityBatch> open_for_trajectories(int slots, int max_depth) const override {
    auto batch = allows_ ? inner_.open_for_trajectories(slots, max_depth) : open(slots);
    keepers += batch->leapfrog(0) != nullptr ? 1 : 0;
    return batch;
  }

  mutable int keepers = 0;

 private:
  const Density& inner_;
  bool allows_;
};

Vector record_of(const Transition& transition, std::span<const double> point) {
  Vector record = {transition.log_density,   transition.acceptance,        transition.step_size,
                   double(transition.depth), double(transition.leapfrogs), double(transition.divergent),
                   transition.energy};
  record.insert(record.end(), point.begin(), point.end());
  return record;
}

struct Fit {
  Fit(const Density& density, const ChainSettings& settings, int chains, bool on_device,
      const std::string& checkpoint = {})
      : draws(chains) {
    const Steered steered(density, on_device);
    Sampler sampler(steered, settings, find_initial_positions(density, {.radius = 0.5}, 1, chains));
    if (!checkpoint.empty()) sampler.archive(Archive::to_restore(checkpoint, "the checkpoint"));
    const auto take_draw = [&](const Draw& draw) {
      draws[draw.chain].push_back(record_of(draw.transition, draw.point));
    };
    // Each chain ends a turn as it leaves warm-up, so there is at least that one.
    bool is_late = false;
    const auto keep_going = [&](const Progress& progress) {
      is_late = 3 * progress.iterations > 2 * progress.total_iterations;
      return true;
    };
    const auto save = [&](const StateSaver& save_state) {
      const Archive archive = Archive::to_save();
      save_state(archive);
      checkpoints.push_back(archive.take_bytes());
    };
    sampler.run(4, {take_draw, keep_going, {[&] { return is_late && checkpoints.empty(); }, save}});
    for (int chain = 0; chain < chains; ++chain) {
      rejected_points.push_back(sampler.report(chain).first_rejected_point_in_warmup);
      gradients.push_back(sampler.report(chain).gradients);
      mapped_chains += sampler.chain(chain).map().is_identity() ? 0 : 1;
      softplus_chains += sampler.chain(chain).map().has_softplus() ? 1 : 0;
      low_rank_chains += sampler.chain(chain).metric().is_diagonal() ? 0 : 1;
    }
    ran_on_device = steered.keepers > 0;
  }

  std::vector<std::vector<Vector>> draws;
  std::vector<Vector> rejected_points;
  std::vector<int64_t> gradients;
  std::vector<std::string> checkpoints;
  int mapped_chains = 0;
  int softplus_chains = 0;
  int low_rank_chains = 0;
  bool ran_on_device;
};

// The emulator is too slow for whole fits.
std::shared_ptr<targets::Device> real_device() { return testing::gpus_under_test().back(); }

// Three hubs, then blocks in which each coordinate has up to 39 terms of every form, then a long chain of
// coordinates, of which some have no conditional.
TriangularMap random_map(int dimension) {
  RandomStream random(2, kForTransitions, 0, 0);
  std::vector<Conditional> conditionals;
  for (int coordinate = 1; coordinate < dimension; ++coordinate) {
    const bool is_chained = coordinate >= dimension - 40;
    if (coordinate % 101 == 0) continue;
    Conditional& conditional = conditionals.emplace_back();
    conditional.coordinate = coordinate;
    conditional.saturates = coordinate % 3 == 1;
    const int forms = coordinate % 3 == 0 ? 1 : Conditional::kForms;
    const int first = is_chained ? coordinate - 1 : coordinate - (coordinate % (forms == 1 ? 36 : 12));
    for (int form = 0; form < forms; ++form) {
      conditional.constants[form] = 0.01 * random.normal();
      for (int parent = 0; parent < coordinate; ++parent) {
        if ((parent < 3 || parent >= first) && random.uniform() < 0.9)
          conditional.add(static_cast<Conditional::Form>(form), {parent, 0.002 * random.normal()});
      }
    }
  }
  return TriangularMap(std::move(conditionals));
}

Metric random_metric(int dimension, size_t rank) {
  RandomStream random(3, kForTransitions, 0, 0);
  Vector scale(dimension);
  for (int i = 0; i < dimension; ++i) scale[i] = i == 0 ? 0.03 : 0.5 + 1.5 * i / dimension;
  RowMatrix directions(rank, dimension);
  for (double& value : directions.values) value = random.normal();
  Vector stretches(rank);
  for (double& stretch : stretches) stretch = std::exp(0.3 * random.normal());
  return Metric::low_rank(scale, orthonormal_basis(directions), stretches);
}

struct Variant {
  int dimension;  // a short point is copied for the gradient's kernels, and a long one is moved in place
  bool has_map = false;
  size_t rank = 0;
  bool cuts_steps = false;
};

class GpuTransition : public ::testing::TestWithParam<Variant> {};
INSTANTIATE_TEST_SUITE_P(, GpuTransition,
                         ::testing::Values(Variant{600}, Variant{2300}, Variant{600, true, 2},
                                           Variant{4200, true, 260}, Variant{40, false, 0, true},
                                           Variant{1100, true, 1, true}));

TEST_P(GpuTransition, IsTheHosts) {
  const auto [dimension, has_map, rank, cuts_steps] = GetParam();
  constexpr int kDepth = 4;
  const auto expect_same = [is_exact = !has_map && rank == 0](const Vector& found, const Vector& wanted) {
    for (size_t i = 0; i < wanted.size(); ++i)
      ASSERT_NEAR(found[i], wanted[i], is_exact ? 0 : 1e-9 * (1 + std::abs(wanted[i]))) << i;
  };
  const bool is_slow = cuts_steps || rank > 2;
  for (const auto& device : is_slow ? std::vector{real_device()} : testing::gpus_under_test()) {
    const Subject subject(*device, funnel(dimension), dimension);
    const auto plain = subject.density->open(1);
    const auto keeping = subject.density->open_for_trajectories(2, kDepth);
    const Metric metric = random_metric(dimension, rank);
    TriangularMap map = has_map ? random_map(dimension) : TriangularMap();
    Position on_host = find_initial_positions(*subject.density, {.radius = 0.9}, 1, 1)[0];
    map.to_sampler(on_host);
    Position on_device = on_host;
    Trajectory expected(dimension, kDepth, false);
    DeviceTrajectory found(dimension, kDepth, 1, map);
    expected.allow_substeps(cuts_steps);
    found.allow_substeps(cuts_steps);
    std::set<std::string> endings;
    int ticks = 0;
    int statics = 0;
    Vector steps = {0.01, 0.02, 0.03, 0.3, 0.4, 0.5, cuts_steps ? 3000.0 : 30.0};
    for (int k = 0; k < 8 && cuts_steps; ++k) steps.push_back(0.55 + (0.1 * k));
    for (const double step : steps) {
      const RandomStream random(1, kForTransitions, 1, static_cast<uint64_t>(100 * step));
      std::vector<Vector> rejected;
      const double time = step == 0.02 || step == 0.03 ? 4 * step : 0;
      expected.set_integration_time(time);
      found.set_integration_time(time);
      expected.begin(on_host, metric, step, random);
      for (bool ended = false; !ended;) {
        map.apply(expected.point());
        std::ranges::copy(map.image(), plain->point(0).begin());
        plain->evaluate(1);
        if (plain->rejected(0) && rejected.empty() && step < 2) rejected.push_back(map.image());
        ended = expected.advance(map.pull_back({plain->log_density(0), plain->gradient(0)}), metric, on_host);
      }
      found.begin(on_device, metric, step, random);
      for (bool ended = false; !ended;) {
        // Now and then the chain changes its slot, or waits for a tick.
        const int slot = ++ticks / 5 % 2;
        for (int other : {0, 1}) keeping->leapfrog(other)->order->task = LeapfrogOrder::Task::Wait;
        if (ticks % 7 == 0) keeping->evaluate(2);
        found.post(*keeping->leapfrog(slot), on_device, metric);
        keeping->evaluate(slot + 1);
        if (keeping->rejected(slot) && rejected.size() == 1) {
          rejected.emplace_back(keeping->point(slot).begin(), keeping->point(slot).end());
          expect_same(rejected[1], rejected[0]);
        }
        ended = found.advance({}, metric, on_device);
      }
      const Transition transition = expected.transition();
      expect_same(record_of(found.transition(), on_device.point), record_of(transition, on_host.point));
      expect_same(on_device.gradient, on_host.gradient);
      ASSERT_FALSE(HasFailure()) << "at the step " << step;
      statics += transition.is_static ? 1 : 0;
      endings.insert(transition.divergent ? "diverged" : transition.depth == kDepth ? "deepest" : "turned");
      if (transition.mended_steps > 0) endings.insert("mended");
    }
    EXPECT_GT(statics, 0);
    EXPECT_THAT(endings, ::testing::SizeIs(cuts_steps ? 4 : 3));
  }
}

TEST(GpuLeapfrog, AFitHasTheSameDrawsWhereverItsTrajectoriesLie) {
  for (const auto& [chains, dimension] : {std::pair(3, 1500), std::pair(103, 40), std::pair(3, 20'000)}) {
    const Subject subject(*real_device(), funnel(dimension), dimension);
    const bool is_long = dimension > 10'000;  // so that chains go on while one works between its trajectories
    const ChainSettings settings{.seed = 7,
                                 .warmup = is_long ? 12 : 25,
                                 .draws = 5,
                                 .max_depth = is_long ? 2 : 5,
                                 .adaptation = chains == 3 ? Adaptation::Diagonal : Adaptation::Stan,
                                 .saves_warmup = true};
    const Fit on_host(*subject.density, settings, chains, false);
    const Fit on_device(*subject.density, settings, chains, true);
    ASSERT_TRUE(on_device.ran_on_device);
    EXPECT_TRUE(on_device.draws == on_host.draws);
    EXPECT_TRUE(on_device.rejected_points == on_host.rejected_points);
    EXPECT_EQ(on_device.gradients, on_host.gradients);
    if (is_long) continue;
    EXPECT_THAT(on_device.rejected_points, ::testing::Contains(::testing::SizeIs(dimension)));
  }
}

TEST(GpuLeapfrog, StaticTrajectoriesAndRepeatedTransitionsHaveTheHostsDrawsToo) {
  constexpr int kDimension = 1400;
  const Subject subject(*real_device(), funnel(kDimension), kDimension);
  const ChainSettings settings{.seed = 7,
                               .warmup = 200,
                               .draws = 10,
                               .max_depth = 3,
                               .adaptation = Adaptation::Diagonal,
                               .adapts_trajectories = true,
                               .gradient_work = 1e5};
  const Fit on_device(*subject.density, settings, 3, true);
  ASSERT_TRUE(on_device.ran_on_device);
  EXPECT_TRUE(on_device.draws == Fit(*subject.density, settings, 3, false).draws);
  const auto leapfrogs = [](const Vector& record) { return record[4]; };
  EXPECT_GT(leapfrogs(std::ranges::max(on_device.draws[0], {}, leapfrogs)), 7);
}

// The effects pin their mean, which calls for a map. Or their sum is pinned, which calls for a direction.
TEST(GpuLeapfrog, AChainKeepsItsMetricOnTheDeviceAndResumesExactly) {
  constexpr int kDimension = 2100;
  for (const Adaptation adaptation : {Adaptation::Triangular, Adaptation::LowRank}) {
    const bool has_map = adaptation == Adaptation::Triangular;
    const std::string stan = fmt::format(
        "parameters {{ real mean; vector[{}] x; }} model {{ mean ~ std_normal(); {}; }}", kDimension - 1,
        has_map ? "x ~ normal(mean, 1)" : "x ~ std_normal(); sum(x) ~ normal(0, 2)");
    const Subject subject(*real_device(), stan, kDimension);
    const ChainSettings settings{.seed = 7,
                                 .warmup = 90,
                                 .draws = 5,
                                 .max_depth = 4,
                                 .adaptation = adaptation,
                                 .gradient_work = 1e5,
                                 .chains_on_device = 2,
                                 .fitting_threads = 2,
                                 .saves_warmup = true};
    const Fit whole(*subject.density, settings, 2, true);
    ASSERT_TRUE(whole.ran_on_device);
    EXPECT_EQ(has_map ? whole.mapped_chains : whole.low_rank_chains, 2);
    ASSERT_FALSE(whole.checkpoints.empty());
    const Fit resumed(*subject.density, settings, 2, true, whole.checkpoints.back());
    for (int chain = 0; chain < 2; ++chain) {
      const std::vector<Vector>& rest = resumed.draws[chain];
      EXPECT_TRUE(std::equal(rest.rbegin(), rest.rend(), whole.draws[chain].rbegin()));
    }
    EXPECT_FALSE(resumed.draws[0].empty() && resumed.draws[1].empty());
  }
}

// These settings are a CPU's, as those are under which a resumed run may have begun.
TEST(GpuLeapfrog, AChainWithASoftplusMovesOnTheHost) {
  const Subject subject(*real_device(), R"(
    parameters { vector<lower=0>[3] a; vector[2050] x; }
    model { a ~ gamma(0.25, 1); sum(a) ~ normal(1, 0.1); x ~ std_normal(); })",
                        2053);
  const ChainSettings settings{.seed = 7,
                               .warmup = 150,
                               .draws = 10,
                               .max_depth = 6,
                               .adaptation = Adaptation::Triangular,
                               .gradient_work = 1e7};
  const Fit fit(*subject.density, settings, 2, true);
  ASSERT_TRUE(fit.ran_on_device);
  ASSERT_GT(fit.softplus_chains, 0);
  for (const std::vector<Vector>& records : fit.draws) {
    EXPECT_NE(records.front()[7], records.back()[7]);
    for (const Vector& record : records) {
      EXPECT_EQ(record[5], 0);  // divergences
      EXPECT_NEAR(std::exp(record[7]) + std::exp(record[8]) + std::exp(record[9]), 1, 0.5);
    }
  }
}

TEST(GpuLeapfrog, TheHostKeepsWhatTheDeviceCannot) {
  const Subject subject(*real_device(), funnel(1500), 1500);
  const auto runs_on_device = [](const Subject& chosen, ChainSettings settings, int chains = 3) {
    settings.warmup = settings.draws = settings.max_depth = 1;
    return Fit(*chosen.density, settings, chains, true).ran_on_device;
  };
  EXPECT_FALSE(runs_on_device(subject, {}, 2));
  EXPECT_FALSE(runs_on_device(subject, {.engine = Engine::StaticHmc}));
  EXPECT_FALSE(runs_on_device(subject, {.keeps_momentum = true}));
  EXPECT_FALSE(runs_on_device(Subject(*real_device(), funnel(1500), 1500, 1 << 20), {}));
}

TEST(GpuLeapfrog, AFatalErrorInATrajectoryShowsItsPoint) {
  const Subject subject(*real_device(), funnel(1500, R"(fatal_error("beyond: ", x[1] > 1))"), 1500);
  const ChainSettings settings{
      .warmup = 0, .draws = 200, .max_depth = 5, .adaptation = Adaptation::None, .step_size = 0.03};
  EXPECT_THAT([&] { Fit(*subject.density, settings, 3, true); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("beyond: 1")));
}

}  // namespace
}  // namespace stanpede::inference
