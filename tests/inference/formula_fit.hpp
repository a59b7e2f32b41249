// Densities written in C++, and fits of them.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>

#include "inference/diagnostics/summary.hpp"
#include "inference/hmc/sampler.hpp"
#include "inference/initialization.hpp"
#include "support/errors.hpp"

namespace stanpede::inference::formulas {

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

inline Formula normals(const Vector& scales) {
  return [=](const Vector& x, Vector& gradient) {
    double sum = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      gradient[i] = -x[i] / (scales[i] * scales[i]);
      sum += x[i] * gradient[i] / 2;
    }
    return sum;
  };
}

inline double half_normal(const Vector& x, Vector& gradient) {
  return x[0] < 0 ? -HUGE_VAL : normals({1})(x, gradient);
}

// Neal's: the first coordinate has the deviation 3, and is the log of the others' variance.
inline double funnel(const Vector& x, Vector& gradient) {
  const double precision = std::exp(-x[0]);
  double sum = -x[0] * x[0] / 18;
  gradient[0] = -x[0] / 9;
  for (size_t i = 1; i < x.size(); ++i) {
    gradient[i] = -x[i] * precision;
    sum += ((x[i] * gradient[i]) - x[0]) / 2;
    gradient[0] -= ((x[i] * gradient[i]) + 1) / 2;
  }
  return sum;
}

inline double normal_cdf(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

inline ChainSettings settings_for(Adaptation adaptation, int draws = 1000) {
  ChainSettings settings{.seed = 1, .draws = draws};
  set_adaptation(adaptation, settings);
  return settings;
}

inline constexpr int kChains = 4;

struct Fit {
  Fit(const Density& density, const ChainSettings& settings, int threads = 2,
      const std::vector<Vector>& inverse_metrics = {}, const MixedPrecision& mixed = {})
      : draws(kChains * settings.draws), transitions(draws.size()), metrics(kChains) {
    Sampler sampler(density, settings,
                    find_initial_positions(density, {}, settings.seed, kChains, settings.first_id),
                    inverse_metrics, mixed);
    std::vector<int> counts(kChains);
    sampler.run(threads, {.take_draw = [&](const Draw& draw) {
                  const int place = draw.chain * settings.draws + draw.index;
                  EXPECT_EQ(draw.index, counts[draw.chain]++);
                  draws[place].assign(draw.point.begin(), draw.point.end());
                  transitions[place] = draw.transition;
                  metrics[draw.chain] = draw.metric->inverse;
                }});
    for (int chain = 0; chain < kChains; ++chain) watches.push_back(sampler.correction(chain).watch());
    first_report = sampler.report(0);
    first_metric = sampler.chain(0).metric();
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
  std::vector<PrecisionWatch> watches;
  ChainReport first_report;
  Metric first_metric{0};
};

inline std::string fault_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no fault";
}

}  // namespace stanpede::inference::formulas
