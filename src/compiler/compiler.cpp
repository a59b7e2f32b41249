#include "compiler/compiler.hpp"

#include <utility>

#include "analysis/cost.hpp"
#include "platform/memory.hpp"
#include "runtime/interpreter.hpp"
#include "support/errors.hpp"
#include "targets/cpu/cpu_device.hpp"

namespace stanpede::compiler {
namespace {

// Below this much work, interpreting is quicker than starting LLVM.
constexpr double kInterpretedWork = 1e6;

[[noreturn]] void fail_for_memory(const std::bad_alloc& failure) {
  throw OutOfMemory(failure, "compiling the model, which copies its data and indexes",
                    "Check the sizes of the data and of the program's variables.");
}

}  // namespace

Pipeline Gradient::make(const targets::Target& target, Shard shard) const {
  if (variant_ == Variant::Value) return density_.value(target, shard);
  Pipeline gradient = density_.gradient(target, shard);
  if (variant_ == Variant::Float32Gradient) gradient.use_float32();
  return gradient;
}

std::optional<Pipeline>& Gradient::made_for(const targets::Target& target) {
  std::optional<Pipeline>& made = target.gpu ? for_gpu_ : for_cpu_;
  if (!made && variant_ != Variant::Gradient) made = make(target, shard_);
  if (!made) made = density_.gradient(target, shard_, for_cpu_ ? nullptr : &for_cpu_);
  return made;
}

Demand Gradient::demand() {
  const ir::Program& for_gpu = made_for({.gpu = targets::gpu::Machine{}})->program();
  const targets::Target cpu;
  return demand_of(made_for(cpu)->program(), for_gpu, cpu.processor);
}

Job Gradient::typical_job() { return compiler::typical_job(made_for({})->program(), density_.program()); }

Pipeline Gradient::take(const targets::Target& target) {
  return *std::exchange(made_for(target), std::nullopt);
}

Compiler::Compiler(Options options)
    : options_(std::move(options)),
      host_(targets::open_cpu(targets::cpu::this_processor(), options_.cores)),
      random_(options_.seed, kForTransformedData, 0, 0) {}

ir::Evaluator Compiler::evaluator() {
  return [this](ir::Program program) { return evaluate(std::move(program)); };
}

Pipeline Compiler::pipeline(std::string name, ir::Program program) {
  return {std::move(name), std::move(program), evaluator(), options_.dump};
}

std::unique_ptr<targets::Executable> Compiler::compile(Pipeline pipeline) const try {
  return host_->compile(pipeline.finish(host_->target()), {.dump = options_.dump});
} catch (const std::bad_alloc& failure) {
  fail_for_memory(failure);
}

std::unique_ptr<targets::Executable> Compiler::compile_plainly(Pipeline pipeline) const {
  return host_->compile(pipeline.finish_plainly(passes::Results::Packed), {.runs_once = true});
}

std::unique_ptr<targets::Executable> Compiler::compile(Gradient& gradient, targets::Device& device,
                                                       uint64_t memory) const try {
  const targets::Target target = device.target();
  Pipeline whole = gradient.take(target);
  if (!target.gpu) return compile(std::move(whole));
  targets::CompileOptions options{.dump = options_.dump};
  options.memory = memory > 0 ? memory : options_.device_memory;
  options.operations = work_of(whole.program());
  options.slice = [&](int index, int count) { return gradient.slice(target, index, count).finish(target); };
  return device.compile(whole.finish(target), options);
} catch (const std::bad_alloc& failure) {
  fail_for_memory(failure);
}

std::vector<ir::TensorPtr> Compiler::evaluate(ir::Program program) try {
  Pipeline steps("data", std::move(program), nullptr, options_.dump);
  const bool is_small = steps.program().functions.size() == 1 && work_of(steps.program()) < kInterpretedWork;
  if (!is_small) steps.optimise();
  program = steps.finish_plainly(passes::Results::Exported);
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

}  // namespace stanpede::compiler
