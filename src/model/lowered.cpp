#include "model/lowered.hpp"

#include "io/data_file.hpp"
#include "model/readers.hpp"
#include "support/errors.hpp"

namespace stanpede::model {
namespace {

template <typename Number>
size_t hash_of(const std::vector<Number>& numbers) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)});
}

lower::Reader fingerprinting_reader(const io::DataFile& data, size_t& fingerprint) {
  return [&](const lower::Request& request) {
    ir::TensorPtr tensor = data_reader(data)(request);
    fingerprint = (31 * fingerprint) + hash_of(tensor->reals) + hash_of(tensor->ints);
    return tensor;
  };
}

// With a compiler of its own, transformed data draws the same random numbers again, and prints nothing.
struct Remade {
  Remade(std::shared_ptr<const syntax::Program> program, const ModelOptions& options)
      : compiler({.seed = options.seed}),
        lowering(std::move(program), fingerprinting_reader(options.read_data_again(), fingerprint),
                 compiler.evaluator()) {}

  size_t fingerprint = 0;
  compiler::Compiler compiler;
  lower::Lowering lowering;
};

}  // namespace

Lowered::Lowered(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
                 compiler::Compiler& compiler, const ModelOptions& options)
    : program_(std::move(program)),
      options_(options),
      held_(std::make_shared<const lower::Lowering>(
          program_, options.read_data_again ? fingerprinting_reader(data, fingerprint_) : data_reader(data),
          compiler.evaluator())),
      dimension_(held_->dimension()),
      columns_(held_->columns()) {}

std::shared_ptr<const lower::Lowering> Lowered::get() const {
  const std::scoped_lock lock(mutex_);
  if (held_) return held_;
  const auto remade = std::make_shared<const Remade>(program_, options_);
  if (remade->fingerprint != fingerprint_)
    throw InputError("the data file has changed since the run began, and rank 0 needs to read it again");
  return {remade, &remade->lowering};
}

void Lowered::release_data() {
  const std::scoped_lock lock(mutex_);
  if (options_.read_data_again) held_.reset();
}

}  // namespace stanpede::model
