#include "targets/gpu/passes/regions.hpp"

#include <algorithm>
#include <utility>

#include "targets/gpu/passes/algebra.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Mapping;
using ir::Op;

constexpr int64_t kShortestParallel = 32;
constexpr int64_t kLongestGroupCopy = 1024;
constexpr int64_t kMostPrivateSums = 4096;
constexpr int64_t kSmallestMatrix = 256 * 256;
// One thread of a GPU takes as long for this many statements as the host takes for them and a round trip.
constexpr double kLongestSequence = 1e5;

void parallelise_copies(ir::Block& block, const Buffers& buffers, bool may_use_grid) {
  for (ir::Stmt* stmt : block.stmts) {
    const bool is_idle = stmt->op == Op::Map && stmt->mapping == Mapping::Serial;
    if (is_idle && bound_of(stmt->operands[0]) >= kShortestParallel) {
      const Usage usage = buffers.usage_of(*stmt);
      if (usage.adds.empty() && !usage.has_parallel_map) {
        stmt->mapping = may_use_grid ? mapping_for_copy(bound_of(stmt->operands[0])) : Mapping::Group;
        continue;
      }
    }
    for (ir::Block* nested : stmt->blocks) {
      // Where one thread does the rest, it had better do the copies too.
      const bool has_group = std::ranges::any_of(
          nested->stmts, [&](ir::Stmt* inner) { return buffers.usage_of(*inner).has_parallel_map; });
      if (stmt->op == Op::If || (has_group && stmt->mapping != Mapping::Group))
        parallelise_copies(*nested, buffers, false);
    }
  }
}

bool has_gpu_form(const ir::Stmt& stmt, const Buffers& buffers) {
  switch (stmt.op) {
    case Op::Call:
    case Op::Routine:
    case Op::Export:
    case Op::Uniform:
    case Op::SelectStream:
    case Op::NewTape:
    case Op::Push:
    case Op::Pop: return false;
    case Op::Print: return stmt.site->kind == ir::Site::Kind::Message;
    case Op::Alloc: return buffers.is_bounded(stmt.result());
    case Op::AddTo:
      return stmt.reduction != ir::Reduction::Privatised ||
             buffers.capacity(stmt.operands[0]) <= kMostPrivateSums;
    default: return true;
  }
}

// A kernel cannot start another, so the host runs what stands around a Grid map.
bool suits_gpu(ir::Stmt& stmt, const Buffers& buffers, const Machine& machine) {
  if (stmt.op == Op::Routine) return machine.has_algebra && has_algebra_form(stmt, buffers);
  bool suits = sequence_length(stmt) <= kLongestSequence;
  ir::walk(stmt, [&](const ir::Stmt& inner) {
    suits = suits && has_gpu_form(inner, buffers) && (&inner == &stmt || inner.mapping != Mapping::Grid);
  });
  return suits;
}

bool is_buffer(const ir::Value* value) { return value->type.kind == ir::Kind::Buffer; }

class Extractor {
 public:
  Extractor(ir::Function& function, const Buffers& buffers, const Machine& machine, const ir::Routine& launch)
      : editor_(function), buffers_(buffers), machine_(machine), launch_(launch) {}

  std::vector<Region> regions;

  void cut(ir::Block& block, bool is_repeated) {
    const Stmts all = std::exchange(block.stmts, {});
    for (auto start = all.begin(); start != all.end();) {
      const auto end = std::find_if_not(start, all.end(), [&](ir::Stmt* stmt) { return can_leave(*stmt); });
      if (std::any_of(start, end,
                      [&](ir::Stmt* stmt) { return is_worth_a_round_trip(*stmt, is_repeated); })) {
        offload({start, end}, uses_of({end, all.end()}, block.yields), block);
      } else {
        block.stmts.insert(block.stmts.end(), start, end);
      }
      if (end == all.end()) break;
      ir::Stmt& stays = **end;
      if (!is_parallel(stays)) {
        for (ir::Block* nested : stays.blocks) cut(*nested, is_repeated || stays.is_loop());
      }
      block.stmts.push_back(&stays);
      start = end + 1;
    }
  }

 private:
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

  bool is_worth_a_round_trip(ir::Stmt& stmt, bool is_repeated) const {
    if (stmt.op == Op::Routine) return buffers_.capacity(stmt.operands[0]) >= kSmallestMatrix;
    bool is_worth = stmt.mapping == Mapping::Grid;
    ir::walk(stmt, [&](const ir::Stmt& inner) {
      is_worth |= !is_repeated && is_parallel(inner) && bound_of(inner.operands[0]) >= kShortestParallel;
    });
    return is_worth;
  }

  ValueSet uses_of(const Stmts& stmts, const ir::Values& yields) const {
    ValueSet uses(yields.begin(), yields.end());
    for (ir::Stmt* stmt : stmts) uses.merge(buffers_.usage_of(*stmt).uses);
    return uses;
  }

  void offload(const Stmts& run, const ValueSet& needed_later, ir::Block& block) {
    Region region;
    ValueSet made;
    ValueSet writes;
    for (ir::Stmt* stmt : run) {
      made.insert(stmt->results.begin(), stmt->results.end());
      writes.merge(buffers_.writes(buffers_.usage_of(*stmt)));
    }
    for (ir::Value* value : uses_of(run, {})) {
      if (made.contains(value) || value->is(Op::Data)) continue;
      region.inputs.push_back(is_buffer(value) ? value : box_input(value, region, block));
      if (writes.contains(value)) region.outputs.push_back(value);
    }
    region.stmts.insert(region.stmts.end(), run.begin(), run.end());

    Stmts unboxing;
    for (ir::Value* value : made) {
      if (!needed_later.contains(value)) continue;
      if (is_buffer(value)) append(block, value->def);
      if (!is_buffer(value)) region.outputs.push_back(box_output(value, region, block, unboxing));
      if (writes.contains(value)) region.outputs.push_back(value);
    }
    call(region, block);
    for (ir::Stmt* load : unboxing) append(block, load);
    regions.push_back(std::move(region));
  }

  // Scalars travel in buffers of one element.
  ir::Value* box(ir::Scalar scalar, ir::Block& block) {
    ir::Value* buffer = editor_.buffer(scalar, 1);
    append(block, buffer->def);
    return buffer;
  }

  ir::Value* boxed(ir::Value* scalar, ir::Block& block) {
    ir::Value* buffer = box(scalar->type.scalar, block);
    append(block, editor_.stmt(Op::Store, {buffer, editor_.integer(0), scalar}));
    return buffer;
  }

  ir::Value* box_input(ir::Value* scalar, Region& region, ir::Block& block) {
    ir::Value* buffer = boxed(scalar, block);
    region.stmts.push_back(editor_.stmt(Op::Load, {buffer, editor_.integer(0)}, {scalar}));
    return buffer;
  }

  ir::Value* box_output(ir::Value* scalar, Region& region, ir::Block& block, Stmts& unboxing) {
    ir::Value* buffer = box(scalar->type.scalar, block);
    region.stmts.push_back(editor_.stmt(Op::Store, {buffer, editor_.integer(0), scalar}));
    unboxing.push_back(editor_.stmt(Op::Load, {buffer, editor_.integer(0)}, {scalar}));
    return buffer;
  }

  void call(const Region& region, ir::Block& block) {
    ir::Stmt* call = editor_.stmt(Op::Routine, {boxed(editor_.integer(regions.size()), block)});
    for (const ir::Values* buffers : {&region.inputs, &region.outputs}) {
      for (ir::Value* buffer : *buffers) {
        ir::Value* length = editor_.integer(buffers_.capacity(buffer));
        if (buffer->is(Op::Alloc)) buffer->def->operands[0] = length;
        const bool is_real = buffer->type.scalar == ir::Scalar::F64;
        call->operands.insert(call->operands.end(), {buffer, length, editor_.integer(is_real ? 8 : 4)});
      }
    }
    call->routine = &launch_;
    call->outputs = region.outputs.size();
    append(block, call);
  }

  void append(ir::Block& block, ir::Stmt* stmt) {
    stmt->parent = &block;
    block.stmts.push_back(stmt);
    for (ir::Value* result : stmt->results) {
      result->def = stmt;
      result->block = &block;
      result->position = 0;
    }
  }

  Editor editor_;
  const Buffers& buffers_;
  const Machine& machine_;
  const ir::Routine& launch_;
};

}  // namespace

void parallelise_copies(ir::Block& body, const Buffers& buffers) { parallelise_copies(body, buffers, true); }

Mapping mapping_for_copy(int64_t count) { return count > kLongestGroupCopy ? Mapping::Grid : Mapping::Group; }

bool runs_wholly_on_gpu(const ir::Block& body, const Buffers& buffers, const Machine& machine) {
  return std::ranges::all_of(body.stmts, [&](ir::Stmt* stmt) { return suits_gpu(*stmt, buffers, machine); });
}

std::vector<Region> extract_regions(ir::Program& program, const Buffers& buffers, const Machine& machine,
                                    const ir::Routine& launch) {
  Extractor extractor(program.entry(), buffers, machine, launch);
  extractor.cut(*program.entry().body, false);
  for (const auto& function : program.functions) {
    ir::walk(*function->body, [](ir::Stmt& stmt) { stmt.mapping = Mapping::Serial; });
  }
  return std::move(extractor.regions);
}

}  // namespace stanpede::targets::gpu
