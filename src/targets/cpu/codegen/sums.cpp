#include "targets/cpu/codegen/sums.hpp"

#include <algorithm>
#include <bit>

#include "ir/views.hpp"
#include "targets/cpu/codegen/arithmetic.hpp"
#include "targets/cpu/costs.hpp"

namespace stanpede::targets::cpu {
namespace {

// Adding to each of this many elements under a mask beats adding lane by lane.
constexpr int kFewElements = 12;
constexpr int kPartialSums = 4;
constexpr int kFewestTermsToSplit = 32;
constexpr size_t kLongestTerm = 12;
// The terms of a run in float32: as many as it aims at, and as one iteration may force on it.
constexpr double kShortRun = 256;
constexpr double kLongestRun = 4096;
constexpr double kShortestUsefulRun = 8;

bool stores_to(const ir::Stmt& map, const ir::Value* buffer) {
  bool found = false;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    found = found || (stmt.op == ir::Op::Store && ir::StoreOp(stmt).buffer() == buffer);
  });
  return found;
}

}  // namespace

void Sums::open(int trip_count) {
  const double rounds = static_cast<double>(trip_count) / scope_.width;
  plan(scope_.map->body(), rounds);
  choose_short_runs(rounds);
  for (LaneSums& sums : lane_sums_) {
    // The Map's two registers share a private sum, which halves the loads and stores.
    int lanes = std::min(scope_.width, register_lanes_ * (sums.scalar == ir::Scalar::F32 ? 2 : 1));
    sums.memory = storage_.take_vectors(sums.scalar, lanes, sums.count);
    clear(sums);
  }
}

void Sums::clear(const LaneSums& sums) {
  Reg zeros = writer_.splat(zero(element_of(sums.scalar)), sums.memory.copies);
  writer_.count(sums.count, sums.count <= kFewElements, [&](const Reg& k) {
    writer_.store(zeros, accesses_.element(sums.memory, zeros.element, k), sums.memory.alias);
  });
}

void Sums::choose_short_runs(double rounds) {
  const auto terms_of_round = [&](const LaneSums& sums) { return sums.additions / sums.count / rounds; };
  const auto may_be_narrow = [&](const LaneSums& sums) {
    return sums.has_float32_terms && !sums.has_other_terms && terms_of_round(sums) <= kLongestRun;
  };
  double run = kShortRun;
  for (const LaneSums& sums : lane_sums_) {
    if (may_be_narrow(sums)) run = std::min(run, std::max(kShortRun / terms_of_round(sums), 1.0));
  }
  const int length = static_cast<int>(std::bit_floor(static_cast<unsigned>(run)));
  rounds_of_run_ = 0;
  for (LaneSums& sums : lane_sums_) {
    const bool is_narrow = may_be_narrow(sums) && length * terms_of_round(sums) >= kShortestUsefulRun;
    sums.scalar = is_narrow ? ir::Scalar::F32 : sums.buffer->type.scalar;
    if (is_narrow) rounds_of_run_ = length;
  }
}

void Sums::end_short_runs(const Reg& iteration) {
  if (rounds_of_run_ == 0) return;
  const Reg last = int32((rounds_of_run_ - 1) * scope_.width);
  writer_.when(writer_.compare("eq", writer_.binary("and", iteration, last), last), [&] {
    for (const LaneSums& sums : lane_sums_) {
      if (sums.scalar == sums.buffer->type.scalar) continue;
      add_up(sums);
      clear(sums);
    }
  });
}

void Sums::plan(const ir::Block& block, double repeats) {
  for (const ir::Stmt* stmt : block.stmts) {
    for (const ir::Block* nested : stmt->blocks) plan(*nested, repeats * typical_trip_count(*stmt));
    std::optional<LaneSums> sums = stmt->op == ir::Op::AddTo ? privatise(*stmt, repeats) : std::nullopt;
    if (!sums) continue;
    auto same = std::find_if(lane_sums_.begin(), lane_sums_.end(), [&](const LaneSums& other) {
      return other.buffer == sums->buffer && other.start == sums->start && other.low == sums->low &&
             other.count == sums->count;
    });
    lane_sums_of_[stmt] = same - lane_sums_.begin();
    LaneSums& shared = same == lane_sums_.end() ? lane_sums_.emplace_back(*sums) : *same;
    const ir::Value* term = ir::AddToOp(*stmt).value();
    shared.additions += repeats;
    shared.has_float32_terms |= term->is(ir::Op::ToF64);
    shared.has_other_terms |= !term->is(ir::Op::ToF64) && !term->is_constant();
  }
}

std::optional<Sums::LaneSums> Sums::privatise(const ir::Stmt& add_to, double repeats) const {
  auto is_outside = [&](const ir::Value* value) {
    return value->is_constant() || value->block->depth < scope_.map->body().depth;
  };
  const ir::Value* buffer = ir::AddToOp(add_to).acc();
  const ir::Value* offset = ir::AddToOp(add_to).offset();
  if (!is_outside(buffer) || scope_.lanes.stride(offset).value_or(0) != 0) return {};
  if (is_outside(offset)) return LaneSums{buffer, offset};

  int64_t count = offset->range.high - offset->range.low + 1;
  bool varies = scope_.lanes.varies(offset);
  double savings = varies ? repeats * scope_.width / 2 : repeats;
  if (count < 1 || count > kMostLaneSums || savings < 2.0 * static_cast<double>(count)) return {};
  // Lane by lane, an addition is slow only if it must wait for the one before.
  if (varies && count > kFewElements && frequency_of_stride(offset, 0, scope_.lanes) < 0.5) return {};
  // An iteration may start an acc in its own part of the Map's result, and read it back.
  if (varies && stores_to(*scope_.map, buffer)) return {};
  return LaneSums{buffer, nullptr, static_cast<int>(offset->range.low), static_cast<int>(count)};
}

void Sums::add_to(const ir::Stmt& stmt) {
  Reg value = scope_.all(ir::AddToOp(stmt).value());
  if (auto partials = partials_of_.find(&stmt); partials != partials_of_.end())
    return add_to_partials(partials->second, value);
  add(stmt, value);
}

void Sums::add(const ir::Stmt& stmt, const Reg& value) {
  auto found = lane_sums_of_.find(&stmt);
  accesses_.guessing_stride(accesses_.target_of(stmt), [&](const Target& target) {
    if (found == lane_sums_of_.end() || target.stride == 1) {
      accesses_.add(target, value);
    } else {
      const LaneSums& sums = lane_sums_[found->second];
      add(sums, target, writer_.convert(value, element_of(sums.scalar)));
    }
    return Regs{};
  });
}

void Sums::add(const LaneSums& sums, const Target& target, const Reg& value) {
  Reg position = sums.start != nullptr ? int32(0) : writer_.binary("sub", target.at, int32(sums.low));
  int lanes = sums.memory.copies;
  auto add_where = [&](const Reg& mask, const Reg& at) {
    Reg address = accesses_.element(sums.memory, value.element, at);
    Reg sum = writer_.load(value.element, lanes, address, sums.memory.alias);
    for (int first = 0; first < scope_.width; first += lanes) {
      Reg more = write_sum(writer_, sum, writer_.some_lanes(value, first, lanes));
      sum = writer_.select(writer_.some_lanes(mask, first, lanes), more, sum);
    }
    writer_.store(sum, address, sums.memory.alias);
  };
  if (target.stride == 0) return add_where(scope_.mask, position);
  if (sums.count > kFewElements) {
    Reg lane = writer_.binary("urem", ramp(scope_.width), int32(lanes));
    Reg own = writer_.binary("add", writer_.binary("mul", position, int32(lanes)), lane);
    return accesses_.add_lane_by_lane({sums.memory.base, sums.memory.alias}, own, value);
  }
  Reg all = writer_.splat(position, scope_.width);
  for (int k = 0; k < sums.count; ++k)
    add_where(writer_.both(scope_.mask, writer_.compare("eq", all, int32(k))), int32(k));
}

const ir::Stmt* Sums::only_sum_of(const ir::Stmt& map) const {
  const std::vector<ir::Stmt*>& stmts = map.body().stmts;
  bool is_long = map.op == ir::Op::Map && ir::MapOp(map).trip_count()->range.low >= kFewestTermsToSplit &&
                 !scope_.lanes.diverges(map);
  if (!is_long || stmts.empty() || stmts.size() > kLongestTerm || stmts.back()->op != ir::Op::AddTo)
    return nullptr;
  const ir::AddToOp sum(*stmts.back());
  bool is_fixed = sum.acc()->block != &map.body() && sum.offset()->block != &map.body();
  return is_fixed && !scope_.lanes.is_uniform(sum.value()) ? stmts.back() : nullptr;
}

void Sums::with_partial_sums(const ir::Stmt& map, const std::function<void()>& write) {
  const ir::Stmt* sum = only_sum_of(map);
  if (sum == nullptr) return write();
  Reg total = writer_.splat(zero(element_of(ir::AddToOp(*sum).value()->type.scalar)), scope_.width);
  Reg partials = partials_of_[sum] = writer_.stack_slot(total.element, total.lanes, kPartialSums);
  for (int k = 0; k < kPartialSums; ++k) writer_.store(total, partial(partials, total, k));
  write();
  partials_of_.erase(sum);
  for (int k = 0; k < kPartialSums; ++k)
    total = write_sum(writer_, total, writer_.load(total.element, total.lanes, partial(partials, total, k)));
  add(*sum, total);
}

Reg Sums::partial(const Reg& partials, const Reg& like, int k) {
  return writer_.address(partials, like.element, int32(k), like.lanes);
}

// The first partial sum takes the value, and goes to the back of the queue. LLVM keeps them all in registers.
void Sums::add_to_partials(const Reg& partials, const Reg& value) {
  auto load = [&](int k) { return writer_.load(value.element, value.lanes, partial(partials, value, k)); };
  Reg sum = write_sum(writer_, load(0), value);
  for (int k = 1; k < kPartialSums; ++k) writer_.store(load(k), partial(partials, value, k - 1));
  writer_.store(sum, partial(partials, value, kPartialSums - 1));
}

void Sums::add_up(const LaneSums& sums) {
  Element type = element_of(sums.buffer->type.scalar);
  Element held = element_of(sums.scalar);
  const Buffer& buffer = storage_.of(sums.buffer);
  Reg start = sums.start != nullptr ? scope_.first(sums.start) : int32(sums.low);
  ir::Range range =
      sums.start != nullptr ? sums.start->range : ir::Range{sums.low, sums.low + (sums.count - 1)};
  bool exist =
      !buffer.shared && range.low >= 0 && buffer.length != nullptr && range.high < buffer.length->range.low;
  writer_.count(sums.count, sums.count <= kFewElements, [&](const Reg& k) {
    Reg lanes =
        writer_.load(held, sums.memory.copies, accesses_.element(sums.memory, held, k), sums.memory.alias);
    Reg total = writer_.sum(writer_.convert(lanes, type));
    auto add = [&] { accesses_.add_scalar(buffer, writer_.binary("add", start, k), total); };
    if (exist) return add();
    // An element that nothing was added to may lie out of range, or be another thread's.
    writer_.when(writer_.compare(is_real(type) ? "une" : "ne", total, zero(type)), add);
  });
}

void Sums::close() {
  for (const LaneSums& sums : lane_sums_) {
    add_up(sums);
    storage_.give_back(sums.memory);
  }
  lane_sums_.clear();
  lane_sums_of_.clear();
}

}  // namespace stanpede::targets::cpu
