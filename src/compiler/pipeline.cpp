#include "compiler/pipeline.hpp"

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "passes/ad/reverse_mode.hpp"
#include "passes/ad/store_solutions.hpp"
#include "passes/data/memoise.hpp"
#include "passes/data/partial_evaluation.hpp"
#include "passes/data/precompute.hpp"
#include "passes/data/shard_rows.hpp"
#include "passes/data/sufficient_statistics.hpp"
#include "passes/loops/flatten_sums.hpp"
#include "passes/loops/fuse_maps.hpp"
#include "passes/loops/inline_producers.hpp"
#include "passes/loops/parallelise.hpp"
#include "passes/loops/segment_recurrences.hpp"
#include "passes/loops/stack_sums.hpp"
#include "passes/memory/layout.hpp"
#include "passes/simplify/count_whiles.hpp"
#include "passes/simplify/drop_messages.hpp"
#include "passes/simplify/hoist.hpp"
#include "passes/simplify/scalarise.hpp"
#include "passes/simplify/share_reciprocals.hpp"
#include "passes/simplify/unroll.hpp"
#include "targets/cpu/passes/reuse.hpp"
#include "targets/cpu/passes/schedule.hpp"
#include "targets/gpu/passes/schedule.hpp"

namespace stanpede::compiler {

using namespace passes;

constexpr int kMostRounds = 10;

Pipeline::Pipeline(std::string name, ir::Program program, ir::Evaluator evaluate, Dump dump)
    : name_(std::move(name)), evaluate_(std::move(evaluate)), dump_(std::move(dump)) {
  accept("start", std::move(program));
}

void Pipeline::optimise() {
  restructure(Derivatives::Settled);
  fuse(Derivatives::Settled);
}

void Pipeline::optimise_density() {
  accept("drop-messages", drop_messages(program_));
  restructure(Derivatives::Pending);
  // Before fusion, which needs to know the maps whose cotangent is known.
  accept("forward-sums", forward_sums(program_));
  fuse(Derivatives::Pending);
  // Fusion and hoisting have brought more data-only work to light, and more sums to the top.
  do_data_only_work(Derivatives::Pending);
  if (accept("cut-recurrences", cut_recurrences(program_, Recurrences::WithSolvers)))
    fuse(Derivatives::Pending);
  accept("forward-sums", forward_sums(program_));
  // Last, when each likelihood is one map that holds all of its work.
  const bool merged = accept("merge-rows", merge_rows(program_));
  if (accept("precompute", precompute(program_)) || merged) fuse(Derivatives::Pending);
}

Pipeline Pipeline::share_of_rows(int index, int count) const {
  if (count == 1) return {name_, simplify(program_, Derivatives::Pending), evaluate_, dump_};
  return {name_ + "-share" + std::to_string(index), share_rows(program_, index, count), evaluate_, dump_};
}

void Pipeline::widen() {
  if (!accept("cut-recurrences", cut_recurrences(program_, Recurrences::Long))) return;
  is_widened_ = true;
  accept("forward-sums", forward_sums(program_));
  fuse(Derivatives::Pending);
}

void Pipeline::differentiate() {
  accept("store-solutions", store_solutions(program_));
  accept("derive", derive(program_));
  accept("simplify", simplify(program_, Derivatives::Settled));
  accept("unpack", unpack_short_vectors(program_));
  fuse(Derivatives::Settled);
  // After `derive`, so that derivatives are looked up too, not scattered into the table.
  if (accept("memoise", memoise(program_))) fuse(Derivatives::Settled);
  // Last, since it makes the program longer.
  if (!accept("scalarise", scalarise_small_arrays(program_))) return;
  accept("simplify", simplify(program_, Derivatives::Settled));
  accept("share-reciprocals", share_reciprocals(program_));
}

void Pipeline::restructure(Derivatives derivatives) {
  accept("simplify", simplify(program_, derivatives));
  if (accept("count-whiles", count_whiles(program_))) accept("simplify", simplify(program_, derivatives));
  accept("unroll", unroll_short_loops(program_));
  // Or staging would store a copy of each slice and transpose of the data.
  accept("inline", inline_maps(program_));
  // Running offsets must be tables, and guards gone, before the loops that hold them can be raised.
  do_data_only_work(derivatives);
  raise(derivatives);
  // Unrolling and unpacking turn scratch arrays into scalars, and those are often dead between iterations.
  const bool unrolled = accept("unroll", unroll_short_loops(program_));
  if (accept("unpack", unpack_short_vectors(program_)) || unrolled) raise(derivatives);
}

void Pipeline::do_data_only_work(Derivatives derivatives) {
  if (evaluate_ && accept("stage", stage(program_, evaluate_)))
    accept("simplify", simplify(program_, derivatives));
}

void Pipeline::raise(Derivatives derivatives) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (!accept("raise", raise_loops(program_)) && !raise_by_data() &&
        !accept("raise", raise_remaining_loops(program_)))
      break;
    accept("simplify", simplify(program_, derivatives));
  }
}

bool Pipeline::raise_by_data() {
  const std::optional<ir::Program> guess = evaluate_ ? raise_scattering_loops(program_) : std::nullopt;
  return guess && accept("raise-by-data", stage(*guess, evaluate_));
}

// A round fuses one level of each nest.
void Pipeline::fuse(Derivatives derivatives) {
  bool changed = true;
  for (int round = 0; changed && round < kMostRounds; ++round) {
    changed = hoist_invariants(program_) && accept("hoist", std::move(program_));
    if (derivatives == Derivatives::Settled) changed |= accept("stack-sums", stack_sums(program_));
    changed |= accept("merge", merge_maps(program_, derivatives));
    changed |= accept("inline", inline_maps(program_));
    changed |= accept("unroll", unroll_short_loops(program_));
    if (changed) accept("simplify", simplify(program_, derivatives));
  }
}

ir::Program Pipeline::for_cpu(Results results) {
  accept("reuse", targets::cpu::reuse_elements(program_));
  targets::cpu::schedule_for_cpu(program_);
  accept("schedule", std::move(program_));
  accept("layout", choose_layouts(program_));
  accept("buffers", assign_buffers(program_, results));
  return std::move(program_);
}

ir::Program Pipeline::for_gpu() {
  accept("schedule", targets::gpu::schedule_for_gpu(program_));
  accept("layout", choose_layouts(program_));
  accept("buffers", assign_buffers(program_, Results::Packed));
  return std::move(program_);
}

ir::Program Pipeline::unscheduled(Results results) {
  accept("simplify", simplify(program_, Derivatives::Settled));
  accept("buffers", assign_buffers(program_, results));
  return std::move(program_);
}

bool Pipeline::accept(const char* pass, std::optional<ir::Program> program) {
  if (!program) return false;
  program_ = std::move(*program);
  if (dump_) {
    std::string text = ir::to_text(program_);
    if (text != last_dumped_) dump_(name_ + "-" + pass, text);
    last_dumped_ = std::move(text);
  }
  ir::verify(program_, pass);
  return true;
}

}  // namespace stanpede::compiler
