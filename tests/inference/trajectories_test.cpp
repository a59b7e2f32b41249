// Static trajectories among those of NUTS, and several transitions for a draw.
#include <numbers>

#include "formula_fit.hpp"
#include "support/archive.hpp"

namespace stanpede::inference::formulas {
namespace {

// As if a gradient took long enough for static trajectories to matter.
ChainSettings costly(int draws = 1000, double gradient_work = 1e5) {
  ChainSettings settings = settings_for(Adaptation::Diagonal, draws);
  settings.gradient_work = gradient_work;
  return settings;
}

// Two wells, between which a chain moves only now and then.
double wells(const Vector& x, Vector& gradient) {
  constexpr double kApart = 2.6;
  gradient[0] = -x[0] + (kApart * std::tanh(kApart * x[0]));
  return (-x[0] * x[0] / 2) + std::log(std::cosh(kApart * x[0]));
}

double ess_of(const Fit& fit, size_t coordinate) {
  Vector values;
  for (const Vector& draw : fit.draws) values.push_back(draw[coordinate]);
  return Summarizer(kChains, static_cast<int>(values.size()) / kChains).summarize(values).ess_bulk;
}

TEST(Trajectories, MostAreStaticAndTheyTakeFewerGradients) {
  const FormulaDensity density(200, normals(Vector(200, 3)));
  ChainSettings settings = costly();
  const Fit fit(density, settings);
  EXPECT_NEAR(fit.mean_of(&Transition::is_static), 0.875, 0.03);
  fit.expect_mean([](const Vector& x) { return x[0] * x[0]; }, 9);
  fit.expect_mean([](const Vector& x) { return x[1] > 6 ? 1 : 0; }, normal_cdf(-2));

  settings.adapts_trajectories = false;
  const Fit nuts(density, settings);
  EXPECT_EQ(nuts.mean_of(&Transition::is_static), 0);
  EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 0.7 * nuts.mean_of(&Transition::leapfrogs));
}

TEST(Trajectories, KeepAWallAndTheTailsOfAFunnel) {
  const Fit walled(FormulaDensity(1, half_normal), costly(5000, 1e6));
  EXPECT_GT(walled.mean_of(&Transition::is_static), 0.5);
  walled.expect_mean([](const Vector& x) { return x[0]; }, std::sqrt(2 / std::numbers::pi));

  const Fit fit(FormulaDensity(3, funnel), costly(20'000));
  EXPECT_GT(fit.mean_of(&Transition::is_static), 0.5);
  EXPECT_GT(fit.mean_of(&Transition::mended_steps), 0.01);
  for (const double side : {-1, 1}) {
    Vector is_beyond;
    for (const Vector& draw : fit.draws) is_beyond.push_back(side * draw[0] > 6 ? 1 : 0);
    const Summary summary = Summarizer(kChains, 20'000).summarize(is_beyond);
    EXPECT_NEAR(summary.mean, normal_cdf(-2), 3 * summary.mcse);
    EXPECT_LT(summary.mcse, 0.005);
  }
}

TEST(Trajectories, ASlowChainTakesSeveralTransitionsForADrawIfTheyAreCheap) {
  const FormulaDensity density(1, wells);
  const Fit cheap(density, costly(2000, 100));
  const Fit dear(density, costly(2000, 1e8));
  EXPECT_GT(cheap.mean_of(&Transition::leapfrogs), 2 * dear.mean_of(&Transition::leapfrogs));
  EXPECT_GT(ess_of(cheap, 0), 2 * ess_of(dear, 0));
  cheap.expect_mean([](const Vector& x) { return x[0] * x[0]; }, 1 + (2.6 * 2.6));
}

TEST(Trajectories, AChainThatMostlyDivergesTakesOneTransitionForADraw) {
  const ChainSettings settings = costly(50, 100);
  for (const bool diverges : {false, true}) {
    TrajectoryAdaptation adaptation(settings, 1);
    for (int iteration = 0; iteration < settings.warmup; ++iteration) {
      for (int k = 0; k < adaptation.transitions(); ++k)
        adaptation.observe({.step_size = 1, .depth = 2, .leapfrogs = 3, .divergent = diverges});
      adaptation.learn(iteration, {std::sin(0.05 * iteration)});
    }
    EXPECT_EQ(adaptation.transitions() == 1, diverges);
  }
}

TEST(Trajectories, StepsThatWereCutAddTransitionsIfTheyAreCheap) {
  const auto transitions = [](int mended_steps, double gradient_work) {
    TrajectoryAdaptation adaptation(costly(50, gradient_work), 1);
    for (int k = 0; k < 50; ++k) adaptation.observe({.step_size = 1, .depth = 3, .leapfrogs = 7});
    adaptation.allow_for_necks(mended_steps);
    return adaptation.transitions();
  };
  EXPECT_EQ(transitions(2, 100), 1);
  EXPECT_EQ(transitions(6, 100), 3);
  EXPECT_EQ(transitions(600, 100), 4);
  EXPECT_EQ(transitions(600, 1e8), 1);
}

TEST(Trajectories, AChainResumesExactlyBetweenAnyTwoGradients) {
  const ChainSettings settings = costly(50);
  const auto run = [&](bool is_interrupted) {
    Position start(1);
    start.log_density = wells(start.point = {0.5}, start.gradient);
    Chain chain(settings, 1, start);
    std::vector<Vector> rows;
    Vector gradient(1);
    for (int ticks = 1; !chain.finished(); ++ticks) {
      if (is_interrupted && ticks % 211 == 0) {
        const Archive saved = Archive::to_save();
        chain.archive(saved);
        const std::string bytes = saved.take_bytes();
        chain = Chain(settings, 1, start);
        chain.archive(Archive::to_restore(bytes, "the checkpoint"));
      }
      const double log_density = wells(chain.point(), gradient);
      if (!chain.advance({log_density, gradient})) continue;
      rows.push_back({chain.draw()[0], chain.transition().acceptance, 1.0 * chain.transition().leapfrogs});
    }
    return rows;
  };
  const std::vector<Vector> whole = run(false);
  EXPECT_GT(whole.back()[2], 7);  // more than one transition takes
  EXPECT_EQ(run(true), whole);
}

TEST(Initialization, PassesOverAStartThatRoundingWouldFreeze) {
  const FormulaDensity steep(1, [](const Vector& x, Vector& gradient) {
    gradient[0] = -40 * std::exp(40 * x[0]);
    return -std::exp(40 * x[0]);
  });
  for (const Position& start : find_initial_positions(steep, {}, 1, 50)) EXPECT_GT(start.log_density, -1e12);
  // Unless there is no other.
  const FormulaDensity low(
      1, [](const Vector& x, Vector& gradient) { return normals({1})(x, gradient) - 1e13; });
  EXPECT_EQ(find_initial_positions(low, {}, 1, 2).size(), 2);
}

}  // namespace
}  // namespace stanpede::inference::formulas
