// Whether a fit tries mixed precision, and the words for what came of it. docs/precision.md has the whole.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/precision_forecast.hpp"
#include "inference/hmc/sampler.hpp"
#include "io/run_record.hpp"
#include "model/model.hpp"

namespace stanpede::fitting {

// In the order of settings::kPrecision.
enum class Precision : uint8_t { Auto, Float64, Mixed };

std::string_view precision_name(Precision precision);
// Throws UsageError for another name, and says that it was the value of `source`.
Precision precision_named(std::string_view name, std::string_view source);

// It does not know the number of draws, since a resumed run may change that.
struct PrecisionJob {
  Precision wanted = Precision::Auto;
  int chains = 1;
  int dimension = 0;
  int warmup = 0;
  bool is_on_host = true;
};

struct PrecisionPlan {
  bool tries_mixed = false;
  std::string reason;  // a sentence
  double gain = 1;     // of a typical transition, as forecast
  int64_t gradients_before_trial = 0;
  bool compiles_value = false;
};

PrecisionPlan plan_precision(const compiler::PrecisionForecast& forecast, const PrecisionJob& job);
PrecisionPlan plan_precision(const model::Model& model, Precision wanted, int chains, int warmup);

// It refers to the model, and compiles nothing until a chain asks.
inference::MixedPrecision mixed_precision_of(const model::Model& model, const PrecisionPlan& plan);

struct PrecisionUsed {
  io::PrecisionRecord record;  // "mixed" if any kept draw was
  bool was_tried = false;

  // A line for the console, or nothing if float32 was never tried.
  std::string note() const;
};

PrecisionUsed precision_used(const inference::Sampler& sampler, const inference::ChainSettings& settings,
                             int chains, const PrecisionPlan& plan);

}  // namespace stanpede::fitting
