// The analysis starts by taking every value to be uniform, and repeats until it has nothing more to take
// back.
#include "targets/cpu/codegen/lanes.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "analysis/affine.hpp"
#include "ir/views.hpp"
#include "targets/cpu/costs.hpp"
#include "targets/cpu/runtime/host.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Op;

constexpr int64_t kLargestStride = 1 << 20;
// A long Map with a short body takes two registers at a time, since one chain of dependent steps leaves most
// of the processor idle.
constexpr int kLongMap = 512;
constexpr int kShortBody = 200;
// So does a shorter one that spends its time in long, short-bodied loops, as a wide regression does.
constexpr int kLongInnerLoop = 64;

bool runs_on_lanes(const ir::Stmt& stmt) {
  switch (stmt.op) {
    case Op::Data:
    case Op::Alloc:
    case Op::Load:
    case Op::Store:
    case Op::AddTo:
    case Op::Check: return true;
    case Op::If:
    case Op::Loop:
    case Op::While:
    case Op::Map:
      return std::all_of(stmt.results.begin(), stmt.results.end(),
                         [](ir::Value* v) { return v->type.is_scalar(); });
    default: return ir::is_scalar_op(stmt.op);
  }
}

int choose_width(const ir::Stmt& map, int width) {
  int size = 0;
  bool possible = true;
  bool is_wide = false;
  bool has_while = false;
  bool has_float32 = false;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    ++size;
    is_wide = is_wide || typical_trip_count(stmt) >= kLongInnerLoop;
    has_while = has_while || stmt.op == Op::While;
    has_float32 = has_float32 || (ir::is_scalar_op(stmt.op) && stmt.result()->is_float32());
    possible = possible && runs_on_lanes(stmt);
  });
  if (has_float32 && width > 1) width = std::min(2 * width, kMostLanes);
  int64_t most_iterations = ir::MapOp(map).trip_count()->range.high;
  if (!possible || width == 1 || most_iterations < 2) return 1;
  if (most_iterations < width) return static_cast<int>(std::bit_ceil(static_cast<unsigned>(most_iterations)));
  // More lanes wait longer for the last to leave a `while`, and crowd the cache with its state.
  if (has_while && size > kShortBody) return width;
  bool doubles = is_wide ? typical_trip_count(map) >= 4 * width
                         : typical_trip_count(map) >= kLongMap && size <= kShortBody;
  return doubles ? std::min(2 * width, kMostLanes) : width;
}

}  // namespace

Lanes::Lanes(const ir::Function& function, int width) : strides_(function.value_count(), 0) {
  find_maps(*function.body, width);
}

int Lanes::of(const ir::Stmt& map) const {
  auto found = widths_.find(&map);
  return found == widths_.end() ? 1 : found->second;
}

bool Lanes::diverges(const ir::Stmt& stmt) const {
  return !is_uniform(ir::ControlOp(stmt).control()) ||
         (stmt.op == Op::While && !is_uniform(ir::WhileOp(stmt).next_condition()));
}

void Lanes::find_maps(const ir::Block& block, int width) {
  for (const ir::Stmt* stmt : block.stmts) {
    int lanes = stmt->op == Op::Map ? choose_width(*stmt, width) : 1;
    if (lanes > 1 && (stmt->mapping == ir::Mapping::Lanes || is_plain_copy(*stmt))) {
      widths_[stmt] = lanes;
      analyse(*stmt);
    } else {
      for (const ir::Block* nested : stmt->blocks) find_maps(*nested, width);
    }
  }
}

// The Maps that fill and copy buffers are made after scheduling, and so are not marked.
bool Lanes::is_plain_copy(const ir::Stmt& map) {
  const std::vector<ir::Stmt*>& stmts = map.body().stmts;
  auto is_access = [](const ir::Stmt* stmt) { return stmt->op == Op::Load || stmt->op == Op::Store; };
  auto is_plain = [&](const ir::Stmt* stmt) {
    return is_access(stmt) || stmt->op == Op::Add || stmt->op == Op::ToF32 || stmt->op == Op::ToF64;
  };
  if (typical_trip_count(map) < analysis::kGuessedTripCount ||
      !std::all_of(stmts.begin(), stmts.end(), is_plain))
    return false;

  analyse(map);
  bool contiguous = std::all_of(stmts.begin(), stmts.end(), [&](const ir::Stmt* stmt) {
    return !is_access(stmt) || stride(ir::AccessOp(*stmt).offset()) == 1;
  });
  set(ir::MapOp(map).index(), 0);
  for (const ir::Stmt* stmt : stmts) {
    for (const ir::Value* result : stmt->results) set(result, 0);
  }
  return contiguous;
}

void Lanes::analyse(const ir::Stmt& map) {
  private_buffers_.clear();
  index_ = ir::MapOp(map).index();
  set(ir::MapOp(map).index(), 1);
  do {
    changed_ = false;
    visit(map.body(), 0);
  } while (changed_);
}

void Lanes::set(const ir::Value* value, std::optional<int> stride) {
  changed_ = changed_ || strides_[value->id] != stride;
  strides_[value->id] = stride;
}

void Lanes::visit(const ir::Block& block, int divergence) {
  for (const ir::Stmt* stmt : block.stmts) {
    if (!stmt->blocks.empty()) {
      visit_region(*stmt, divergence);
    } else if (stmt->op == Op::Alloc) {
      private_buffers_[stmt->result()] = divergence;
    } else if (stmt->op == Op::Store || stmt->op == Op::AddTo) {
      const ir::AccessOp write(*stmt);
      auto found = private_buffers_.find(write.container());
      if (found == private_buffers_.end()) continue;
      if (divergence > found->second || !is_uniform(write.offset()) || !is_uniform(write.value()))
        set(write.container(), {});
    } else if (!stmt->results.empty()) {
      set(stmt->result(), stride_of_result(*stmt));
    }
  }
}

void Lanes::visit_region(const ir::Stmt& stmt, int divergence) {
  bool divergent = diverges(stmt);
  for (const ir::Block* block : stmt.blocks) visit(*block, divergence + (divergent ? 1 : 0));

  // A statement's results match the last of its blocks' yields and, in a loop, of its operands and arguments.
  for (size_t k = 1; k <= stmt.results.size(); ++k) {
    auto matching = [k](const ir::Values& values) { return values[values.size() - k]; };
    bool uniform = !divergent && (!stmt.is_loop() || is_uniform(matching(stmt.operands)));
    for (const ir::Block* block : stmt.blocks) uniform = uniform && is_uniform(matching(block->yields));
    if (uniform) continue;
    set(matching(stmt.results), {});
    if (stmt.is_loop()) set(matching(stmt.body().args), {});
  }
}

std::optional<int> Lanes::stride_of_result(const ir::Stmt& stmt) const {
  const ir::Values& operands = stmt.operands;
  if (std::all_of(operands.begin(), operands.end(), [&](ir::Value* v) { return is_uniform(v); })) return 0;
  if (std::any_of(operands.begin(), operands.end(), [&](ir::Value* v) { return varies(v); })) return {};

  // The lanes start at a multiple of their number, so they lie within one tile.
  bool finds_tile = (stmt.op == Op::Div || stmt.op == Op::Rem) && operands[0] == index_ &&
                    operands[1]->as_int() > 0 && *operands[1]->as_int() % kMostLanes == 0;
  if (finds_tile) return stmt.op == Op::Div ? 0 : 1;

  const analysis::Stride result =
      analysis::stride_of_result(stmt, [&](const ir::Value* value) { return stride(value); });
  return result && std::abs(*result) <= kLargestStride ? std::optional(static_cast<int>(*result))
                                                       : std::nullopt;
}

}  // namespace stanpede::targets::cpu
