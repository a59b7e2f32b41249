#include "model/variants.hpp"

#include <algorithm>
#include <utility>

#include "model/tied_eigenvalues.hpp"

namespace stanpede::model {
namespace {

using compiler::Job;
using compiler::Variant;

// Of a card's memory. The rest is for streaming the float64 data through.
constexpr double kMostForFloat32 = 0.8;

bool fits(double bytes, const Job& job, const targets::DeviceInfo& card) {
  const double usable = targets::usable_memory(card, job.device_memory);
  return card.id == "cpu" || usable == 0 || bytes <= usable;
}

bool streams_float64(const Job& job, const targets::DeviceInfo& card) {
  return card.has_float64 && !fits(job.demand.data_bytes, job, card);
}

double bytes_of_gradients(const Job& job) {
  return bytes_on_card(job, Variant::Gradient) + bytes_on_card(job, Variant::Float32Gradient);
}

}  // namespace

std::string obstacle_to_float32(const ir::Program& density, int parts) {
  if (parts > 1) return "several devices or ranks share the model";
  if (has_eigenvectors(density)) return "the model takes eigenvectors";
  bool prints = false;
  for (const auto& function : density.functions)
    ir::walk(*function->body, [&](const ir::Stmt& stmt) { prints |= stmt.op == ir::Op::Print; });
  return prints ? "the model prints" : "";
}

double bytes_on_card(const Job& job, Variant variant) {
  constexpr double kMargin = 1.2;
  const double share = variant == Variant::Float32Gradient ? job.shares.float32_data : 1;
  return kMargin * ((share * job.demand.data_bytes) + (job.chains * job.demand.temporary_bytes));
}

bool has_room_for_float32(const Job& job, const targets::DeviceInfo& card) {
  if (!card.has_float64) return true;
  return streams_float64(job, card) ? job.allows_float32 : fits(bytes_of_gradients(job), job, card);
}

uint64_t room_for(const Job& job, const targets::DeviceInfo& card, Variant variant) {
  if (!job.allows_float32 || !streams_float64(job, card)) return 0;
  const double usable = targets::usable_memory(card, job.device_memory);
  const double wanted = bytes_on_card(job, Variant::Float32Gradient);
  const double for_float32 = wanted <= kMostForFloat32 * usable ? wanted : usable / 2;
  return static_cast<uint64_t>(variant == Variant::Float32Gradient ? for_float32 : usable - for_float32);
}

Variants::Variants(const compiler::Compiler& compiler, compiler::Pipeline optimised, Placement& placement,
                   Located gradient)
    : compiler_(compiler),
      device_(placement.devices.front()),
      job_(placement.job),
      typical_(placement.typical),
      obstacle_(placement.obstacle),
      gradient_(std::move(gradient)),
      float32_(std::move(placement.float32)) {
  if (obstacle_.empty()) optimised_ = std::move(optimised);
}

// Other processes have claimed what this one has not.
bool Variants::has_own_value() const {
  return gradient_.on_host ||
         (job_.processes == 1 &&
          fits(bytes_of_gradients(job_) + bytes_on_card(job_, Variant::Value), job_, device_->info()));
}

compiler::PrecisionForecast Variants::forecast() const {
  if (!obstacle_.empty()) return {.obstacle = obstacle_};
  const targets::DeviceInfo& info = device_->info();
  const auto of = [&](Variant variant) {
    const bool on_host = variant == Variant::Float32Gradient ? info.id == "cpu" : gradient_.on_host;
    if (!on_host) return compiler::forecast(job_, info, variant);
    compiler::Forecast one_chain = compiler::forecast(typical_, compiler_.host()->info(), variant);
    one_chain.gradient_seconds *= job_.chains;
    return one_chain;
  };
  const compiler::Forecast float32 = of(Variant::Float32Gradient);
  const compiler::Forecast value = of(has_own_value() ? Variant::Value : Variant::Gradient);
  return {.has_float32 = true,
          .gradient_seconds = of(Variant::Gradient).gradient_seconds,
          .float32_seconds = float32.gradient_seconds,
          .value_seconds = value.gradient_seconds,
          .float32_start_seconds = float32_ ? 0 : float32.start_seconds,
          .value_start_seconds = has_own_value() ? value.start_seconds : 0};
}

Located Variants::compile(Variant variant) const {
  if (!optimised_ || (variant == Variant::Value && !has_own_value())) return gradient_;
  const bool is_float32 = variant == Variant::Float32Gradient;
  const bool on_host = is_float32 ? device_->info().id == "cpu" : gradient_.on_host;
  if (is_float32 && float32_) return {float32_, on_host};
  compiler::Gradient program(*optimised_, {}, variant);
  targets::Device& device = on_host ? *compiler_.host() : *device_;
  return {compiler_.compile(program, device, room_for(job_, device.info(), variant)), on_host};
}

}  // namespace stanpede::model
