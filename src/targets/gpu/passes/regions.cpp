#include "targets/gpu/passes/regions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "analysis/legality.hpp"
#include "ir/runtime.hpp"
#include "targets/gpu/passes/algebra.hpp"
#include "targets/gpu/passes/basic_blocks.hpp"
#include "targets/gpu/passes/buffer_ops.hpp"
#include "targets/gpu/passes/copier.hpp"
#include "targets/gpu/passes/repeated_loops.hpp"

namespace stanpede::targets::gpu {
namespace {

using analysis::Executor;
using analysis::Obstacle;
using analysis::Remark;
using ir::Mapping;
using ir::Op;

constexpr int64_t kMostPrivateSums = 4096;
// One thread of a GPU takes as long for this many statements as the host takes for them and for the round
// trips of each chain, with all that must then cross.
constexpr double kLongestSequence = 3e5;

// Beyond the sums and conversions that a kernel can do with integers.
bool computes_in_float64(const ir::Stmt& stmt) {
  constexpr std::array kEmulated = {Op::Add, Op::Sub, Op::Neg, Op::Select, Op::ToF32, Op::ToF64};
  if (stmt.op == Op::Routine) return stmt.operands[0]->type.scalar == ir::Scalar::F64;
  return ir::is_scalar_op(stmt.op) && std::ranges::count(kEmulated, stmt.op) == 0 &&
         (stmt.result()->type == ir::kReal || stmt.operands[0]->type == ir::kReal);
}

// What only the machine and the lengths of the buffers' families tell. Null if the statement itself is within
// the limits.
const char* exceeded_limit(const ir::Stmt& stmt, const Buffers& buffers, const Machine& machine) {
  if (!machine.has_float64 && computes_in_float64(stmt)) return "it needs float64, which this device lacks";
  if (stmt.op == Op::Alloc && !buffers.is_bounded(stmt.result()))
    return "it makes an array whose size has no useful bound";
  if (stmt.op == Op::AddTo && stmt.reduction == ir::Reduction::Privatised &&
      buffers.capacity(ir::AddToOp(stmt).acc()) > kMostPrivateSums)
    return "each thread would need too many sums of its own";
  return nullptr;
}

bool suits_one_block(ir::Stmt& stmt, const Buffers& buffers, const Machine& machine) {
  if (stmt.op == Op::Routine)
    return machine.has_algebra && has_algebra_form(stmt, buffers) &&
           exceeded_limit(stmt, buffers, machine) == nullptr;
  bool suits = analysis::can_run(stmt, Executor::Gpu) && fits_a_kernel(stmt);
  ir::walk(stmt, [&](const ir::Stmt& inner) {
    suits = suits && exceeded_limit(inner, buffers, machine) == nullptr;
  });
  return suits;
}

bool suits_gpu(ir::Stmt& stmt, const Buffers& buffers, const Machine& machine) {
  const auto suits = [&](ir::Stmt& part) { return suits_one_block(part, buffers, machine); };
  return suits(stmt) || suits_in_blocks(stmt, suits);
}

// `held` is the routine, or a statement that holds it.
std::string why_routine_stays(const ir::Stmt& routine, const ir::Stmt& held, const Machine& machine) {
  const char* why = !has_algebra_form(*routine.routine) ? "has no GPU form"
                    : &held != &routine || routine.parent->owner != nullptr
                        ? "is in a loop or branch, and a kernel cannot call it"
                    : !machine.has_algebra ? "needs an algebra library, which this device lacks"
                                           : "has a matrix whose size or place is only known as it runs";
  return fmt::format("the routine {} {}", routine.routine->name, why);
}

// Gives the causes for which a statement does not suit the GPU. The length of a sequence is blamed on the
// innermost statement that is too long.
void remark_on_unsuited(ir::Stmt& stmt, const Buffers& buffers, const Machine& machine,
                        analysis::Remarks& remarks) {
  const size_t before = remarks.size();
  const auto say = [&](const ir::Stmt& blamed, std::string cause) {
    remarks.push_back(analysis::remark_on(blamed, Remark::Kind::Host, std::move(cause)));
  };
  bool holds_unfit = false;
  ir::walk(stmt, [&](ir::Stmt& inner) {
    holds_unfit |= inner.parent->owner == &stmt && !fits_a_kernel(inner);
    if (const std::optional<Obstacle> obstacle = analysis::obstacle_at(inner, Executor::Gpu)) {
      if (inner.op == Op::NewTape) return;  // its uses have the line of the loop
      say(*obstacle->stmt,
          inner.op == Op::Routine ? why_routine_stays(inner, stmt, machine) : describe(*obstacle));
    } else if (const char* limit = exceeded_limit(inner, buffers, machine)) {
      say(inner, limit);
    }
  });
  if (remarks.size() > before || holds_unfit || stmt.blocks.empty()) return;
  say(stmt, sequence_length(stmt) > kLongestSequence
                ? "the sequence of steps may be too long for one GPU thread"
                : "it holds a loop that takes the whole GPU, which only the host can start");
}

ir::Value* boxed(ir::Builder& b, ir::Value* scalar) {
  ir::Value* box = allocate(b, scalar->type.scalar, 1);
  store(b, box, b.integer(0), scalar);
  return box;
}

// What crosses the edge of a run of statements.
struct Boundary {
  ValueSet free;      // what the run uses from outside
  ValueSet made;      // what it defines
  ir::Values inputs;  // the free values that are not data
  ir::Values
      outputs;  // the buffers that it writes and the scalars that it defines, if the host has a use for them
  Stmts storage;  // its Alloc and Data statements that the host needs too
};

Region outline(const Stmts& run, const Boundary& boundary, const Buffers& buffers, size_t number) {
  ir::Program program;
  Copier copier(program.add("region" + std::to_string(number)));
  ir::Builder& b = copier.builder();
  const auto parameter = [&](ir::Scalar scalar, int64_t length) {
    return b.parameter(ir::buffer_of(scalar), {b.integer(static_cast<int>(length))});
  };
  for (ir::Value* value : boundary.free) {
    if (value->is(Op::Data)) {
      copier.copy(*value->def);
    } else if (is_buffer(value)) {
      copier.bind(value, parameter(value->type.scalar, buffers.capacity(value)));
    } else {
      copier.bind(value, b.emit(Op::Load, {}, {value->type})->result());
    }
  }
  copier.copy(run);

  // Buffers are laid out in the order of their making. The scalars' come last, so that they lie together.
  ir::Values inputs = copier.get(boundary.inputs);
  for (ir::Value*& input : inputs) {
    if (is_buffer(input)) continue;
    ir::Stmt& unboxing = *input->def;
    input = parameter(input->type.scalar, 1);
    unboxing.operands = {input, b.integer(0)};
  }
  ir::Values outputs = copier.get(boundary.outputs);
  for (ir::Value*& output : outputs) {
    if (!is_buffer(output)) output = boxed(b, output);
  }
  b.finish(outputs);
  return {std::move(program), Buffers(buffers, copier.copies()), std::move(inputs), std::move(outputs)};
}

// Copies to the host's function what stays there, and outlines the rest.
class Extractor {
 public:
  Extractor(ir::Function& host, const Buffers& buffers, const Machine& machine, const ir::Routine& launch)
      : host_(host), buffers_(buffers), machine_(machine), launch_(launch) {}

  analysis::Remarks remarks;

  std::vector<Region> extract(const ir::Block& body) {
    for (ir::Value* arg : body.args) host_.bind(arg, host_.builder().parameter(arg->type));
    cut(body, Repetition::Once);
    host_.builder().finish(host_.get(body.yields));
    return std::move(regions_);
  }

 private:
  void cut(const ir::Block& block, Repetition repetition) {
    const Stmts& all = block.stmts;
    for (auto start = all.begin(); start != all.end();) {
      const auto end = std::find_if_not(start, all.end(), [&](ir::Stmt* stmt) { return can_leave(*stmt); });
      const Stmts run(start, end);
      if (std::ranges::any_of(run,
                              [&](ir::Stmt* stmt) { return is_worth_a_round_trip(*stmt, repetition); })) {
        offload(run, uses_of({end, all.end()}, block.yields));
      } else {
        host_.copy(run);
        for (const ir::Stmt* stmt : run) remark_beside_host(*stmt, "it is too little work for a round trip");
      }
      if (end == all.end()) break;
      if (suits_gpu(**end, buffers_, machine_)) {
        remark_beside_host(**end, "one of its arrays cannot cross between the host and the GPU");
      } else {
        remark_on_unsuited(**end, buffers_, machine_, remarks);
      }
      keep_on_host(**end, repetition);
      start = end + 1;
    }
  }

  // What holds an inner statement has had a remark of its own.
  void remark_beside_host(const ir::Stmt& stmt, const char* cause) {
    if (stmt.parent->owner == nullptr && (!stmt.blocks.empty() || stmt.op == Op::Routine))
      remarks.push_back(analysis::remark_on(stmt, Remark::Kind::BesideHost, cause));
  }

  void keep_on_host(const ir::Stmt& stmt, Repetition repetition) {
    if (is_parallel(stmt)) return host_.copy(stmt);
    host_.copy(stmt, [&](const ir::Block& nested) {
      cut(nested, stmt.is_loop() ? Repetition::InLoop : repetition);
    });
  }

  // A buffer with aliases can be sent over, but a copy that came back would miss them.
  bool can_leave(ir::Stmt& stmt) const {
    if (!suits_gpu(stmt, buffers_, machine_)) return false;
    if (!stmt.blocks.empty() && std::ranges::any_of(stmt.results, is_buffer)) return false;
    const Usage usage = buffers_.usage_of(stmt);
    const ValueSet writes = buffers_.writes(usage);
    return std::ranges::all_of(usage.uses, [&](ir::Value* value) {
      if (!is_buffer(value)) return value->type.is_scalar();
      if (!buffers_.has_aliases(value)) return buffers_.is_bounded(value);
      return buffers_.is_regular(value) && !writes.contains(buffers_.family(value));
    });
  }

  bool is_worth_a_round_trip(ir::Stmt& stmt, Repetition repetition) const {
    if (stmt.op == Op::Routine) return buffers_.capacity(stmt.operands[0]) >= kSmallestMatrix;
    return has_work_for_a_round_trip(stmt, repetition);
  }

  ValueSet uses_of(const Stmts& stmts, const ir::Values& yields) const {
    ValueSet uses(yields.begin(), yields.end());
    for (ir::Stmt* stmt : stmts) uses.merge(buffers_.usage_of(*stmt).uses);
    return uses;
  }

  Boundary boundary_of(const Stmts& run, const ValueSet& needed_later) const {
    Boundary boundary;
    ValueSet writes;
    for (ir::Stmt* stmt : run) {
      boundary.made.insert(stmt->results.begin(), stmt->results.end());
      writes.merge(buffers_.writes(buffers_.usage_of(*stmt)));
    }
    for (ir::Value* value : uses_of(run, {})) {
      if (boundary.made.contains(value)) continue;
      boundary.free.insert(value);
      if (!value->is(Op::Data)) boundary.inputs.push_back(value);
      if (!value->is(Op::Data) && writes.contains(value)) boundary.outputs.push_back(value);
    }
    for (ir::Value* value : boundary.made) {
      if (!needed_later.contains(value)) continue;
      if (is_buffer(value)) boundary.storage.push_back(value->def);
      if (!is_buffer(value) || writes.contains(value)) boundary.outputs.push_back(value);
    }
    return boundary;
  }

  void offload(const Stmts& run, const ValueSet& needed_later) {
    const Boundary boundary = boundary_of(run, needed_later);
    for (const ir::Stmt* stmt : boundary.storage) {
      ir::Value* buffer = stmt->result();
      const auto alloc = ir::as<ir::AllocOp>(stmt);
      if (alloc && boundary.made.contains(alloc->length())) {
        host_.bind(buffer, allocate(host_.builder(), buffer->type.scalar, buffers_.capacity(buffer)));
      } else {
        host_.copy(*stmt);
      }
    }
    call_launch(boundary);
    regions_.push_back(outline(run, boundary, buffers_, regions_.size()));
  }

  void call_launch(const Boundary& boundary) {
    ir::Builder& b = host_.builder();
    ir::Values operands = {boxed(b, b.integer(static_cast<int>(regions_.size())))};
    // The whole of a buffer's capacity crosses, so the host must allocate that much.
    const auto pass = [&](ir::Value* buffer, int64_t capacity) {
      ir::Value* length = b.integer(static_cast<int>(capacity));
      if (buffer->is(Op::Alloc)) buffer->def->operands = {length};
      operands.insert(operands.end(),
                      {buffer, length, b.integer(static_cast<int>(ir::element_bytes(buffer->type.scalar)))});
    };
    for (ir::Value* input : boundary.inputs) {
      is_buffer(input) ? pass(host_.get(input), buffers_.capacity(input))
                       : pass(boxed(b, host_.get(input)), 1);
    }
    ValueMap<ir::Value*> boxes;
    for (ir::Value* output : boundary.outputs) {
      if (!is_buffer(output)) boxes[output] = allocate(b, output->type.scalar, 1);
      is_buffer(output) ? pass(host_.get(output), buffers_.capacity(output)) : pass(boxes[output], 1);
    }
    b.emit(Op::Routine, operands, {},
           {.routine = &launch_, .outputs = static_cast<int>(boundary.outputs.size())});
    for (const auto& [scalar, box] : boxes) host_.bind(scalar, load(b, box, b.integer(0)));
  }

  Copier host_;
  const Buffers& buffers_;
  const Machine& machine_;
  const ir::Routine& launch_;
  std::vector<Region> regions_;
};

}  // namespace

// A kernel cannot start another, so the host runs what stands around a Grid map.
bool fits_a_kernel(ir::Stmt& stmt) {
  if (is_repeated(stmt))
    return std::ranges::all_of(stmt.body().stmts, [](ir::Stmt* inner) { return fits_a_kernel(*inner); });
  bool fits = sequence_length(stmt) <= kLongestSequence;
  ir::walk(stmt, [&](const ir::Stmt& inner) { fits &= &inner == &stmt || inner.mapping != Mapping::Grid; });
  return fits;
}

bool has_work_for_a_round_trip(ir::Stmt& stmt, Repetition repetition) {
  bool is_worth = stmt.mapping == Mapping::Grid || spans_kernels(stmt);
  if (repetition == Repetition::InLoop) return is_worth;
  ir::walk(stmt, [&](const ir::Stmt& inner) {
    is_worth |= is_parallel(inner) && bound_of(ir::MapOp(inner).trip_count()) >= kWarp;
  });
  return is_worth;
}

Partition extract_regions(ir::Program program, const Machine& machine, const ir::Routine& launch) {
  Buffers buffers(program);
  const ir::Block& body = *program.entry().body;
  Partition partition;
  if (std::ranges::all_of(body.stmts, [&](ir::Stmt* stmt) { return suits_gpu(*stmt, buffers, machine); })) {
    partition.regions.push_back({std::move(program), std::move(buffers), {body.args[0]}, {body.args[1]}});
    return partition;
  }
  auto host = std::make_unique<ir::Function>(program.entry().name);
  Extractor extractor(*host, buffers, machine, launch);
  partition.regions = extractor.extract(body);
  partition.remarks = std::move(extractor.remarks);
  program.functions.front() = std::move(host);
  for (const auto& function : program.functions) {
    ir::walk(*function->body, [](ir::Stmt& stmt) { stmt.mapping = Mapping::Serial; });
  }
  partition.host = std::move(program);
  return partition;
}

}  // namespace stanpede::targets::gpu
