#include <numbers>

#include "inference/formula_fit.hpp"
#include "inference/timing.hpp"

namespace stanpede::inference {
namespace {

using namespace formulas;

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

TEST(Sampler, TiesAChainsDrawsToItsId) {
  const FormulaDensity density(2, normals({1, 2}));
  const Fit from_one(density, {.seed = 1, .warmup = 50, .draws = 1});
  const Fit from_three(density, {.seed = 1, .first_id = 3, .warmup = 50, .draws = 1});
  EXPECT_EQ(from_three.draws[0], from_one.draws[2]);
  EXPECT_EQ(from_three.draws[1], from_one.draws[3]);
}

TEST(Sampler, HandsOnWarmupWithMomentaThatGiveTheEnergy) {
  const FormulaDensity density(2, normals({1, 2}));
  for (const Engine engine : {Engine::Nuts, Engine::StaticHmc}) {
    const ChainSettings settings = {.warmup = 3,
                                    .draws = 20,
                                    .engine = engine,
                                    .adaptation = Adaptation::None,
                                    .metric = MetricKind::Dense,
                                    .step_size = 0.5,
                                    .saves_warmup = true,
                                    .keeps_momentum = true};
    Sampler sampler(density, settings, find_initial_positions(density, {}, 0, 1), {{1, 0.5, 0.5, 3}});
    int count = 0;
    sampler.run(1, {.take_draw = [&](const Draw& draw) {
                  EXPECT_EQ(draw.in_warmup, count < 3);
                  EXPECT_EQ(draw.index, count < 3 ? count : count - 3);
                  EXPECT_EQ(draw.gradient[1], -draw.point[1] / 4);
                  const auto p = draw.momentum;
                  const double kinetic = (p[0] * p[0] + p[0] * p[1] + 3 * p[1] * p[1]) / 2;
                  EXPECT_NEAR(draw.transition.energy, kinetic - draw.transition.log_density, 1e-9);
                  ++count;
                }});
    EXPECT_EQ(count, 23);
  }
}

TEST(Sampler, DrawsRightlyOnStaticPaths) {
  const Fit fit(FormulaDensity(2, normals({1, 5})),
                {.seed = 1, .engine = Engine::StaticHmc, .integration_time = 2, .step_size_jitter = 0.3});
  fit.expect_mean([](const Vector& x) { return x[1] * x[1]; }, 25);
  for (const Transition& t : fit.transitions)
    EXPECT_EQ(t.leapfrogs, std::max(1, static_cast<int>(2 / t.step_size)));
}

TEST(Sampler, StaysAtTheStartIfFixed) {
  const FormulaDensity density(2, normals({1, 1}));
  const Fit fit(density, {.warmup = 0, .draws = 2, .engine = Engine::Fixed});
  EXPECT_EQ(fit.draws[0], fit.draws[1]);
  EXPECT_EQ(density.gradients, kChains);  // those of the starts
}

TEST(Chain, GoesOnInACopyAsItWouldItself) {
  const Formula formula = normals({1, 20, 0.1});
  const auto tick = [&](Chain& chain) {
    Vector gradient(3);
    const double log_density = formula(chain.point(), gradient);
    chain.advance({log_density, gradient});
  };
  Chain chain({.warmup = 200, .draws = 5, .adaptation = Adaptation::LowRank}, 1,
              find_initial_positions(FormulaDensity(3, formula), {}, 0, 1)[0]);
  for (int count = 0; count < 300; ++count) tick(chain);
  ASSERT_TRUE(chain.in_warmup());
  Chain copy = chain;
  while (!chain.finished()) tick(chain);
  while (!copy.finished()) tick(copy);
  EXPECT_EQ(copy.draw(), chain.draw());
}

TEST(RandomStream, GivesNormalsRightOutIntoTheTails) {
  constexpr int kCount = 2'000'000;
  RandomStream random(1, kForTransitions, 1, 0);
  std::array<int, 36> counts{};  // in quarters from -4.5, with the rest in the outermost
  for (int n = 0; n < kCount; ++n)
    ++counts[static_cast<size_t>(std::clamp(4 * random.normal() + 18, 0.0, 35.0))];
  int below = 0;
  for (int bin = 0; bin < 35; ++bin) {
    below += counts[bin];
    const double share = std::erfc((17 - bin) / 4.0 / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(below, share * kCount, 4 * std::sqrt(kCount * share * (1 - share))) << bin;
  }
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
  const InitialValues named = {.name_coordinate = [](int) { return "tau"; }};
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
