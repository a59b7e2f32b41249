#include <gmock/gmock.h>

#include <numeric>

#include "inference/formula_fit.hpp"
#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

using namespace formulas;

// Each coordinate but the first has terms of every form in all those before it, or only plain ones. Every
// other has a softplus.
TriangularMap random_map(int dimension, RandomStream& random) {
  std::vector<Conditional> conditionals;
  for (int coordinate = 1; coordinate < dimension; ++coordinate) {
    Conditional& conditional = conditionals.emplace_back();
    conditional.coordinate = coordinate;
    conditional.saturates = coordinate % 3 == 1;
    if (coordinate % 2 == 1) conditional.softplus = {random.normal(), random.uniform() < 0.5 ? -1.0 : 1.0};
    for (int form = 0; form < (coordinate % 3 == 0 ? 1 : Conditional::kForms); ++form) {
      conditional.constants[form] = 0.3 * random.normal();
      for (int parent = 0; parent < coordinate; ++parent)
        conditional.add(static_cast<Conditional::Form>(form), {parent, 0.1 * random.normal()});
    }
  }
  return TriangularMap(std::move(conditionals));
}

void expect_near(const Vector& found, const Vector& wanted, double tolerance) {
  for (size_t i = 0; i < wanted.size(); ++i) EXPECT_NEAR(found[i], wanted[i], tolerance) << i;
}

TEST(TriangularMap, HasTheDerivativesAndTheDeterminantThatDifferencesGive) {
  constexpr int kSize = 6;
  constexpr double kStep = 1e-6;
  const Formula formula = normals({1, 2, 3, 1, 2, 3});
  for (int seed = 0; seed < 20; ++seed) {
    RandomStream random(seed, kForTransitions, 0, 0);
    TriangularMap map = random_map(kSize, random);
    Position model(kSize);
    const auto at = [&](const Vector& point) {
      map.apply(point);
      model.point = map.image();
      model.log_density = formula(model.point, model.gradient);
      const Evaluation own = map.pull_back({model.log_density, model.gradient});
      Position position(kSize);
      position.point = point;
      position.gradient.assign(own.gradient.begin(), own.gradient.end());
      position.log_density = own.log_density;
      return position;
    };
    Vector point(kSize);
    for (double& value : point) value = random.normal();
    Vector slopes(kSize);
    double log_determinant = 0;
    for (int i = 0; i < kSize; ++i) {
      Vector moved = point;
      moved[i] += kStep;
      const double above = at(moved).log_density;
      const double image_above = model.point[i];
      moved[i] -= 2 * kStep;
      slopes[i] = (above - at(moved).log_density) / (2 * kStep);
      log_determinant += std::log(std::abs(image_above - model.point[i]) / (2 * kStep));
    }
    const Position own = at(point);
    expect_near(own.gradient, slopes, 1e-6);
    EXPECT_NEAR(own.log_density, model.log_density + log_determinant, 1e-7);

    Position there = own;
    map.to_model(there);
    expect_near(there.point, model.point, 1e-12);
    expect_near(there.gradient, model.gradient, 1e-10);
    EXPECT_NEAR(there.log_density, model.log_density, 1e-12);
    map.to_sampler(there);
    expect_near(there.point, own.point, 1e-10);
    expect_near(there.gradient, own.gradient, 1e-10);

    // Without the determinant's share, a gradient changes as a momentum does.
    const Vector zeros(kSize);
    const Evaluation share = map.pull_back({0, zeros});
    Vector momentum = own.gradient;
    for (int i = 0; i < kSize; ++i) momentum[i] -= share.gradient[i];
    map.momentum_to_model(model.point, momentum);
    expect_near(momentum, model.gradient, 1e-10);
  }
}

TEST(Softplus, IsInvertedFarIntoBothTails) {
  const Softplus softplus{.knee = 3, .direction = -1};
  for (const double t : {-1e6, -800.0, -37.5, -36.5, -1.0, 0.0, 1.0, 40.0, 800.0, 1e6}) {
    const Softplus::Local local = softplus.at(t);
    EXPECT_NEAR(softplus.inverse(local.x), t, 1e-14 * (1 + std::abs(t)));
    EXPECT_NEAR(local.derivative, t < 0 ? -1 : -1 / (1 + t), t < -30 ? 1e-15 : 0.3 / (1 + std::abs(t)));
  }
}

void expect_share_below(const Fit& fit, int coordinate, double bound, double wanted) {
  fit.expect_mean([=](const Vector& x) { return x[coordinate] < bound ? 1.0 : 0.0; }, wanted);
}

// So that a draw's gradients show how well the map fits.
ChainSettings one_transition_a_draw() {
  ChainSettings settings = settings_for(Adaptation::Triangular, 5000);
  settings.adapts_trajectories = false;
  return settings;
}

TEST(TriangularAdaptation, GivesACentredFunnelItsTails) {
  for (const int dimension : {10, 50}) {
    const Fit fit(FormulaDensity(dimension, funnel), one_transition_a_draw());
    for (const double bound : {-7.5, -5.0, 0.0, 5.0, 7.5})
      expect_share_below(fit, 0, bound, normal_cdf(bound / 3));
    fit.expect_mean([](const Vector& x) { return x[1] * x[1] * std::exp(-x[0]); }, 1);
    EXPECT_EQ(fit.mean_of(&Transition::divergent), 0);
    EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 16);
  }
}

// The logs of positive terms, whose shares are Dirichlet(1/4, ...) and whose sum is gamma with a mean of 1.
double sparse_terms(const Vector& x, Vector& gradient) {
  constexpr double kShape = 0.25;
  constexpr double kSumShape = 100;
  double sum = 0;
  for (const double value : x) sum += std::exp(value);
  const double power = kSumShape - (kShape * static_cast<double>(x.size()));
  for (size_t i = 0; i < x.size(); ++i) gradient[i] = kShape + (std::exp(x[i]) * ((power / sum) - kSumShape));
  return (kShape * std::accumulate(x.begin(), x.end(), 0.0)) + (power * std::log(sum)) - (kSumShape * sum);
}

TEST(TriangularAdaptation, EvensOutTermsThatPileUpAtZero) {
  const Fit fit(FormulaDensity(5, sparse_terms), one_transition_a_draw());
  // Each share is beta(1/4, 1).
  for (const double bound : {1e-8, 1e-4, 0.1, 0.9}) {
    const auto is_below = [=](const Vector& x) {
      double sum = 0;
      for (const double value : x) sum += std::exp(value);
      return std::exp(x[0]) < bound * sum ? 1.0 : 0.0;
    };
    fit.expect_mean(is_below, std::pow(bound, 0.25));
  }
  EXPECT_EQ(fit.mean_of(&Transition::divergent), 0);
  EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 80);
}

// A softplus makes this tail a power law for the chain. The distribution function is logistic(x)^(1/6).
TEST(TriangularAdaptation, KeepsTheShorterTailOfASkewedMarginal) {
  const auto skewed = [](const Vector& x, Vector& gradient) {
    gradient = {(1.0 / 6) - (7.0 / 6 / (1 + std::exp(-x[0]))), -x[1]};
    return (x[0] / 6) - (7.0 / 6 * std::log1p(std::exp(x[0]))) - (x[1] * x[1] / 2);
  };
  const Fit fit(FormulaDensity(2, skewed), one_transition_a_draw());
  for (const double bound : {-30.0, -5.0, 0.0, 2.0, 4.0})
    expect_share_below(fit, 0, bound, std::pow(1 + std::exp(-bound), -1.0 / 6));
}

TEST(TriangularAdaptation, ReportsTheModelsLogDensity) {
  const Fit fit(FormulaDensity(10, funnel), settings_for(Adaptation::Triangular, 50));
  Vector gradient(10);
  for (size_t k = 0; k < fit.draws.size(); ++k)
    EXPECT_NEAR(fit.transitions[k].log_density, funnel(fit.draws[k], gradient), 1e-10);
}

// Effects about a mean, each measured once. The coordinates are the log of their scale, the mean and the
// effects.
struct Hierarchy {
  double operator()(const Vector& x, Vector& gradient) const {
    const double scale = std::exp(x[0]);
    double sum = x[0] - std::log(25 + (scale * scale)) - (x[1] * x[1] / 50);
    gradient[0] = 1 - (2 * scale * scale / (25 + (scale * scale)));
    gradient[1] = -x[1] / 25;
    for (size_t j = 0; j < measured.size(); ++j) {
      const double z = is_centred ? (x[j + 2] - x[1]) / scale : x[j + 2];
      const double miss = (measured[j] - x[1] - (scale * z)) / errors[j];
      const double pull = miss / errors[j];
      sum -= (((z * z) + (miss * miss)) / 2) + (is_centred ? x[0] : 0);
      gradient[0] += is_centred ? (z * z) - 1 : pull * scale * z;
      gradient[1] += is_centred ? z / scale : pull;
      gradient[j + 2] = is_centred ? pull - (z / scale) : (pull * scale) - z;
    }
    return sum;
  }

  // A quantile of the first coordinate, by quadrature. The rest are normal given that.
  double quantile(double share) const {
    constexpr double kLeast = -20;
    constexpr double kStep = 0.001;
    Vector sums = {0};
    while (sums.size() < 30'000) {
      const double t = kLeast + (kStep * (static_cast<double>(sums.size()) - 0.5));
      double log_density = t - std::log(25 + std::exp(2 * t));
      double precision = 1.0 / 25;
      double pull = 0;
      for (size_t j = 0; j < measured.size(); ++j) {
        const double variance = std::exp(2 * t) + (errors[j] * errors[j]);
        log_density -= (std::log(variance) + (measured[j] * measured[j] / variance)) / 2;
        precision += 1 / variance;
        pull += measured[j] / variance;
      }
      sums.push_back(sums.back() +
                     std::exp(log_density + (((pull * pull / precision) - std::log(precision)) / 2)));
    }
    return kLeast +
           (kStep * static_cast<double>(std::ranges::lower_bound(sums, share * sums.back()) - sums.begin()));
  }

  Vector measured;
  Vector errors;
  bool is_centred;
};

// The first errors are those of the eight schools, which suit the non-centred spelling. The second suit the
// other.
TEST(TriangularAdaptation, FitsEitherSpellingOfAHierarchy) {
  for (const Vector& errors : {Vector{15, 10, 16, 11, 9, 11, 10, 18}, Vector(8, 0.2)}) {
    for (const bool is_centred : {true, false}) {
      SCOPED_TRACE(::testing::Message() << errors[0] << (is_centred ? " centred" : " non-centred"));
      const Hierarchy hierarchy{{28, 8, -3, 7, -1, 1, 18, 12}, errors, is_centred};
      const Fit fit(FormulaDensity(10, hierarchy), one_transition_a_draw());
      for (const double share : {0.01, 0.1, 0.5, 0.99})
        expect_share_below(fit, 0, hierarchy.quantile(share), share);
      EXPECT_LT(fit.mean_of(&Transition::divergent), 0.001);
      EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 20);
    }
  }
}

// Two fits meet draws that no map explains. The last meets effects that lie close about one mean.
TEST(TriangularAdaptation, GivesUpOnFitsThatFailUnlessTheChainWasDrifting) {
  constexpr int kSize = 2000;
  RandomStream random(1, kForTransitions, 0, 0);
  const auto draws = [&](double spread, bool has_mean) {
    std::deque<Position> all(60, Position(kSize));
    for (Position& draw : all) {
      draw.gradient[0] = -(draw.point[0] = random.normal());
      for (int j = 1; j < kSize; ++j) {
        const double noise = random.normal();
        draw.point[j] = (has_mean ? draw.point[0] : 0) + (spread * noise);
        draw.gradient[j] = has_mean ? -noise / spread : random.normal();
        if (has_mean) draw.gradient[0] -= draw.gradient[j];
      }
    }
    return all;
  };
  for (const bool drifts : {false, true}) {
    TriangularAdaptation adaptation(settings_for(Adaptation::Triangular, 1000), kSize);
    Couplings couplings(kSize, {{0, 1}});
    couplings[0].clear();
    adaptation.take_couplings(couplings);
    const Transition transition{.leapfrogs = 30};
    for (int iteration = 0; iteration < 40; ++iteration) adaptation.learn(iteration, transition, {}, {});
    for (const int iteration : {160, 240})
      EXPECT_FALSE(adaptation.learn(iteration, transition, draws(drifts ? 1000 : 3, false), {}));
    EXPECT_EQ(adaptation.learn(350, transition, draws(0.1, true), {}).has_value(), drifts);
  }
}

// A diagonal metric would take over 500 steps, and no few directions would help.
TEST(TriangularAdaptation, FindsTheSparseFactorOfARandomWalk) {
  constexpr int kSize = 300;
  const FormulaDensity walk(kSize, [](const Vector& x, Vector& gradient) {
    double sum = 0;
    for (int i = 0; i < kSize; ++i) {
      gradient[i] = (i > 0 ? x[i - 1] : 0) - x[i];
      if (i > 0) gradient[i - 1] -= gradient[i];
      sum -= gradient[i] * gradient[i] / 2;
    }
    return sum;
  });
  const Fit fit(walk, settings_for(Adaptation::Triangular, 300));
  fit.expect_mean([](const Vector& x) { return x.back() * x.back(); }, kSize);
  EXPECT_LT(fit.mean_of(&Transition::leapfrogs), 32);
  EXPECT_NEAR(fit.metrics[0].back(), kSize, kSize / 2.0);  // in the model's coordinates
}

// Each coordinate has too small a share in this ridge for a map to see.
TEST(TriangularAdaptation, CorrectsALeadingDirectionAmongThousands) {
  constexpr int kSize = 1500;
  const auto sum_of = [](const Vector& x) {
    return std::accumulate(x.begin(), x.end(), 0.0) / std::sqrt(kSize);
  };
  const FormulaDensity ridge(kSize, [&](const Vector& x, Vector& gradient) {
    const double along = sum_of(x);
    double sum = 0.99 * along * along / 2;
    for (int i = 0; i < kSize; ++i) {
      gradient[i] = (0.99 * along / std::sqrt(kSize)) - x[i];
      sum -= x[i] * x[i] / 2;
    }
    return sum;
  });
  const Fit fit(ridge, settings_for(Adaptation::Triangular, 200));
  fit.expect_mean([&](const Vector& x) { return std::pow(sum_of(x), 2); }, 100);
  EXPECT_THAT(fit.first_metric.stretches, ::testing::Contains(::testing::Gt(4)));
}

TEST(TriangularAdaptation, KeepsARidgeWithoutEndFromFreezingTheRest) {
  const FormulaDensity density(3, [](const Vector& x, Vector& gradient) {
    gradient = {-x[0] - x[1], -x[0] - x[1], -x[2]};
    return -((gradient[0] * gradient[0]) + (x[2] * x[2])) / 2;
  });
  for (const Adaptation adaptation : {Adaptation::Triangular, Adaptation::Diagonal}) {
    SCOPED_TRACE(adaptation_name(adaptation));
    const Fit fit(density, settings_for(adaptation, 100));
    fit.expect_mean([](const Vector& x) { return x[2] * x[2]; }, 1);
    fit.expect_mean([](const Vector& x) { return std::pow(x[0] + x[1], 2); }, 1);
  }
}

TEST(TriangularAdaptation, GivesTheSameDrawsOnAnyThreads) {
  const ChainSettings settings = settings_for(Adaptation::Triangular, 50);
  const Fit alone(FormulaDensity(10, funnel), settings, 1);
  EXPECT_EQ(Fit(FormulaDensity(10, funnel), settings, 4).draws, alone.draws);
  EXPECT_EQ(Fit(FormulaDensity(10, funnel, true), settings, 3).draws, alone.draws);
}

// The second chain is saved and restored a few ticks into every iteration, so also in the probe and in
// substeps.
Chain expect_resumption(const Formula& formula, Adaptation adaptation, int& mended) {
  constexpr int kSize = 8;
  ChainSettings settings = settings_for(adaptation, 60);
  settings.warmup = 250;
  Position start(kSize);
  start.point.assign(kSize, 0.5);
  start.log_density = formula(start.point, start.gradient);
  Vector gradient(kSize);
  const auto tick = [&](Chain& chain) { return chain.advance({formula(chain.point(), gradient), gradient}); };
  Chain alone(settings, 1, start);
  std::optional<Chain> resumed(std::in_place, settings, 1, start);
  while (!alone.finished() && !::testing::Test::HasFailure()) {
    while (!tick(alone)) {
    }
    bool has_ended = false;
    for (int k = 0; k < 2 && !has_ended; ++k) has_ended = tick(*resumed);
    const Archive saved = Archive::to_save();
    resumed->archive(saved);
    resumed.emplace(settings, 1, Position(kSize));
    resumed->archive(Archive::to_restore(saved.take_bytes(), "checkpoint"));
    while (!has_ended) has_ended = tick(*resumed);
    EXPECT_EQ(resumed->iterations(), alone.iterations());
    if (resumed->transition().leapfrogs > 0) EXPECT_EQ(resumed->draw(), alone.draw()) << alone.iterations();
    mended += alone.transition().mended_steps;
  }
  return alone;
}

TEST(TriangularAdaptation, GoesOnFromACheckpointAtEveryStage) {
  int mended = 0;
  EXPECT_FALSE(expect_resumption(funnel, Adaptation::Triangular, mended).map().is_identity());
  EXPECT_TRUE(expect_resumption(sparse_terms, Adaptation::Triangular, mended).map().has_softplus());
  expect_resumption(funnel, Adaptation::Diagonal, mended);
  EXPECT_GT(mended, 0);
}

}  // namespace
}  // namespace stanpede::inference
