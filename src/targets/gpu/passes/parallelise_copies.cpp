#include "targets/gpu/passes/parallelise_copies.hpp"

#include <algorithm>

#include "targets/gpu/driver.hpp"
#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {
namespace {

using ir::Mapping;
using ir::Op;

constexpr int64_t kLongestGroupCopy = 1024;

void parallelise(const ir::Block& block, const Buffers& buffers) {
  const bool may_use_grid = block.owner == nullptr;
  for (ir::Stmt* stmt : block.stmts) {
    const auto map = ir::as<ir::MapOp>(stmt);
    if (map && stmt->mapping == Mapping::Serial && bound_of(map->trip_count()) >= kWarp) {
      const Usage usage = buffers.usage_of(*stmt);
      if (usage.adds.empty() && !usage.has_parallel_map) {
        stmt->mapping = may_use_grid ? mapping_for_copy(bound_of(map->trip_count())) : Mapping::Group;
        continue;
      }
    }
    for (const ir::Block* nested : stmt->blocks) {
      // Where one thread does the rest, it had better do the copies too.
      const bool has_group = std::ranges::any_of(
          nested->stmts, [&](ir::Stmt* inner) { return buffers.usage_of(*inner).has_parallel_map; });
      if (stmt->op == Op::If || (has_group && stmt->mapping != Mapping::Group)) parallelise(*nested, buffers);
    }
  }
}

}  // namespace

void parallelise_copies(ir::Program& program) { parallelise(*program.entry().body, Buffers(program)); }

Mapping mapping_for_copy(int64_t count) { return count > kLongestGroupCopy ? Mapping::Grid : Mapping::Group; }

}  // namespace stanpede::targets::gpu
