// Mixed precision, with densities in place of float32 that are wrong on purpose.
#include <algorithm>
#include <bit>
#include <map>
#include <numbers>

#include "formula_fit.hpp"
#include "support/archive.hpp"

namespace stanpede::inference::formulas {
namespace {

using Cause = PrecisionWatch::Cause;

double to_ten_bits(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, 10)), exponent - 10);
}

Formula shifted_and_rounded(const Formula& exact, const Vector& deviations) {
  return [=](Vector x, Vector& gradient) {
    for (size_t i = 0; i < x.size(); ++i) x[i] = to_ten_bits(x[i] - (deviations[i] / 2));
    const double log_density = exact(x, gradient);
    for (double& slope : gradient) slope = to_ten_bits(slope);
    return to_ten_bits(log_density);
  };
}

// A function of the point, uniform with this deviation.
double noise_at(const Vector& x, double deviation) {
  RandomStream random(std::bit_cast<uint64_t>(x[0]), 0, 0, 0);
  return deviation * std::sqrt(12.0) * (random.uniform() - 0.5);
}

Formula plus(const Formula& exact, const std::function<double(const Vector&)>& error) {
  return [=](const Vector& x, Vector& gradient) { return exact(x, gradient) + error(x); };
}

Formula with_noise(const Formula& exact, double deviation) {
  return plus(exact, [=](const Vector& x) { return noise_at(x, deviation); });
}

// The second coordinate is normal around the first, which is the log of a standard exponential.
double skewed(const Vector& x, Vector& gradient) {
  const double residual = x[1] - x[0];
  gradient = {1 - std::exp(x[0]) + residual, -residual};
  return x[0] - std::exp(x[0]) - (residual * residual / 2);
}

struct Pair {
  Pair(int dimension, const Formula& exact_formula, const Formula& rough_formula, bool one_batch = false)
      : exact(dimension, exact_formula, one_batch),
        rough(dimension, rough_formula, one_batch),
        value(dimension, exact_formula, one_batch) {}

  MixedPrecision mixed(bool is_strict = true) const {
    return {.float32 = [this] { return &rough; }, .value = [this] { return &value; }, .is_strict = is_strict};
  }

  FormulaDensity exact;
  FormulaDensity rough;
  FormulaDensity value;
};

Fit fit_of(const Pair& pair, const ChainSettings& settings, bool is_strict = true, int threads = 2) {
  return {pair.exact, settings, threads, {}, pair.mixed(is_strict)};
}

int chains_in_mixed(const Fit& fit) {
  return static_cast<int>(
      std::ranges::count(fit.watches, PrecisionWatch::Stage::Mixed, &PrecisionWatch::stage));
}

bool has_cause(const Fit& fit, Cause cause) {
  return std::ranges::any_of(fit.watches, [&](const PrecisionWatch& watch) {
    return watch.stage() == PrecisionWatch::Stage::Float64 && watch.cause() == cause;
  });
}

double mean_of(const Fit& fit, size_t coordinate) {
  double sum = 0;
  for (const Vector& draw : fit.draws) sum += draw[coordinate];
  return sum / static_cast<double>(fit.draws.size());
}

void expect_share_above(const Fit& fit, double bound) {
  fit.expect_mean([&](const Vector& x) { return x[0] > bound ? 1 : 0; }, normal_cdf(-bound));
}

std::vector<ChainSettings> all_samplers(int draws) {
  std::vector<ChainSettings> all;
  for (const Adaptation adaptation : {Adaptation::Triangular, Adaptation::LowRank, Adaptation::Diagonal,
                                      Adaptation::Stan, Adaptation::Stan})
    all.push_back(settings_for(adaptation, draws));
  all.back().metric = MetricKind::Dense;
  all.push_back(settings_for(Adaptation::Stan, draws));
  all.back().engine = Engine::StaticHmc;
  all.back().integration_time = 1.5;
  all.push_back(settings_for(Adaptation::Diagonal, draws));
  all.back().gradient_work = 1e5;  // which calls for static trajectories
  return all;
}

TEST(Precision, RecoversAPosteriorFromAWrongSurrogateWithEverySampler) {
  constexpr double kMean = -std::numbers::egamma;
  constexpr double kVariance = std::numbers::pi * std::numbers::pi / 6;
  const Pair pair(2, skewed, shifted_and_rounded(skewed, {std::sqrt(kVariance), std::sqrt(kVariance + 1)}));
  for (const ChainSettings& settings : all_samplers(10'000)) {
    SCOPED_TRACE(adaptation_name(settings.adaptation));
    const Fit fit = fit_of(pair, settings, /*is_strict=*/false);
    EXPECT_EQ(chains_in_mixed(fit), kChains);
    fit.expect_mean([](const Vector& x) { return x[0]; }, kMean);
    fit.expect_mean([](const Vector& x) { return std::exp(x[0]); }, 1);
    fit.expect_mean([](const Vector& x) { return x[1]; }, kMean);
    fit.expect_mean([](const Vector& x) { return std::pow(x[1] - x[0], 2); }, 1);
    Vector gradient;
    for (size_t k = 0; k < fit.draws.size(); ++k)
      ASSERT_EQ(fit.transitions[k].log_density, skewed(fit.draws[k], gradient));
  }
  const Fit uncorrected(pair.rough, settings_for(Adaptation::Triangular));
  EXPECT_GT(mean_of(uncorrected, 0), kMean + 0.5);
}

TEST(Precision, RecoversAFunnelWithShorterStepsAndWithAMap) {
  const Pair pair(3, funnel, shifted_and_rounded(funnel, {3, 0, 0}));
  for (const Adaptation adaptation : {Adaptation::Diagonal, Adaptation::Triangular}) {
    ChainSettings settings = settings_for(adaptation, 50'000);
    settings.adapts_trajectories = false;
    const Fit fit = fit_of(pair, settings, /*is_strict=*/false);
    EXPECT_EQ(chains_in_mixed(fit), kChains);
    if (adaptation == Adaptation::Diagonal) EXPECT_GT(fit.mean_of(&Transition::mended_steps), 0.01);
    Vector values;
    for (const Vector& draw : fit.draws) values.push_back(draw[0]);
    const Summary summary = Summarizer(kChains, 50'000).summarize(values);
    EXPECT_NEAR(summary.mean, 0, 4 * summary.mcse);
    EXPECT_LT(summary.mcse, 0.15);  // without the correction the mean is 1.5
  }
}

TEST(Precision, TakesAFineSurrogateForNearlyAllGradients) {
  const Formula exact = normals(Vector(20, 1));
  const Pair pair(20, exact, with_noise(exact, 1e-3));
  const Fit fit = fit_of(pair, settings_for(Adaptation::Triangular));
  EXPECT_EQ(chains_in_mixed(fit), kChains);
  EXPECT_LT(pair.exact.gradients, pair.rough.gradients / 20);
  EXPECT_NEAR(pair.value.gradients, 1000 * kChains, 40);
}

TEST(Precision, NeverStepsOnACoarseSurrogate) {
  const Formula exact = normals({1, 2});
  const Formula wrong_slopes = [&](const Vector& x, Vector& gradient) {
    const double log_density = exact(x, gradient);
    gradient[1] += 0.5;
    return log_density;
  };
  const ChainSettings settings = settings_for(Adaptation::Triangular, 200);
  for (const Formula& rough : {with_noise(exact, 1), wrong_slopes}) {
    const Pair pair(2, exact, rough);
    const Fit fit = fit_of(pair, settings);
    EXPECT_TRUE(has_cause(fit, Cause::Coarse));
    EXPECT_EQ(fit.draws, Fit(pair.exact, settings).draws);
    EXPECT_LT(pair.rough.gradients, settings.warmup * kChains / 2);
  }
}

TEST(Precision, AsksForLessNoiseWhereFewRejectionsAreAskedFor) {
  const Formula exact = normals({1, 2});
  const Pair pair(2, exact, with_noise(exact, 0.02));
  ChainSettings settings = settings_for(Adaptation::Stan, 10);
  EXPECT_EQ(chains_in_mixed(fit_of(pair, settings)), kChains);
  settings.target_acceptance = 0.99;
  EXPECT_EQ(chains_in_mixed(fit_of(pair, settings)), 0);
}

TEST(Precision, LetsFloat64StandInWhereTheSurrogateFails) {
  const Formula exact = normals({1, 1});
  const Formula bad_slope = [&](const Vector& x, Vector& gradient) {
    const double log_density = exact(x, gradient) + 7;
    if (x[0] > 2.9) gradient[1] = NAN;
    return log_density;
  };
  std::vector<Formula> surrogates = {bad_slope};
  for (const double failure : {-HUGE_VAL, HUGE_VAL, double{NAN}})
    surrogates.push_back(plus(exact, [=](const Vector& x) { return x[0] > 2.9 ? failure : 7; }));
  for (const Formula& rough : surrogates) {
    const Fit fit = fit_of(Pair(2, exact, rough), settings_for(Adaptation::Diagonal, 5000));
    EXPECT_EQ(chains_in_mixed(fit), kChains);
    expect_share_above(fit, 2.9);
    EXPECT_EQ(fit.first_report.rejections, 0);
  }
}

TEST(Precision, GoesBackIfFloat64MustOftenStandIn) {
  const Formula exact = normals({1, 1});
  const Pair pair(2, exact, plus(exact, [](const Vector& x) { return x[0] > 0.8 ? -HUGE_VAL : 0; }));
  const Fit fit = fit_of(pair, settings_for(Adaptation::Diagonal));
  EXPECT_EQ(chains_in_mixed(fit), 0);
  EXPECT_TRUE(has_cause(fit, Cause::Overflows));
  expect_share_above(fit, 0.8);
}

TEST(Precision, KeepsOutOfWhatOnlyFloat64Rejects) {
  const Pair pair(1, half_normal, normals({1}));
  for (const bool is_strict : {true, false}) {
    const Fit fit = fit_of(pair, settings_for(Adaptation::Diagonal, 2000), is_strict);
    EXPECT_GE(std::ranges::min(fit.draws)[0], 0);
    fit.expect_mean([](const Vector& x) { return x[0]; }, std::sqrt(2 / std::numbers::pi));
  }
}

// No draw would ever show these, and a short warm-up does not meet the farther ones.
TEST(Precision, FindsATailThatTheSurrogateShutsOff) {
  const Formula exact = normals({1, 1});
  const std::vector<std::function<double(double)>> falls = {
      [](double) { return -40; }, [](double) { return -1e6; }, [](double) { return 30; },
      [](double excess) { return -20 * excess; }};
  ChainSettings settings = settings_for(Adaptation::Diagonal, 20'000);
  settings.warmup = 100;
  for (const auto& fall : falls) {
    for (const double bound : {1.5, 3.0}) {
      const Pair pair(2, exact,
                      plus(exact, [&](const Vector& x) { return x[0] > bound ? fall(x[0] - bound) : 0; }));
      const Fit fit = fit_of(pair, settings);
      EXPECT_EQ(chains_in_mixed(fit), 0);
      expect_share_above(fit, bound + 0.2);
    }
  }
}

TEST(Precision, StaysInFloat64WithoutASurrogateOrBeforeItIsRepaid) {
  const Formula exact = normals({1, 2});
  const Pair pair(2, exact, exact);
  const ChainSettings settings = settings_for(Adaptation::Diagonal, 50);
  const Fit plain(pair.exact, settings);
  const Fit without(pair.exact, settings, 2, {}, {.float32 = [] { return nullptr; }});
  EXPECT_TRUE(has_cause(without, Cause::Unavailable));
  EXPECT_EQ(without.draws, plain.draws);
  MixedPrecision late = pair.mixed();
  late.gradients_before_trial = 100'000;
  const Fit waiting(pair.exact, settings, 2, {}, late);
  EXPECT_TRUE(has_cause(waiting, Cause::NotRepaid));
  EXPECT_EQ(waiting.draws, plain.draws);
  EXPECT_EQ(pair.rough.gradients, 0);
  late.gradients_before_trial = 200;
  EXPECT_EQ(chains_in_mixed(Fit(pair.exact, settings, 2, {}, late)), kChains);
}

TEST(Precision, TakesAnyLengthOfWarmup) {
  const Formula exact = normals({1, 2});
  const Pair pair(2, exact, with_noise(exact, 1e-3), /*one_batch=*/true);
  for (const int warmup : {0, 1, 2, 5, 10, 20, 30, 60}) {
    ChainSettings settings = settings_for(Adaptation::Triangular, 20);
    settings.warmup = warmup;
    const int mixed = chains_in_mixed(fit_of(pair, settings));
    EXPECT_TRUE(mixed == 0 || mixed == kChains) << warmup;
    if (warmup <= 5 || warmup == 60) EXPECT_EQ(mixed, warmup == 60 ? kChains : 0);
  }
}

TEST(Precision, GivesTheSameDrawsHoweverLongTheChecksWait) {
  const Formula rough = shifted_and_rounded(skewed, {0.5, 0.5});
  const ChainSettings settings = settings_for(Adaptation::Triangular);
  const Pair apart(2, skewed, rough);
  const Pair together(2, skewed, rough, /*one_batch=*/true);
  const Fit fit = fit_of(apart, settings, /*is_strict=*/false, 1);
  EXPECT_EQ(fit_of(apart, settings, false, 3).draws, fit.draws);
  EXPECT_EQ(fit_of(together, settings, false).draws, fit.draws);

  // Chains that keep pace fill the batches of checks.
  ChainSettings even = settings;
  even.adapts_trajectories = false;
  const Pair counted(2, skewed, rough, /*one_batch=*/true);
  fit_of(counted, even, false);
  EXPECT_GT(counted.value.gradients, 3.5 * counted.value.ticks);

  // As for a card without float64.
  MixedPrecision split = apart.mixed(false);
  split.float32 = [&] { return &together.rough; };
  split.prefers_one_batch = true;
  EXPECT_EQ(Fit(apart.exact, settings, 3, {}, split).draws, fit.draws);
}

// The rare tail sends the chains back one by one.
Pair with_far_barrier(bool one_batch) {
  const Formula exact = normals({1, 1});
  return {2, exact, plus(with_noise(exact, 0.01), [](const Vector& x) { return x[0] > 3.6 ? -40 : 0; }),
          one_batch};
}

TEST(Precision, TakesTheChainsOfABatchBackTogether) {
  const Fit fit = fit_of(with_far_barrier(true), settings_for(Adaptation::Diagonal, 5000));
  EXPECT_EQ(chains_in_mixed(fit), 0);
  EXPECT_TRUE(has_cause(fit, Cause::OtherChain));
  const auto [first, last] = std::ranges::minmax(fit.watches, {}, &PrecisionWatch::ended_at);
  EXPECT_LE(last.ended_at() - first.ended_at(), 220);
}

// Saves after every turn, and gives all rows with their log densities.
struct SavedRun {
  SavedRun(const Pair& pair, const ChainSettings& settings, bool is_strict,
           const std::string& checkpoint = {})
      : rows(kChains) {
    Sampler sampler(pair.exact, settings, find_initial_positions(pair.exact, {}, 1, kChains), {},
                    pair.mixed(is_strict));
    if (!checkpoint.empty()) sampler.archive(Archive::to_restore(checkpoint, "the checkpoint"));
    const auto take_draw = [&](const Draw& draw) {
      Vector& row = rows[draw.chain][draw.index + (draw.in_warmup ? 0 : settings.warmup)];
      EXPECT_TRUE(row.empty());
      row = {draw.point[0], draw.point[1], draw.transition.log_density};
    };
    const auto save = [&](const StateSaver& save_state) {
      const Archive archive = Archive::to_save();
      save_state(archive);
      checkpoints.push_back(archive.take_bytes());
      rows_at_checkpoints.push_back(rows.front().size());
    };
    sampler.run(1, {.take_draw = take_draw, .checkpoints = {[&] { return checkpoint.empty(); }, save}});
  }

  std::vector<std::map<int, Vector>> rows;
  std::vector<std::string> checkpoints;
  std::vector<size_t> rows_at_checkpoints;  // of the first chain
};

TEST(Precision, ResumesExactlyFromAnyCheckpoint) {
  ChainSettings settings = settings_for(Adaptation::Triangular, 600);
  settings.warmup = 150;
  const Pair wrong(2, skewed, shifted_and_rounded(skewed, {0.5, 0.5}), /*one_batch=*/true);
  const Pair barred = with_far_barrier(true);
  for (const Pair* pair : {&wrong, &barred}) {
    const SavedRun whole(*pair, settings, pair == &barred);
    const size_t count = whole.checkpoints.size();
    EXPECT_GT(count, 10);
    for (size_t k = 0; k < count; k += 1 + (k / 8)) {
      const SavedRun rest(*pair, settings, pair == &barred, whole.checkpoints[k]);
      ASSERT_EQ(whole.rows_at_checkpoints[k] + rest.rows.front().size(), settings.draws) << k;
      for (int chain = 0; chain < kChains; ++chain) {
        for (const auto& [iteration, row] : rest.rows[chain])
          ASSERT_EQ(row, whole.rows[chain].at(iteration)) << k;
      }
    }
  }
}

TEST(Precision, GivesSavedWarmupItsLogDensityInFloat64) {
  const Pair pair(2, skewed, shifted_and_rounded(skewed, {0.5, 0.5}), /*one_batch=*/true);
  ChainSettings settings = settings_for(Adaptation::Diagonal, 50);
  const SavedRun without(pair, settings, /*is_strict=*/false);
  settings.saves_warmup = true;
  const SavedRun with(pair, settings, /*is_strict=*/false);
  Vector gradient;
  for (int chain = 0; chain < kChains; ++chain) {
    EXPECT_EQ(with.rows[chain].size(), settings.warmup + settings.draws);
    for (const auto& [iteration, row] : with.rows[chain]) EXPECT_EQ(row[2], skewed(row, gradient));
    for (const auto& [iteration, row] : without.rows[chain]) EXPECT_EQ(row, with.rows[chain].at(iteration));
  }
}

}  // namespace
}  // namespace stanpede::inference::formulas
