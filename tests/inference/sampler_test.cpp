#include "inference/sampler.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <numbers>

#include "inference/initialization.hpp"
#include "inference/summary.hpp"
#include "inference/timing.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// Fills in the gradient and gives the log density. Minus infinity is a rejection.
using Formula = std::function<double(const Vector& x, Vector& gradient)>;

class FormulaDensity : public Density {
 public:
  FormulaDensity(int dimension, Formula formula, bool one_batch = false)
      : dimension_(dimension), formula_(std::move(formula)), one_batch_(one_batch) {}

  int dimension() const override { return dimension_; }
  bool prefers_one_batch() const override { return one_batch_; }
  std::unique_ptr<DensityBatch> open(int slots) const override {
    return std::make_unique<Batch>(*this, slots);
  }
  std::string explain_rejection(std::span<const double>) const override { return "out of bounds"; }

  mutable std::atomic<int64_t> ticks = 0;
  mutable std::atomic<int64_t> gradients = 0;

 private:
  class Batch : public DensityBatch {
   public:
    Batch(const FormulaDensity& density, int slots)
        : density_(density), slots_(slots, Position(density.dimension_)) {}
    std::span<double> point(int slot) override { return slots_[slot].point; }
    bool rejected(int slot) const override { return log_density(slot) == -HUGE_VAL; }
    double log_density(int slot) const override { return slots_[slot].log_density; }
    std::span<const double> gradient(int slot) const override { return slots_[slot].gradient; }
    void evaluate(int count) override {
      ++density_.ticks;
      density_.gradients += count;
      for (Position& slot : std::span(slots_).first(count)) {
        slot.log_density = density_.formula_(slot.point, slot.gradient);
      }
    }

   private:
    const FormulaDensity& density_;
    std::vector<Position> slots_;
  };

  int dimension_;
  Formula formula_;
  bool one_batch_;
};

Formula normals(const Vector& scales) {
  return [=](const Vector& x, Vector& gradient) {
    double sum = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      gradient[i] = -x[i] / (scales[i] * scales[i]);
      sum += x[i] * gradient[i] / 2;
    }
    return sum;
  };
}

double half_normal(const Vector& x, Vector& gradient) {
  return x[0] < 0 ? -HUGE_VAL : normals({1})(x, gradient);
}

constexpr int kChains = 4;

struct Fit {
  Fit(const Density& density, const ChainSettings& settings, int threads = 2)
      : draws(kChains * settings.draws), transitions(draws.size()), metrics(kChains) {
    Sampler sampler(density, settings, find_initial_positions(density, {}, settings.seed, kChains));
    std::vector<int> counts(kChains);
    sampler.run(threads, {.take_draw = [&](const Draw& draw) {
                  const int place = draw.chain * settings.draws + draw.index;
                  EXPECT_EQ(draw.index, counts[draw.chain]++);
                  draws[place].assign(draw.point.begin(), draw.point.end());
                  transitions[place] = draw.transition;
                  metrics[draw.chain] = draw.metric->inverse;
                }});
    first_report = sampler.report(0);
  }

  void expect_mean(const std::function<double(const Vector&)>& quantity, double wanted) const {
    Vector values;
    for (const Vector& draw : draws) values.push_back(quantity(draw));
    const Summary summary = Summarizer(kChains, static_cast<int>(draws.size()) / kChains).summarize(values);
    EXPECT_NEAR(summary.mean, wanted, 4 * summary.mcse);
    EXPECT_GT(summary.ess_bulk, static_cast<double>(draws.size()) / 20);
  }

  template <typename Field>
  double mean_of(Field Transition::* field) const {
    double sum = 0;
    for (const Transition& transition : transitions) sum += transition.*field;
    return sum / static_cast<double>(transitions.size());
  }

  std::vector<Vector> draws;
  std::vector<Transition> transitions;
  std::vector<Vector> metrics;
  ChainReport first_report;
};

std::string fault_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no fault";
}

TEST(Sampler, LearnsScalesThatLieFarApart) {
  const Vector scales = {0.05, 1, 300};
  const Fit fit(FormulaDensity(3, normals(scales)), {.seed = 1, .draws = 2000});
  for (size_t i = 0; i < scales.size(); ++i) {
    fit.expect_mean([&](const Vector& x) { return x[i]; }, 0);
    fit.expect_mean([&](const Vector& x) { return x[i] * x[i]; }, scales[i] * scales[i]);
    for (const Vector& metric : fit.metrics) EXPECT_NEAR(std::sqrt(metric[i]) / scales[i], 1, 0.2);
  }
  EXPECT_EQ(fit.mean_of(&Transition::divergent), 0);
  EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 7);
}

// Deep trees, where a wrong weight or a lopsided U-turn test would show.
TEST(Sampler, DrawsFromACorrelatedAndSkewedDensity) {
  // exp(x[0]) is gamma(3, 1), and x[1] is normal(x[0], 0.1).
  const FormulaDensity density(2, [](const Vector& x, Vector& gradient) {
    const double pull = 100 * (x[1] - x[0]);
    gradient = {3 - std::exp(x[0]) + pull, -pull};
    return 3 * x[0] - std::exp(x[0]) - pull * (x[1] - x[0]) / 2;
  });
  const Fit fit(density, {.seed = 2, .draws = 10000});
  fit.expect_mean([](const Vector& x) { return std::exp(x[0]); }, 3);
  fit.expect_mean([](const Vector& x) { return std::exp(2 * x[0]); }, 12);
  fit.expect_mean([](const Vector& x) { return std::pow(x[1] - x[0], 2); }, 0.01);
  EXPECT_GT(fit.mean_of(&Transition::depth), 2.5);
}

TEST(Sampler, TakesARejectionForADivergence) {
  const Fit fit(FormulaDensity(1, half_normal), {.seed = 3, .draws = 5000});
  fit.expect_mean([](const Vector& x) { return x[0]; }, std::sqrt(2 / std::numbers::pi));
  EXPECT_GT(fit.mean_of(&Transition::divergent), 0.1);
  EXPECT_GT(fit.first_report.rejections, 0);
  EXPECT_LT(fit.first_report.first_rejected_point.at(0), 0);
}

TEST(Sampler, AimsAtTheAcceptanceThatIsAskedFor) {
  const FormulaDensity density(20, normals(Vector(20, 1)));
  EXPECT_NEAR(Fit(density, {.seed = 4, .draws = 200}).mean_of(&Transition::acceptance), 0.85, 0.05);
  EXPECT_GT(
      Fit(density, {.seed = 4, .draws = 200, .target_acceptance = 0.99}).mean_of(&Transition::acceptance),
      0.98);
}

TEST(Sampler, StopsAtTheMaximumDepth) {
  const Fit fit(FormulaDensity(2, normals({1e-3, 1e3})),
                {.seed = 5, .warmup = 15, .draws = 50, .max_depth = 3});
  for (const Transition& transition : fit.transitions) EXPECT_LE(transition.leapfrogs, 7);
  EXPECT_GT(fit.mean_of(&Transition::depth), 1.5);
}

TEST(Sampler, GivesTheSameDrawsHoweverTheWorkIsShared) {
  const Formula formula = normals({1, 2, 3});
  const ChainSettings settings = {.seed = 6, .warmup = 200, .draws = 100};
  const Fit alone(FormulaDensity(3, formula), settings, 1);
  EXPECT_EQ(Fit(FormulaDensity(3, formula), settings, 3).draws, alone.draws);
  EXPECT_EQ(Fit(FormulaDensity(3, formula, /*one_batch=*/true), settings).draws, alone.draws);
  EXPECT_NE(alone.draws.front(), alone.draws[settings.draws]);
  EXPECT_NE(Fit(FormulaDensity(3, formula), {.seed = 7, .warmup = 200, .draws = 100}).draws, alone.draws);
}

TEST(Sampler, GivesTheSameDrawsWhenATeamMovesALargeBatch) {
  const Formula formula = normals(Vector(1501, 1));
  const ChainSettings settings = {.seed = 6, .warmup = 5, .draws = 20, .max_depth = 4};
  EXPECT_EQ(Fit(FormulaDensity(1501, formula, /*one_batch=*/true), settings, 8).draws,
            Fit(FormulaDensity(1501, formula), settings, 1).draws);
}

TEST(Sampler, PassesOnAFaultFromAnyThread) {
  for (const bool one_batch : {false, true}) {
    for (const int failing_draw : {0, 49}) {
      const FormulaDensity density(1000, normals(Vector(1000, 1)), one_batch);
      Sampler sampler(density, {.warmup = 0, .draws = 50, .max_depth = 1},
                      find_initial_positions(density, {}, 0, kChains));
      const auto take = [&](const Draw& draw) {
        if (draw.chain == 3 && draw.index == failing_draw) throw InputError("disk full");
      };
      EXPECT_EQ(fault_of([&] { sampler.run(4, {.take_draw = take}); }), "disk full");
    }
  }
}

TEST(Sampler, KeepsABatchFullWhateverTheTreesDepths) {
  const FormulaDensity density(3, normals({1, 2, 3}), /*one_batch=*/true);
  const Fit fit(density, {.seed = 8});
  EXPECT_GT(static_cast<double>(density.gradients) / static_cast<double>(density.ticks), 0.85 * kChains);
}

TEST(Sampler, TakesAnyLengthOfWarmup) {
  for (const int warmup : {0, 1, 9, 19, 20, 21, 149, 150, 151}) {
    const Fit fit(FormulaDensity(1, normals({1})), {.seed = 9, .warmup = warmup, .draws = 200});
    EXPECT_GT(fit.mean_of(&Transition::acceptance), 0.3) << warmup;
  }
}

TEST(Sampler, AsksNothingOfADensityWithoutParameters) {
  const FormulaDensity density(0, normals({}));
  EXPECT_EQ(Fit(density, {.warmup = 0, .draws = 5}).draws.size(), 20);
  EXPECT_EQ(density.ticks, 0);
}

TEST(Sampler, StopsWhenAsked) {
  const FormulaDensity density(1, normals({1}));
  Sampler sampler(density, {.draws = 1'000'000'000}, find_initial_positions(density, {}, 0, kChains));
  density.gradients = 0;
  Progress last;
  sampler.run(2, {.take_draw = [](const Draw&) {},
                  .keep_going = [&](const Progress& progress) { return (last = progress).in_warmup; }});
  EXPECT_GE(last.iterations, kChains * 1000);
  EXPECT_GE(last.gradients, last.iterations);
  EXPECT_LE(last.gradients, density.gradients);
  EXPECT_LT(last.iterations, last.total_iterations);
}

TEST(Sampler, NamesAnImproperPosterior) {
  const FormulaDensity flat(1, [](const Vector&, Vector& gradient) { return gradient[0] = 0; });
  EXPECT_TRUE(fault_of([&] { Fit(flat, {}); }).starts_with("the posterior looks improper"));
}

TEST(MetricAdaptation, EndsItsWindowsWhereStanDoes) {
  MetricAdaptation adaptation(1, {});
  Metric metric(1);
  std::vector<int> ends;
  for (int iteration = 0; iteration < 1000; ++iteration) {
    if (adaptation.learn(iteration, Position(1), metric)) ends.push_back(iteration + 1);
  }
  EXPECT_EQ(ends, (std::vector{100, 150, 250, 450, 950}));
}

TEST(Initialization, TriesAgainAfterARejection) {
  for (const Position& start : find_initial_positions(FormulaDensity(1, half_normal), {}, 1, 20)) {
    EXPECT_GT(start.point[0], 0);
    EXPECT_LT(start.point[0], 2);
    EXPECT_EQ(start.gradient[0], -start.point[0]);
  }
}

TEST(Initialization, GivesEachChainItsOwnValues) {
  const auto set_first = [](double value) { return [=](std::span<double> point) { point[0] = value; }; };
  const std::vector<Position> starts = find_initial_positions(
      FormulaDensity(2, normals({1, 1})), {.overwrites = {set_first(5), set_first(6)}}, 1, 2);
  EXPECT_EQ(starts[0].point[0], 5);
  EXPECT_EQ(starts[1].point[0], 6);
  EXPECT_NE(starts[0].point[1], starts[1].point[1]);
}

TEST(Initialization, SaysWhyItFailed) {
  const InitialValues negative = {.overwrites = {[](std::span<double> point) { point[0] = -1; }}};
  EXPECT_EQ(fault_of([&] { find_initial_positions(FormulaDensity(1, half_normal), negative, 1, 1); }),
            "sampling cannot start from the initial values: the program rejects it.\nout of bounds");

  const FormulaDensity kinked(2, [](const Vector&, Vector& gradient) { return gradient = {0, NAN}, 0.0; });
  const InitialValues named = {.name_coordinate = [](std::span<const double>, int) { return "tau"; }};
  EXPECT_TRUE(
      fault_of([&] { find_initial_positions(kinked, named, 1, 1); })
          .starts_with("chain 1 found no point to start from in 100 tries. At the last one: the gradient is "
                       "not a number for unconstrained coordinate 2, which belongs to tau."));
}

TEST(Timing, EvaluatesAllChainsInOneBatchAtPointsThatChange) {
  Vector seen;
  const FormulaDensity density(
      1, [&](const Vector& x, Vector& gradient) { return seen.push_back(x[0]), half_normal(x, gradient); },
      true);
  EXPECT_GT(time_gradient(density, kChains, 2), 0);
  const std::span<const double> last_ticks = std::span(seen).last(2 * kChains);
  for (int chain = 0; chain < kChains; ++chain) {
    EXPECT_GT(last_ticks[chain], 0);
    EXPECT_NE(last_ticks[chain], last_ticks[chain + kChains]);
    EXPECT_NEAR(last_ticks[chain], last_ticks[chain + kChains], 1e-5);
  }
}

}  // namespace
}  // namespace stanpede::inference
