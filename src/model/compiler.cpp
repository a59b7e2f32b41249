#include "model/compiler.hpp"

#include "analysis/queries.hpp"
#include "platform/memory.hpp"
#include "runtime/interpreter.hpp"
#include "support/errors.hpp"
#include "targets/cpu/cpu_device.hpp"

namespace stanpede::model {
namespace {

// Below this much work, interpreting is quicker than starting LLVM.
constexpr double kInterpretedWork = 1e6;

}  // namespace

Compiler::Compiler(const ModelOptions& options)
    : options_(options),
      host_(targets::open_cpu(targets::cpu::this_processor(), options.cores)),
      random_(options.seed, kForTransformedData, 0, 0) {}

ir::Evaluator Compiler::evaluator() {
  return [this](ir::Program program) { return evaluate(std::move(program)); };
}

compiler::Pipeline Compiler::pipeline(std::string name, ir::Program program) {
  return {std::move(name), std::move(program), evaluator(), options_.dump};
}

std::unique_ptr<targets::Executable> Compiler::compile(
    compiler::Pipeline pipeline, targets::Device& device,
    const std::function<compiler::Pipeline(int index, int count)>& share) const try {
  targets::CompileOptions options{.dump = options_.dump};
  if (device.info().id == host_->info().id)
    return host_->compile(pipeline.for_cpu(passes::Results::Packed), options);
  options.memory = options_.device_memory;
  options.operations = work_of(pipeline.program());
  if (share) options.share = [&](int index, int count) { return share(index, count).for_gpu(); };
  return device.compile(pipeline.for_gpu(), options);
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(failure, "compiling the model, which copies its data and indexes",
                    "Check the sizes of the data and of the program's variables.");
}

std::unique_ptr<targets::Executable> Compiler::compile_plainly(compiler::Pipeline pipeline) const {
  return host_->compile(pipeline.unscheduled(passes::Results::Packed), {.runs_once = true});
}

std::vector<ir::TensorPtr> Compiler::evaluate(ir::Program program) try {
  compiler::Pipeline steps("data", std::move(program), nullptr, options_.dump);
  const bool is_small = steps.program().functions.size() == 1 && work_of(steps.program()) < kInterpretedWork;
  if (!is_small) steps.optimise();
  program = steps.unscheduled(passes::Results::Exported);
  const auto run_with = [&](ir::Runtime& runtime, const std::function<void()>& run) {
    runtime.uniform = [this] { return random_.uniform(); };
    runtime.output = options_.output;
    run();
    if (runtime.failure) throw InputError(describe(*runtime.failure));
    return std::move(runtime.exported);
  };
  if (is_small) {
    ir::Runtime runtime;
    return run_with(runtime, [&] { runtime::interpret(program, {}, runtime); });
  }
  const auto executable = host_->compile(std::move(program), {.runs_once = true});
  const auto batch = executable->open(1);
  return run_with(batch->runtime(0), [&] { batch->run(1); });
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(failure, "the transformed data, and what else follows from the data",
                    "Check the sizes of the program's variables.");
}

double work_of(const ir::Program& program) {
  double work = 0;
  for (const ir::Stmt* stmt : program.entry().body->stmts) work += analysis::cost_of(*stmt);
  return work;
}

std::string describe(const ir::Failure& failure) {
  return failure.site->where.file ? InputError(failure.site->where, failure.message).what() : failure.message;
}

void stop_if_fatal(const ir::Failure& failure) {
  if (failure.site->kind != ir::Site::Kind::Reject) throw InputError(describe(failure));
}

}  // namespace stanpede::model
