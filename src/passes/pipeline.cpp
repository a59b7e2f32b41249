#include "passes/pipeline.hpp"

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "passes/derive.hpp"
#include "passes/layout.hpp"
#include "passes/schedule_cpu.hpp"
#include "passes/schedule_gpu.hpp"

namespace stanpede::passes {

Pipeline::Pipeline(std::string name, ir::Program program, ir::Evaluator evaluate, Dump dump)
    : name_(std::move(name)), evaluate_(std::move(evaluate)), dump_(std::move(dump)) {
  accept("lower", std::move(program));
}

void Pipeline::optimise() { restructure(Derivatives::Settled); }

void Pipeline::optimise_with_gradient() {
  accept("drop-messages", drop_messages(program_));
  restructure(Derivatives::Pending);
  accept("derive", derive(program_));
  accept("simplify", simplify(program_, Derivatives::Settled));
}

void Pipeline::restructure(Derivatives derivatives) { accept("simplify", simplify(program_, derivatives)); }

ir::Program Pipeline::for_cpu(Results results) {
  schedule_for_cpu(program_);
  accept("schedule", std::move(program_));
  accept("layout", choose_layouts(program_));
  accept("buffers", assign_buffers(program_, results));
  return std::move(program_);
}

ir::Program Pipeline::for_gpu() {
  accept("schedule", schedule_for_gpu(program_));
  accept("layout", choose_layouts(program_));
  accept("buffers", assign_buffers(program_, Results::Packed));
  return std::move(program_);
}

ir::Program Pipeline::unscheduled(Results results) {
  accept("simplify", simplify(program_, Derivatives::Settled));
  accept("buffers", assign_buffers(program_, results));
  return std::move(program_);
}

void Pipeline::accept(const char* pass, ir::Program program) {
  program_ = std::move(program);
  if (dump_) {
    std::string text = ir::to_text(program_);
    if (text != last_dumped_) dump_(name_ + "-" + pass, text);
    last_dumped_ = std::move(text);
  }
  ir::verify(program_, pass);
}

}  // namespace stanpede::passes
