#include "targets/cpu/passes/chunking.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/affine.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "platform/thread_pool.hpp"
#include "targets/cpu/codegen/lanes.hpp"
#include "targets/cpu/codegen/regions.hpp"
#include "targets/cpu/codegen/sums.hpp"
#include "targets/cpu/costs.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Op;
using ir::Stmt;
using ir::Value;

// In nanoseconds.
constexpr double kCopiedElement = 0.4;
constexpr double kElementOnLanes = 3;  // a short sum has a vector of partial sums for each element

// The share of a Map's time that its copies may take: with two chunks, and with more.
constexpr double kWasteForTwo = 0.04;
constexpr double kWasteForMore = 0.015;

bool is_outside(const Value* value, const Stmt& map) {
  return !value->is_constant() && value->block->depth <= map.parent->depth;
}

bool has_order(const Stmt& map) {
  bool found = false;
  ir::walk(map.body(), [&](const Stmt& stmt) {
    found |= stmt.op == Op::Print || stmt.op == Op::Uniform || stmt.op == Op::SelectStream ||
             stmt.op == Op::Call || stmt.op == Op::Export ||
             (ir::TapeOp::matches(stmt) && is_outside(ir::TapeOp(stmt).tape(), map));
  });
  return found;
}

// The statements that reach a run of an outer buffer's elements, which no others reach.
struct Run {
  Value* buffer;
  ir::Range range;
  std::vector<Stmt*> stmts;

  int64_t count() const { return range.high - range.low + 1; }
};

// Only additions can race: a Map's loads and stores are independent by its definition.
bool is_conflict_free(const Run& run, const Stmt& map) {
  std::vector<const Value*> offsets;
  for (const Stmt* stmt : run.stmts) {
    if (const auto add = ir::as<ir::AddToOp>(stmt)) offsets.push_back(add->offset());
  }
  return !analysis::may_race(map, offsets);
}

// Indexes are guarded, so an offset lies within its buffer even where its range does not.
Run run_of(Stmt& stmt, Value* buffer) {
  ir::Range range{0, buffer->is(Op::Alloc) ? ir::AllocOp(*buffer->def).length()->range.high - 1 : INT32_MAX};
  if (const auto access = ir::as<ir::AccessOp>(stmt)) {
    const ir::Range& offset = access->offset()->range;
    range.low = std::clamp(offset.low, int64_t{0}, std::max(range.high, int64_t{0}));
    range.high = std::max(std::min(range.high, offset.high), range.low);
  }
  return {buffer, range, {&stmt}};
}

// Nothing if some iteration reads or stores where another may add.
std::optional<std::vector<Run>> shared_runs(const Stmt& map) {
  std::vector<Run> accesses;
  ir::walk(map.body(), [&](Stmt& stmt) {
    for (Value* operand : stmt.operands) {
      if (operand->type.kind == ir::Kind::Buffer && is_outside(operand, map))
        accesses.push_back(run_of(stmt, operand));
    }
  });
  std::ranges::sort(accesses, {}, [](const Run& run) { return std::pair(run.buffer->id, run.range.low); });
  std::vector<Run> runs;
  for (const Run& access : accesses) {
    if (runs.empty() || runs.back().buffer != access.buffer || runs.back().range.high < access.range.low) {
      runs.push_back(access);
    } else {
      runs.back().range = ir::join(runs.back().range, access.range);
      runs.back().stmts.push_back(access.stmts.front());
    }
  }
  std::erase_if(runs, [&](const Run& run) { return is_conflict_free(run, map); });
  const auto can_be_copied = [](const Run& run) {
    // The copies are added whole, so all of the run must exist.
    const bool exists = run.buffer->is(Op::Alloc)
                            ? run.range.high < ir::AllocOp(*run.buffer->def).length()->range.low
                            : run.buffer->def == nullptr && run.range.high < INT32_MAX;
    return exists && std::ranges::all_of(run.stmts, [](const Stmt* stmt) { return stmt->op == Op::AddTo; });
  };
  return std::ranges::all_of(runs, can_be_copied) ? std::optional(runs) : std::nullopt;
}

int count_chunks(double time, const std::vector<Run>& sums, const Processor& processor) {
  double waste = 0;
  for (const Run& sum : sums)
    waste +=
        static_cast<double>(sum.count()) * (sum.count() <= kMostLaneSums ? kElementOnLanes : kCopiedElement);
  const auto pays = [&](int chunks) {
    return processor.shortest_chunk == 0 ||
           (time >= chunks * processor.shortest_chunk &&
            chunks * waste <= time * (chunks == 2 ? kWasteForTwo : kWasteForMore));
  };
  int chunks = 1;
  while (chunks < ThreadPool::kMostChunks && pays(2 * chunks)) chunks *= 2;
  return chunks;
}

ir::Values inputs_of(const Stmt& map) {
  std::map<int, Value*> found;
  const auto note = [&](const ir::Values& values) {
    for (Value* value : values) {
      if (is_outside(value, map)) found[value->id] = value;
    }
  };
  ir::walk(map.body(), [&](const Stmt& stmt) {
    note(stmt.operands);
    for (const ir::Block* block : stmt.blocks) note(block->yields);
  });
  ir::Values inputs;
  for (const auto& [id, value] : found) inputs.push_back(value);
  return inputs;
}

class Chunker {
 public:
  Chunker(ir::Program& program, const Processor& processor)
      : program_(program), processor_(processor), lanes_(program.entry(), processor.lanes) {}

  void visit(const ir::Block& block) {
    for (Stmt* stmt : block.stmts) {
      if ((stmt->op == Op::Map && try_chunking(*stmt)) || lanes_.of(*stmt) > 1) continue;
      for (const ir::Block* nested : stmt->blocks) visit(*nested);
    }
  }

  ChunkedMaps maps;

 private:
  bool try_chunking(Stmt& map) {
    const int trip_count = ir::MapOp(map).trip_count()->as_int().value_or(0);
    const double time = nanoseconds(map, [&](const Stmt& stmt) { return lanes_.of(stmt) > 1; });
    if (trip_count < 2 || time < 2 * processor_.shortest_chunk || has_order(map)) return false;
    const std::optional<std::vector<Run>> sums = shared_runs(map);
    if (!sums) return false;
    for (const Run& sum : *sums) {
      if (!sum.buffer->is(Op::Alloc) && sum.range.high >= program_.output_size) return false;
    }
    // Lanes start at a multiple of their number.
    const size_t length =
        round_up(((trip_count - 1) / count_chunks(time, *sums, processor_)) + 1, lanes_.of(map));
    if (length >= trip_count) return false;
    ChunkedMap& made = maps[&map] = {{trip_count, static_cast<int>(length)}};
    for (const Run& sum : *sums) redirect(map, sum, made);
    made.inputs = inputs_of(map);
    std::erase_if(made.inputs, [&](Value* input) { return std::ranges::count(made.copies, input) > 0; });
    return true;
  }

  void redirect(Stmt& map, const Run& sum, ChunkedMap& made) {
    const ir::Scalar scalar = sum.buffer->type.scalar;
    Chunking& chunking = made.chunking;
    chunking.sums.push_back(
        {scalar, static_cast<int>(sum.range.low), static_cast<int>(sum.count()), chunking.bytes + kPadding});
    chunking.bytes += round_up(sum.count() * element_size(scalar), kCacheLine) + (2 * kPadding);
    Value* copy = made.copies.emplace_back(program_.entry().new_value(sum.buffer->type));
    copy->block = map.parent;
    map.operands.push_back(sum.buffer);
    for (Stmt* stmt : sum.stmts) stmt->operands[0] = copy;
  }

  ir::Program& program_;
  const Processor& processor_;
  Lanes lanes_;
};

}  // namespace

ChunkedMaps chunk_long_maps(ir::Program& program, const Processor& processor) {
  Chunker chunker(program, processor);
  chunker.visit(*program.entry().body);
  return std::move(chunker.maps);
}

}  // namespace stanpede::targets::cpu
