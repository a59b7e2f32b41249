#include "model/compiled_density.hpp"

#include <algorithm>
#include <limits>

#include "compiler/compiler.hpp"
#include "model/tied_eigenvalues.hpp"
#include "platform/watch.hpp"
#include "runtime/routines/decomposition_cache.hpp"

namespace stanpede::model {
namespace {

std::optional<ir::Failure> failure_on_host(const DensityParts& parts, std::span<const double> point,
                                           bool checks_terms = false) {
  const auto batch = parts.explainer(checks_terms).code->open(1);
  std::ranges::copy(point, batch->input(0).begin());
  batch->run(1);
  return batch->runtime(0).failure;
}

class CompiledBatch final : public DensityBatch {
 public:
  CompiledBatch(const DensityParts& parts, std::unique_ptr<targets::Batch> batch, int slots)
      : parts_(parts), batch_(std::move(batch)), mended_(slots) {
    for (int slot = 0; slot < slots; ++slot) batch_->runtime(slot).output = parts.output;
  }

  std::span<double> point(int slot) override { return batch_->input(slot).first(parts_.dimension); }

  void evaluate(int count) override {
    std::optional<runtime::routines::DecompositionCache> cache;
    if (parts_.splitting_ties) cache.emplace();
    run(count);
    for (int slot = 0; slot < count; ++slot) {
      const std::optional<ir::Failure>& failure = batch_->runtime(slot).failure;
      if (!failure && parts_.splitting_ties) mend(slot);
      if (!failure || failure->site->kind == ir::Site::Kind::Reject) continue;
      if (parts_.variant == compiler::Variant::Float32Gradient) continue;  // rounding may be to blame
      // Fused code may meet faults in another order than the program does. The plain program has the last
      // word.
      compiler::stop_if_fatal(failure_on_host(parts_, point(slot)).value_or(*failure));
    }
  }

  bool rejected(int slot) const override { return batch_->runtime(slot).failure.has_value(); }

  double log_density(int slot) const override {
    return rejected(slot) ? -std::numeric_limits<double>::infinity() : results(slot)[0];
  }

  std::span<const double> gradient(int slot) const override {
    return results(slot).subspan(1, parts_.variant == compiler::Variant::Value ? 0 : parts_.dimension);
  }

  const LeapfrogSlot* leapfrog(int slot) override { return batch_->leapfrog(slot); }

 private:
  void run(int count) {
    if (parts_.on_host) return batch_->run(count);
    const DeviceWait waiting;
    batch_->run(count);
  }

  std::span<const double> results(int slot) const {
    return mended_[slot].empty() ? batch_->output(slot) : mended_[slot];
  }

  void mend(int slot) {
    const auto run_splitting = [this](const std::vector<double>& input) {
      if (!splitting_) splitting_ = parts_.splitting_ties().open(1);
      std::ranges::copy(input, splitting_->input(0).begin());
      splitting_->run(1);
      const std::span output =
          splitting_->output(0).first(splitting_->runtime(0).failure ? 0 : 1 + input.size());
      return std::vector(output.begin(), output.end());
    };
    const std::span output = batch_->output(slot).first(1 + parts_.dimension);
    mended_[slot] = mended_at_ties(run_splitting, parts_.is_directional, point(slot), output);
  }

  const DensityParts& parts_;
  std::unique_ptr<targets::Batch> batch_;
  std::unique_ptr<targets::Batch> splitting_;
  std::vector<std::vector<double>> mended_;  // of each slot, the results where they are not the batch's
};

class CompiledDensity final : public Density {
 public:
  explicit CompiledDensity(DensityParts parts) : parts_(std::move(parts)) {}

  int dimension() const override { return parts_.dimension; }
  bool prefers_one_batch() const override { return !parts_.on_host; }

  std::unique_ptr<DensityBatch> open(int slots) const override {
    return std::make_unique<CompiledBatch>(parts_, parts_.gradient->open(slots), slots);
  }

  std::unique_ptr<DensityBatch> open_for_trajectories(int slots, int max_depth) const override {
    if (parts_.splitting_ties) return open(slots);  // the host must see each gradient
    if (parts_.variant == compiler::Variant::Value) return open(slots);
    return std::make_unique<CompiledBatch>(parts_, parts_.gradient->open_for_trajectories(slots, max_depth),
                                           slots);
  }

  std::string explain_rejection(std::span<const double> point) const override {
    const std::optional<ir::Failure> failure = failure_on_host(parts_, point);
    return failure ? compiler::describe(*failure) : "";
  }

  std::string explain_non_finite(std::span<const double> point) const override {
    const std::optional<ir::Failure> failure = failure_on_host(parts_, point, /*checks_terms=*/true);
    return failure ? compiler::describe(*failure) : "";
  }

  std::string blame_data(std::span<const double> point) const override {
    for (const bool checks_terms : {false, true}) {
      const std::optional<ir::Failure> failure = failure_on_host(parts_, point, checks_terms);
      if (!failure) continue;
      const Explainer& explainer = parts_.explainer(checks_terms);
      const std::string& nan = explainer.nan_in_data;
      const bool is_certain = explainer.data_checks.contains(failure->site);
      const bool is_named = failure->message.ends_with(" data.");
      if (!nan.empty() && failure->message.find(" nan") != std::string::npos && !(is_certain && is_named))
        return nan + " is NaN. Stan has no missing values: leave such cases out, or make parameters of them.";
      return is_certain ? "No value of the parameters changes that. Mend the data, or this statement." : "";
    }
    return {};
  }

 private:
  DensityParts parts_;
};

}  // namespace

std::unique_ptr<Density> make_density(DensityParts parts) {
  return std::make_unique<CompiledDensity>(std::move(parts));
}

}  // namespace stanpede::model
