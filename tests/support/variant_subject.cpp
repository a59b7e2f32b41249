#include "support/variant_subject.hpp"

#include <algorithm>
#include <cmath>

#include "lower/lowering.hpp"
#include "model/readers.hpp"
#include "passes/precision/demote.hpp"
#include "runtime/interpreter.hpp"
#include "syntax/load.hpp"

namespace stanpede::testing {
namespace {

Evaluation evaluation_of(std::span<const double> results, const ir::Runtime& runtime) {
  if (runtime.failure) return {.log_density = -HUGE_VAL, .rejection = "rejected"};
  return {results[0], {results.begin() + 1, results.end()}};
}

}  // namespace

VariantSubject::VariantSubject(const std::string& stan, const std::string& json, compiler::Variant variant)
    : variant_(variant) {
  std::vector<std::string> notes;
  const io::DataFile data = io::DataFile::from_text(json.empty() ? "{}" : json);
  const lower::Lowering lowering(syntax::load_program(SourceFile{"test.stan", stan}, notes),
                                 model::data_reader(data), compiler_.evaluator());
  dimension_ = lowering.dimension();
  density_ = compiler_.pipeline("test", lowering.density({}));
  density_->optimise_density();
}

ir::Program VariantSubject::program(const targets::Target& target) const {
  return compiler::Gradient(*density_, {}, variant_).take(target).finish(target);
}

std::vector<Evaluation> VariantSubject::evaluate_all(const Points& points, Target target) const {
  if (target >= Target::Cpu) return evaluate_all(points, *targets::open_device(name_of(target)));
  ir::Program code;
  if (target != Target::OptimisedForGpu) {
    code = program();
  } else if (const targets::Target gpu{.gpu = targets::gpu::Machine{}};
             variant_ == compiler::Variant::Value) {
    code = density_->value(gpu).finish({});
  } else {
    code = passes::demote(density_->gradient(gpu).program(), {.has_float64 = false});
  }
  std::vector<Evaluation> all;
  for (const std::vector<double>& point : points) {
    ir::Runtime runtime;
    const std::vector<double> results = runtime::interpret(code, point, runtime);
    all.push_back(evaluation_of(results, runtime));
  }
  return all;
}

std::vector<Evaluation> VariantSubject::evaluate_all(const Points& points, targets::Device& device) const {
  compiler::Gradient gradient(*density_, {}, variant_);
  const auto executable = compiler_.compile(gradient, device);
  const int count = static_cast<int>(points.size());
  const auto batch = executable->open(count);
  for (int k = 0; k < count; ++k) std::ranges::copy(points[k], batch->input(k).begin());
  batch->run(count);
  const size_t size = variant_ == compiler::Variant::Value ? 1 : 1 + dimension_;
  std::vector<Evaluation> all;
  all.reserve(count);
  for (int k = 0; k < count; ++k)
    all.push_back(evaluation_of(batch->output(k).first(size), batch->runtime(k)));
  return all;
}

}  // namespace stanpede::testing
