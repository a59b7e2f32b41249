#include "targets/cpu/codegen/sums.hpp"

#include <algorithm>

#include "analysis/trip_counts.hpp"
#include "targets/cpu/codegen/arithmetic.hpp"

namespace stanpede::targets::cpu {
namespace {

// Adding to each of this many bins under a mask beats adding lane by lane.
constexpr int kFewBins = 12;
constexpr int kTurns = 4;
constexpr int kFewestTermsInTurn = 32;
constexpr size_t kLongestTerm = 12;

bool stores_to(const ir::Stmt& map, const ir::Value* buffer) {
  bool found = false;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    found = found || (stmt.op == ir::Op::Store && stmt.operands[0] == buffer);
  });
  return found;
}

}  // namespace

void Sums::open(int rows) {
  plan(scope_.map->body(), static_cast<double>(rows) / scope_.width);
  for (Bins& bins : bins_) {
    ir::Scalar scalar = bins.buffer->type.scalar;
    // The Map's two registers share a bin, which halves the loads and stores.
    int lanes = std::min(scope_.width, register_lanes_);
    bins.memory = storage_.take_vectors(scalar, lanes, bins.count);
    Reg zeros = writer_.splat(zero(element_of(scalar)), lanes);
    writer_.count(bins.count, bins.count <= kFewBins, [&](const Reg& k) {
      writer_.store(zeros, accesses_.element(bins.memory, zeros.element, k), bins.memory.alias);
    });
  }
}

void Sums::plan(const ir::Block& block, double repeats) {
  for (const ir::Stmt* stmt : block.stmts) {
    for (const ir::Block* nested : stmt->blocks) plan(*nested, repeats * analysis::likely_trips(*stmt));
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
  if (auto turns = turns_of_.find(&stmt); turns != turns_of_.end()) return add_in_turn(turns->second, value);
  add(stmt, value);
}

void Sums::add(const ir::Stmt& stmt, const Reg& value) {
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
  int lanes = bins.memory.copies;
  auto add_where = [&](const Reg& mask, const Reg& at) {
    Reg address = accesses_.element(bins.memory, value.element, at);
    Reg sum = writer_.load(value.element, lanes, address, bins.memory.alias);
    for (int first = 0; first < scope_.width; first += lanes) {
      Reg more = write_sum(writer_, sum, writer_.some_lanes(value, first, lanes));
      sum = writer_.select(writer_.some_lanes(mask, first, lanes), more, sum);
    }
    writer_.store(sum, address, bins.memory.alias);
  };
  if (target.step == 0) return add_where(scope_.mask, bin);
  if (bins.count > kFewBins) {
    Reg lane = writer_.binary("urem", ramp(scope_.width), int32(lanes));
    Reg own = writer_.binary("add", writer_.binary("mul", bin, int32(lanes)), lane);
    return accesses_.add_lane_by_lane({bins.memory.base, bins.memory.alias}, own, value);
  }
  Reg all = writer_.splat(bin, scope_.width);
  for (int k = 0; k < bins.count; ++k)
    add_where(writer_.both(scope_.mask, writer_.compare("eq", all, int32(k))), int32(k));
}

const ir::Stmt* Sums::only_sum_of(const ir::Stmt& map) const {
  const std::vector<ir::Stmt*>& stmts = map.body().stmts;
  bool is_long = map.op == ir::Op::Map && map.operands[0]->range.low >= kFewestTermsInTurn &&
                 !scope_.lanes.diverges(map);
  if (!is_long || stmts.empty() || stmts.size() > kLongestTerm || stmts.back()->op != ir::Op::AddTo)
    return nullptr;
  const ir::Values& operands = stmts.back()->operands;
  bool is_fixed = operands[0]->block != &map.body() && operands[1]->block != &map.body();
  return is_fixed && !scope_.lanes.is_uniform(operands[2]) ? stmts.back() : nullptr;
}

void Sums::taking_turns(const ir::Stmt& map, const std::function<void()>& write) {
  const ir::Stmt* sum = only_sum_of(map);
  if (sum == nullptr) return write();
  Reg total = writer_.splat(zero(element_of(sum->operands[2]->type.scalar)), scope_.width);
  Reg turns = turns_of_[sum] = writer_.stack_slot(total.element, total.lanes, kTurns);
  for (int k = 0; k < kTurns; ++k) writer_.store(total, turn(turns, total, k));
  write();
  turns_of_.erase(sum);
  for (int k = 0; k < kTurns; ++k)
    total = write_sum(writer_, total, writer_.load(total.element, total.lanes, turn(turns, total, k)));
  add(*sum, total);
}

Reg Sums::turn(const Reg& turns, const Reg& like, int k) {
  return writer_.address(turns, like.element, int32(k), like.lanes);
}

// The first partial sum takes the value, and goes to the back of the queue. LLVM keeps them all in registers.
void Sums::add_in_turn(const Reg& turns, const Reg& value) {
  auto load = [&](int k) { return writer_.load(value.element, value.lanes, turn(turns, value, k)); };
  Reg sum = write_sum(writer_, load(0), value);
  for (int k = 1; k < kTurns; ++k) writer_.store(load(k), turn(turns, value, k - 1));
  writer_.store(sum, turn(turns, value, kTurns - 1));
}

void Sums::close() {
  for (const Bins& bins : bins_) {
    Element type = element_of(bins.buffer->type.scalar);
    const Buffer& buffer = storage_.of(bins.buffer);
    Reg start = bins.start != nullptr ? scope_.first(bins.start) : int32(bins.low);
    ir::Range range =
        bins.start != nullptr ? bins.start->range : ir::Range{bins.low, bins.low + (bins.count - 1)};
    bool exist =
        !buffer.shared && range.low >= 0 && buffer.length != nullptr && range.high < buffer.length->range.low;
    writer_.count(bins.count, bins.count <= kFewBins, [&](const Reg& k) {
      Reg lanes =
          writer_.load(type, bins.memory.copies, accesses_.element(bins.memory, type, k), bins.memory.alias);
      Reg total = writer_.sum(lanes);
      auto add = [&] { accesses_.add_scalar(buffer, writer_.binary("add", start, k), total); };
      if (exist) return add();
      // An element that nothing was added to may lie out of range, or be another thread's.
      writer_.when(writer_.compare(type == Element::F64 ? "une" : "ne", total, zero(type)), add);
    });
    storage_.give_back(bins.memory);
  }
  bins_.clear();
  bins_of_.clear();
}

}  // namespace stanpede::targets::cpu
