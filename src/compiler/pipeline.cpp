#include "compiler/pipeline.hpp"

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "passes/ad/reverse_mode.hpp"
#include "passes/ad/store_solutions.hpp"
#include "passes/data/memoise.hpp"
#include "passes/data/partial_evaluation.hpp"
#include "passes/data/precompute.hpp"
#include "passes/data/shard_rows.hpp"
#include "passes/data/skip_idle_iterations.hpp"
#include "passes/data/sufficient_statistics.hpp"
#include "passes/loops/expand_routines.hpp"
#include "passes/loops/extract_products.hpp"
#include "passes/loops/flatten_sums.hpp"
#include "passes/loops/fuse_maps.hpp"
#include "passes/loops/gather_stencils.hpp"
#include "passes/loops/inline_producers.hpp"
#include "passes/loops/parallelise.hpp"
#include "passes/loops/peel_rows.hpp"
#include "passes/loops/promote_elements.hpp"
#include "passes/loops/segment_recurrences.hpp"
#include "passes/loops/stack_sums.hpp"
#include "passes/loops/transpose_windows.hpp"
#include "passes/memory/layout.hpp"
#include "passes/precision/demote.hpp"
#include "passes/recurrences/interchange.hpp"
#include "passes/recurrences/peel_windows.hpp"
#include "passes/recurrences/split_inputs.hpp"
#include "passes/recurrences/split_outputs.hpp"
#include "passes/rewriter.hpp"
#include "passes/scans/scalarise_state.hpp"
#include "passes/scans/split_scans.hpp"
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
constexpr int kLargestSmallMatrix = 32;
constexpr int kLargestMatrixInKernel = 128;

Pipeline::Pipeline(std::string name, ir::Program program, ir::Evaluator evaluate, Dump dump)
    : name_(std::move(name)), evaluate_(std::move(evaluate)), dump_(std::move(dump)) {
  accept("start", std::move(program));
}

void Pipeline::optimise_density() {
  accept("drop-messages", drop_messages(program_));
  restructure(Phase::BeforeAd);
  // Before fusion, which needs to know the maps whose cotangent is known.
  accept("flatten-sums", flatten_sums(program_));
  fuse(Phase::BeforeAd);
  // Fusion and hoisting have brought more data-only work to light, and more sums to the top.
  evaluate_partially(Phase::BeforeAd);
  if (accept("segment-recurrences", segment_recurrences(program_, Recurrences::WithSolvers)))
    fuse(Phase::BeforeAd);
  accept("flatten-sums", flatten_sums(program_));
  // Last, when each likelihood is one map that holds all of its work.
  const bool merged = accept("sufficient-statistics", use_sufficient_statistics(program_));
  if (accept("precompute", precompute(program_)) || merged) fuse(Phase::BeforeAd);
}

Pipeline Pipeline::gradient(const targets::Target& target, Shard shard,
                            std::optional<Pipeline>* for_cpu) const {
  Pipeline steps = shard_of_rows(shard);
  if (target.gpu) {
    steps.parallelise_recurrences(target);
  } else {
    steps.make_scans(analysis::Scans::OnCpu);
    steps.split_recurrences(target);
  }
  // Here, since the loops that differentiation adds only mirror these.
  if (remarks_ != nullptr) remark_on_recurrences(steps.program_, steps.scans_, *remarks_);
  steps.gather_products(extract_products);
  if (target.gpu && steps.gather_products(extract_thin_products)) steps.suits_gpu_only_ = true;
  const bool retraces = target.gpu && !loops_to_retrace(steps.program_.entry()).empty();
  steps.suits_gpu_only_ |= retraces;
  steps.differentiate(retraces ? Whiles::Retraced : Whiles::Taped);
  if (!target.gpu) return steps;
  Pipeline rest(steps.name_, Rewriter().run(steps.program_), evaluate_, dump_);
  rest.remarks_ = remarks_;
  rest.scans_ = steps.scans_;
  rest.most_side_by_side_ = steps.most_side_by_side_;
  // A kernel cannot call a library, so there loops are the best that even larger matrices can get.
  rest.expand_routines(kLargestMatrixInKernel);
  rest.reshape_windows();
  if (for_cpu != nullptr && !steps.suits_gpu_only_) *for_cpu = std::move(steps);
  return rest;
}

// It takes those steps of `gradient` that do not serve differentiation alone.
Pipeline Pipeline::value(const targets::Target& target, Shard shard) const {
  Pipeline steps = shard_of_rows(shard);
  steps.name_ += "-value";
  if (target.gpu) {
    steps.parallelise_recurrences(target);
  } else {
    steps.split_recurrences(target);
  }
  // Only reverse mode runs a scan in parallel.
  if (steps.scans_ != analysis::Scans::InSequence) return gradient(target, shard);
  steps.gather_products(extract_products);
  steps.accept("simplify", simplify(steps.program_, Phase::AfterAd));
  steps.fuse(Phase::AfterAd);
  steps.expand_routines(target.gpu ? kLargestMatrixInKernel : kLargestSmallMatrix);
  if (steps.accept("memoise", memoise(steps.program_))) steps.fuse(Phase::AfterAd);
  if (steps.accept("scalarise", scalarise_small_arrays(steps.program_)))
    steps.accept("simplify", simplify(steps.program_, Phase::AfterAd));
  return steps;
}

ir::Program Pipeline::finish(const targets::Target& target) {
  if (target.gpu) {
    accept("schedule", targets::gpu::schedule_for_gpu(program_, *target.gpu, remarks_));
  } else {
    accept("reuse", targets::cpu::reuse_elements(program_));
    targets::cpu::schedule_for_cpu(program_, target.processor, remarks_);
    accept("schedule", std::move(program_));
  }
  if (uses_float32_) {
    DemotionLimits limits{.has_float64 = !target.gpu || target.gpu->has_float64};
    // A scan's short loops are the pieces of a long recurrence.
    if (scans_ != analysis::Scans::InSequence) limits.longest_recurrence = 0;
    // After the schedule, which so need not know of float32. Before the layout, which copies the data.
    name_ += "-float32";
    accept("demote", demote(program_, limits));
  }
  // After the schedule, which says whose iterations are neighbours.
  accept("layout", choose_layouts(program_));
  accept("bufferise", bufferise(program_, Results::Packed));
  // Device::compile runs the target's last passes, whose results are more than a program: a GPU's are
  // listed in targets/gpu/passes/pipeline.cpp, and the CPU's cuts long maps into chunks.
  return std::move(program_);
}

void Pipeline::optimise() {
  restructure(Phase::AfterAd);
  fuse(Phase::AfterAd);
}

ir::Program Pipeline::finish_plainly(Results results) {
  accept("simplify", simplify(program_, Phase::AfterAd));
  accept("bufferise", bufferise(program_, results));
  return std::move(program_);
}

Pipeline Pipeline::shard_of_rows(Shard shard) const {
  const bool is_whole = shard.count == 1;
  Pipeline steps(
      is_whole ? name_ : name_ + "-shard" + std::to_string(shard.index),
      is_whole ? simplify(program_, Phase::BeforeAd) : shard_rows(program_, shard.index, shard.count),
      evaluate_, dump_);
  steps.remarks_ = remarks_;
  return steps;
}

// Segments and scans add work, which pays only where thousands of threads would otherwise be idle.
void Pipeline::parallelise_recurrences(const targets::Target& gpu) {
  segment_long_recurrences(Recurrences::LongInShortSegments);
  analysis::Remarks refusals = make_scans(analysis::Scans::OnGpu);
  // Long segments and fission may both leave a loop with a smaller state.
  const bool is_segmented = !refusals.empty() && segment_long_recurrences(Recurrences::Long);
  if (split_recurrences(gpu) || is_segmented) refusals = make_scans(analysis::Scans::OnGpu);
  if (remarks_ != nullptr) remarks_->insert(remarks_->end(), refusals.begin(), refusals.end());
}

bool Pipeline::segment_long_recurrences(Recurrences which) {
  if (!accept("segment-recurrences", segment_recurrences(program_, which))) return false;
  suits_gpu_only_ = true;
  accept("flatten-sums", flatten_sums(program_));
  fuse(Phase::BeforeAd);
  return true;
}

// Each of these may bring to light work for the others.
bool Pipeline::split_recurrences(const targets::Target& target) {
  constexpr int kMostSplits = 3;
  const FissionLimits limits = target.gpu ? kFissionOnGpu : kFissionOnCpu;
  for (int round = 0; round < kMostSplits; ++round) {
    bool changed = accept("split-outputs", split_outputs(program_, limits));
    if (changed) parallelise(Phase::BeforeAd);
    changed |= accept("split-inputs", split_inputs(program_, limits));
    changed |= accept("interchange", interchange_loops(program_, limits));
    if (!changed) return round > 0;
    suits_gpu_only_ = true;
    if (target.gpu) most_side_by_side_ = limits.most_side_by_side;
    accept("simplify", simplify(program_, Phase::BeforeAd));
    parallelise(Phase::BeforeAd);
    fuse(Phase::BeforeAd);
  }
  return true;
}

// After differentiation, whose adjoints have windows of their own.
void Pipeline::reshape_windows() {
  bool changed = accept("peel-windows", peel_windows(program_));
  if (accept("transpose-windows", transpose_windows(program_))) {
    accept("stack-sums", stack_sums(program_));
    changed = true;
  }
  if (changed) accept("simplify", simplify(program_, Phase::AfterAd));
}

// Gives a remark on each long loop that is left.
analysis::Remarks Pipeline::make_scans(analysis::Scans scans) {
  analysis::Remarks refusals;
  std::optional<ir::Program> scalar = scalarise_state(program_);
  if (!scalar) return refusals;
  if (std::optional<ir::Program> unrolled = scalarise_long_loops(*scalar)) scalar = std::move(unrolled);
  std::optional<ir::Program> split = split_scans(simplify(*scalar, Phase::BeforeAd), refusals);
  if (!split || (scans == analysis::Scans::OnCpu &&
                 !analysis::scans_pay_on_cpu(simplify(*split, Phase::BeforeAd).entry())))
    return refusals;
  accept("split-scans", std::move(split));
  suits_gpu_only_ = true;
  scans_ = scans;
  accept("simplify", simplify(program_, Phase::BeforeAd));
  parallelise(Phase::BeforeAd);
  accept("flatten-sums", flatten_sums(program_));
  fuse(Phase::BeforeAd);
  accept("flatten-sums", flatten_sums(program_));
  return refusals;
}

void Pipeline::differentiate(Whiles whiles) {
  if (accept("peel-rows", peel_short_rows(program_))) fuse(Phase::BeforeAd);
  if (accept("scalarise-rows", scalarise_algebra_of_rows(program_)))
    accept("simplify", simplify(program_, Phase::BeforeAd));
  accept("store-solutions", store_solutions(program_));
  accept("reverse-mode", reverse_mode(program_, scans_, whiles));
  accept("simplify", simplify(program_, Phase::AfterAd));
  accept("unpack", unpack_short_vectors(program_));
  fuse(Phase::AfterAd);
  // After fusion, which brings together the routines that a map's adjoint repeats.
  expand_routines(kLargestSmallMatrix);
  // What a scan reads and gives is mostly shifted by a step or two.
  if (scans_ != analysis::Scans::InSequence && accept("gather-stencils", gather_stencils(program_)))
    fuse(Phase::AfterAd);
  // After reverse mode, so that derivatives are looked up too, not scattered into the table.
  if (accept("memoise", memoise(program_))) fuse(Phase::AfterAd);
  // Last, since it makes the program longer.
  if (!accept("scalarise", scalarise_small_arrays(program_))) return;
  accept("simplify", simplify(program_, Phase::AfterAd));
  accept("share-reciprocals", share_reciprocals(program_));
}

// A round takes one layer of a network.
bool Pipeline::gather_products(Pass extract) {
  int rounds = 0;
  for (; rounds < kMostRounds && accept("extract-products", extract(program_)); ++rounds)
    accept("simplify", simplify(program_, Phase::BeforeAd));
  if (rounds == 0) return false;
  evaluate_partially(Phase::BeforeAd);
  fuse(Phase::BeforeAd);
  return true;
}

bool Pipeline::expand_routines(int largest) {
  if (!accept("expand-routines", expand_small_routines(program_, largest))) return false;
  accept("simplify", simplify(program_, Phase::AfterAd));
  fuse(Phase::AfterAd);
  return true;
}

void Pipeline::restructure(Phase phase) {
  accept("simplify", simplify(program_, phase));
  if (accept("count-whiles", count_whiles(program_))) accept("simplify", simplify(program_, phase));
  accept("unroll", unroll_short_loops(program_));
  // Or partial evaluation would store a copy of each slice and transpose of the data.
  accept("inline-producers", inline_producers(program_));
  // Or it would make tables for the rows that do not apply.
  accept("skip-idle-iterations", skip_idle_iterations(program_, Searches::WithoutOwnRows));
  // Running offsets must be tables, and guards gone, before the loops that hold them can be parallelised.
  evaluate_partially(phase);
  parallelise(phase);
  // Again, now that running offsets and the like are data.
  if (accept("skip-idle-iterations", skip_idle_iterations(program_, Searches::All)))
    accept("simplify", simplify(program_, phase));
  // Unrolling and unpacking turn scratch arrays into scalars, and those are often dead between iterations.
  const bool unrolled = accept("unroll", unroll_short_loops(program_));
  if (accept("unpack", unpack_short_vectors(program_)) || unrolled) parallelise(phase);
}

void Pipeline::evaluate_partially(Phase phase) {
  if (evaluate_ && accept("partial-evaluation", partially_evaluate(program_, evaluate_)))
    accept("simplify", simplify(program_, phase));
}

void Pipeline::parallelise(Phase phase) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (!accept("parallelise", parallelise_loops(program_)) && !parallelise_by_data() &&
        !accept("parallelise", parallelise_remaining_loops(program_)) &&
        !accept("promote-elements", promote_elements(program_)))
      break;
    accept("simplify", simplify(program_, phase));
  }
}

bool Pipeline::parallelise_by_data() {
  const std::optional<ir::Program> guess = evaluate_ ? parallelise_scattering_loops(program_) : std::nullopt;
  return guess && accept("parallelise-by-data", partially_evaluate(*guess, evaluate_));
}

// A round fuses one level of each nest.
void Pipeline::fuse(Phase phase) {
  bool changed = true;
  for (int round = 0; changed && round < kMostRounds; ++round) {
    changed = hoist_invariants(program_) && accept("hoist", std::move(program_));
    if (phase == Phase::AfterAd) changed |= accept("stack-sums", stack_sums(program_));
    changed |= accept("fuse", fuse_maps(program_, phase));
    changed |= accept("inline-producers",
                      inline_producers(program_, most_side_by_side_, scans_ == analysis::Scans::OnGpu));
    changed |= accept("unroll", unroll_short_loops(program_));
    if (changed) accept("simplify", simplify(program_, phase));
  }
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
