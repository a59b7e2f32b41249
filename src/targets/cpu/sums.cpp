#include "targets/cpu/sums.hpp"

#include <algorithm>

#include "ir/trips.hpp"
#include "targets/cpu/arithmetic.hpp"

namespace stanpede::targets::cpu {
namespace {

// Adding to each of this many bins under a mask beats adding lane by lane.
constexpr int kFewBins = 12;
constexpr int kMostBins = 2048;

bool stores_to(const ir::Stmt& map, const ir::Value* buffer) {
  bool found = false;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    found = found || (stmt.op == ir::Op::Store && stmt.operands[0] == buffer);
  });
  return found;
}

}  // namespace

void Sums::open() {
  plan(scope_.map->body(), static_cast<double>(likely_trips(*scope_.map)) / scope_.width);
  for (Bins& bins : bins_) {
    ir::Scalar scalar = bins.buffer->type.scalar;
    bins.memory = storage_.take_vectors(scalar, bins.count);
    Reg zeros = writer_.splat(zero(element_of(scalar)), scope_.width);
    writer_.count(bins.count, bins.count <= kFewBins, [&](const Reg& k) {
      writer_.store(zeros, accesses_.element(bins.memory, zeros.element, k), bins.memory.alias);
    });
  }
}

void Sums::plan(const ir::Block& block, double repeats) {
  for (const ir::Stmt* stmt : block.stmts) {
    for (const ir::Block* nested : stmt->blocks) plan(*nested, repeats * likely_trips(*stmt));
    std::optional<Bins> bins = stmt->op == ir::Op::AddTo ? bins_for(*stmt, repeats) : std::nullopt;
    if (!bins) continue;
    auto same = std::find_if(bins_.begin(), bins_.end(), [&](const Bins& other) {
      return other.buffer == bins->buffer && other.start == bins->start && other.low == bins->low &&
             other.count == bins->count;
    });
    bins_of_[stmt] = same - bins_.begin();
    if (same == bins_.end()) bins_.push_back(*bins);
  }
}

std::optional<Sums::Bins> Sums::bins_for(const ir::Stmt& add_to, double repeats) const {
  auto is_outside = [&](const ir::Value* value) {
    return value->is_constant() || value->block->depth < scope_.map->body().depth;
  };
  const ir::Value* buffer = add_to.operands[0];
  const ir::Value* offset = add_to.operands[1];
  if (!is_outside(buffer) || scope_.lanes.step(offset).value_or(0) != 0) return {};
  if (is_outside(offset)) return Bins{buffer, offset};

  int64_t count = offset->range.high - offset->range.low + 1;
  bool varies = scope_.lanes.varies(offset);
  double savings = varies ? repeats * scope_.width / 2 : repeats;
  if (count < 1 || count > kMostBins || savings < 2.0 * static_cast<double>(count)) return {};
  // Lane by lane, an addition is slow only if it must wait for the one before.
  if (varies && count > kFewBins && frequency_of_step(offset, 0, scope_.lanes) < 0.5) return {};
  // An iteration may start an acc in its own part of the Map's result, and read it back.
  if (varies && stores_to(*scope_.map, buffer)) return {};
  return Bins{buffer, nullptr, static_cast<int>(offset->range.low), static_cast<int>(count)};
}

void Sums::add_to(const ir::Stmt& stmt) {
  Reg value = scope_.all(stmt.operands[2]);
  auto found = bins_of_.find(&stmt);
  accesses_.guessing_step(accesses_.target_of(stmt), [&](const Target& target) {
    if (found == bins_of_.end() || target.step == 1) {
      accesses_.add(target, value);
    } else {
      add(bins_[found->second], target, value);
    }
    return Regs{};
  });
}

void Sums::add(const Bins& bins, const Target& target, const Reg& value) {
  Reg bin = bins.start != nullptr ? int32(0) : writer_.binary("sub", target.at, int32(bins.low));
  auto add_where = [&](const Reg& mask, const Reg& at) {
    Reg address = accesses_.element(bins.memory, value.element, at);
    Reg old = writer_.load(value.element, scope_.width, address, bins.memory.alias);
    writer_.store(writer_.select(mask, write_sum(writer_, old, value), old), address, bins.memory.alias);
  };
  if (target.step == 0) return add_where(scope_.mask, bin);
  if (bins.count > kFewBins) {
    Reg own = writer_.binary("add", writer_.binary("mul", bin, int32(scope_.width)), ramp(scope_.width));
    return accesses_.add_lane_by_lane({bins.memory.base, bins.memory.alias}, own, value);
  }
  Reg all = writer_.splat(bin, scope_.width);
  for (int k = 0; k < bins.count; ++k)
    add_where(writer_.both(scope_.mask, writer_.compare("eq", all, int32(k))), int32(k));
}

void Sums::close() {
  for (const Bins& bins : bins_) {
    Element type = element_of(bins.buffer->type.scalar);
    const Buffer& buffer = storage_.of(bins.buffer);
    Reg start = bins.start != nullptr ? scope_.first(bins.start) : int32(bins.low);
    ir::Range range =
        bins.start != nullptr ? bins.start->range : ir::Range{bins.low, bins.low + (bins.count - 1)};
    bool exist = range.low >= 0 && buffer.length != nullptr && range.high < buffer.length->range.low;
    writer_.count(bins.count, bins.count <= kFewBins, [&](const Reg& k) {
      Reg lanes =
          writer_.load(type, scope_.width, accesses_.element(bins.memory, type, k), bins.memory.alias);
      Reg total = writer_.sum(lanes);
      auto add = [&] { accesses_.add_scalar(buffer, writer_.binary("add", start, k), total); };
      if (exist) return add();
      // An element that nothing was added to may lie out of range.
      writer_.when(writer_.compare(type == Element::F64 ? "une" : "ne", total, zero(type)), add);
    });
    storage_.give_back(bins.memory);
  }
  bins_.clear();
  bins_of_.clear();
}

}  // namespace stanpede::targets::cpu
