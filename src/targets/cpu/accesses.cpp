#include "targets/cpu/accesses.hpp"

#include <algorithm>

#include "ir/trips.hpp"
#include "targets/cpu/arithmetic.hpp"

namespace stanpede::targets::cpu {
namespace {

// Choosing among this many registers beats a gather or a scatter.
constexpr int kFewElements = 8;
constexpr int kFewBins = 12;
constexpr int kMostBins = 2048;
constexpr size_t kPrefetchedBytes = 4096;

Reg zero(Element element) { return element == Element::F64 ? real(0) : int32(0); }

// Whether the offset comes from integer data in which neighbours are often equal, such as sorted groups.
bool comes_in_runs(const ir::Value* offset) {
  if (offset->is(ir::Op::Add) || offset->is(ir::Op::Mul))
    return std::ranges::any_of(offset->def->operands, comes_in_runs);
  if (!offset->is(ir::Op::Load) || !offset->def->operands[0]->is(ir::Op::Data)) return false;
  const std::vector<int32_t>& ints = offset->def->operands[0]->def->data->ints;
  size_t repeats = 0;
  for (size_t k = 1; k < ints.size(); ++k) repeats += ints[k] == ints[k - 1] ? 1 : 0;
  return 2 * repeats > ints.size();
}

bool stores_to(const ir::Stmt& map, const ir::Value* buffer) {
  bool found = false;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) {
    found = found || (stmt.op == ir::Op::Store && stmt.operands[0] == buffer);
  });
  return found;
}

}  // namespace

Accesses::Target Accesses::target_of(const ir::Stmt& stmt) const {
  const ir::Value* buffer = stmt.operands[0];
  return {storage_.of(buffer), Scope::stored_element(buffer->type.scalar), stmt.operands[1]};
}

// The address of an element, or of its first copy.
Reg Accesses::element(const Buffer& buffer, Element element, const Reg& offset) {
  return writer_.address(buffer.base, element, offset, buffer.copies);
}

// An idle lane gets element 0.
Reg Accesses::addresses(const Target& target) {
  Reg offsets = writer_.select(scope_.mask, writer_.splat(scope_.all(target.offset), scope_.width), int32(0));
  Reg firsts = element(target.buffer, target.element, offsets);
  return target.buffer.copies == 1 ? firsts : writer_.address(firsts, target.element, ramp(scope_.width));
}

std::optional<int> Accesses::few_elements(const Target& target) const {
  const ir::Value* length = target.buffer.length;
  if (target.buffer.copies == 1 || !length->is_constant() || length->number > kFewElements) return {};
  return std::max(*length->as_int(), 1);
}

Reg Accesses::read_run(const Target& target) {
  Reg address = element(target.buffer, target.element, scope_.first(target.offset));
  size_t bytes = scope_.width * (target.element == Element::F64 ? sizeof(double) : sizeof(int32_t));
  // The processor's own prefetching stops while a long body computes.
  for (size_t line = 0; target.buffer.streams && line < bytes; line += kCacheLine) {
    writer_.prefetch(writer_.byte_address(address, kPrefetchedBytes + line));
  }
  return writer_.load(target.element, scope_.width, address, target.buffer.alias);
}

Reg Accesses::read(const Target& target) {
  const auto& [buffer, type, offset] = target;
  auto load_at = [&](const Reg& at) {
    return writer_.load(target.element, target.buffer.copies, element(target.buffer, target.element, at),
                        target.buffer.alias);
  };
  if (scope_.lanes.is_uniform(offset)) return load_at(scope_.first(offset));
  if (buffer.copies == 1 && scope_.lanes.step(offset) == 1) return read_run(target);
  std::optional<int> few = few_elements(target);
  if (!few) return writer_.gather(type, addresses(target), buffer.alias);

  Reg offsets = scope_.all(offset);
  Reg chosen = load_at(int32(0));
  for (int k = 1; k < *few; ++k) {
    Reg is_here = writer_.compare("eq", offsets, int32(k));
    chosen = writer_.select(is_here, load_at(int32(k)), chosen);
  }
  return chosen;
}

// An idle lane may write where nothing will read: in its own copy, or in the padding. A store without a mask
// is quicker to read back.
Reg Accesses::mask_for(const Target& target) const {
  const Buffer& buffer = target.buffer;
  if (buffer.readers) return buffer.readers->name == scope_.mask.name ? truth(true) : scope_.mask;
  bool spills_into_padding = scope_.mask.name == scope_.in_range.name &&
                             target.offset == scope_.map->body().args[0] &&
                             buffer.length == scope_.map->operands[0];
  return spills_into_padding ? truth(true) : scope_.mask;
}

void Accesses::write_run(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias) {
  if (mask.is_true()) return writer_.store(value, address, alias);
  writer_.store(writer_.select(mask, value, writer_.load(value.element, value.lanes, address, alias)),
                address, alias);
}

void Accesses::write(const Target& target, const Reg& value) {
  const auto& [buffer, type, offset] = target;
  bool uniform = scope_.lanes.is_uniform(offset);
  if (uniform && buffer.copies == 1 && !value.is_vector()) {
    return writer_.store(value, element(buffer, type, scope_.first(offset)), buffer.alias);
  }

  Reg values = writer_.splat(value, scope_.width);
  Reg mask = mask_for(target);
  if (buffer.copies == 1 ? scope_.lanes.step(offset) == 1 : uniform) {
    Reg address = element(buffer, type, scope_.first(offset));
    // LLVM cannot put the target of a masked store in a register.
    if (mask.is_true() || buffer.copies > 1 || !processor_.has_masked_stores) {
      return write_run(values, address, mask, buffer.alias);
    }
    return writer_.masked_store(values, address, mask, buffer.alias);
  }
  std::optional<int> few = few_elements(target);
  if (!few) return writer_.scatter(values, addresses(target), scope_.mask, buffer.alias);

  Reg offsets = scope_.all(offset);
  for (int k = 0; k < *few; ++k) {
    Reg is_here = writer_.both(mask, writer_.compare("eq", offsets, int32(k)));
    write_run(values, element(buffer, type, int32(k)), is_here, buffer.alias);
  }
}

Reg Accesses::load(const ir::Stmt& stmt) {
  return scope_.from_memory(read(target_of(stmt)), stmt.result()->type.scalar);
}

void Accesses::store(const ir::Stmt& stmt) {
  write(target_of(stmt), scope_.to_memory(scope_.all(stmt.operands[2])));
}

void Accesses::add_to(const ir::Stmt& stmt) {
  if (auto found = sums_of_.find(&stmt); found != sums_of_.end())
    return add_to_sums(sums_[found->second], stmt);
  Target target = target_of(stmt);
  Reg value = scope_.all(stmt.operands[2]);
  std::optional<int> step = scope_.lanes.step(target.offset);
  if (scope_.map == nullptr || target.buffer.readers || step == 1) {
    return write(target, write_sum(writer_, read(target), value));
  }
  if (step != 0) return add_lane_by_lane(target.buffer, scope_.all(target.offset), value);
  Reg added = writer_.select(scope_.mask, writer_.splat(value, scope_.width), zero(value.element));
  add_scalar(target.buffer, scope_.first(target.offset), writer_.sum(added));
}

void Accesses::add_scalar(const Buffer& buffer, const Reg& offset, const Reg& value) {
  Reg address = element(buffer, value.element, offset);
  writer_.store(write_sum(writer_, writer_.load(value.element, 1, address, buffer.alias), value), address,
                buffer.alias);
}

// Lanes may collide. An idle one adds nothing to a running one's element.
void Accesses::add_lane_by_lane(const Buffer& buffer, Reg offsets, const Reg& value) {
  Reg added = writer_.select(scope_.mask, value, zero(value.element));
  if (!scope_.mask.is_true()) {
    bool first_runs = scope_.mask.name == scope_.in_range.name;
    Reg running = writer_.lane(offsets, first_runs ? int32(0) : writer_.first_lane(scope_.mask));
    offsets = writer_.select(scope_.mask, offsets, running);
  }
  for (int lane = 0; lane < scope_.width; ++lane) {
    Reg offset = writer_.lane(offsets, int32(lane));
    add_scalar(buffer, offset, writer_.lane(added, int32(lane)));
  }
}

void Accesses::open_sums(const ir::Stmt& map) {
  find_sums(map.body(), static_cast<double>(likely_trips(map)) / scope_.width);
  for (Sums& sums : sums_) {
    ir::Scalar scalar = sums.buffer->type.scalar;
    sums.bins = storage_.take_vectors(scalar, sums.count);
    Reg zeros = writer_.splat(zero(element_of(scalar)), scope_.width);
    writer_.count(sums.count, sums.count == 1, [&](const Reg& k) {
      writer_.store(zeros, element(sums.bins, zeros.element, k), sums.bins.alias);
    });
  }
}

void Accesses::find_sums(const ir::Block& block, double repeats) {
  for (const ir::Stmt* stmt : block.stmts) {
    if (stmt->op == ir::Op::AddTo) plan_sums(*stmt, repeats);
    for (const ir::Block* nested : stmt->blocks) {
      find_sums(*nested, repeats * likely_trips(*stmt));
    }
  }
}

void Accesses::plan_sums(const ir::Stmt& add_to, double repeats) {
  auto is_outside = [&](const ir::Value* value) {
    return value->is_constant() || value->block->depth < scope_.map->body().depth;
  };
  const ir::Value* offset = add_to.operands[1];
  if (!is_outside(add_to.operands[0]) || scope_.lanes.step(offset).value_or(0) != 0) return;

  Sums sums{add_to.operands[0]};
  if (is_outside(offset)) {
    sums.start = offset;
  } else {
    int64_t count = offset->range.high - offset->range.low + 1;
    bool varies = scope_.lanes.varies(offset);
    double additions = varies ? repeats * scope_.width / 2 : repeats;
    if (count < 1 || count > kMostBins || additions < 2.0 * static_cast<double>(count)) return;
    // An addition to the element that the last lane added to must wait for it.
    if (varies && count > kFewBins && !comes_in_runs(offset)) return;
    // An iteration may start an acc in its own part of the Map's result, and read it back.
    if (varies && stores_to(*scope_.map, sums.buffer)) return;
    sums.low = static_cast<int>(offset->range.low);
    sums.count = static_cast<int>(count);
  }
  auto same = std::find_if(sums_.begin(), sums_.end(), [&](const Sums& other) {
    return other.buffer == sums.buffer && other.start == sums.start && other.low == sums.low &&
           other.count == sums.count;
  });
  sums_of_[&add_to] = same - sums_.begin();
  if (same == sums_.end()) sums_.push_back(sums);
}

void Accesses::add_to_sums(const Sums& sums, const ir::Stmt& stmt) {
  Reg bin =
      sums.start != nullptr ? int32(0) : writer_.binary("sub", scope_.all(stmt.operands[1]), int32(sums.low));
  Reg value = scope_.all(stmt.operands[2]);
  auto add_where = [&](const Reg& mask, const Reg& at) {
    Reg address = element(sums.bins, value.element, at);
    Reg old = writer_.load(value.element, scope_.width, address, sums.bins.alias);
    writer_.store(writer_.select(mask, write_sum(writer_, old, value), old), address, sums.bins.alias);
  };
  if (!bin.is_vector()) return add_where(scope_.mask, bin);
  if (sums.count > kFewBins) {
    Reg own = writer_.binary("add", writer_.binary("mul", bin, int32(scope_.width)), ramp(scope_.width));
    return add_lane_by_lane({sums.bins.base, sums.bins.alias}, own, value);
  }
  for (int k = 0; k < sums.count; ++k)
    add_where(writer_.both(scope_.mask, writer_.compare("eq", bin, int32(k))), int32(k));
}

void Accesses::close_sums() {
  for (const Sums& sums : sums_) {
    Element type = element_of(sums.buffer->type.scalar);
    const Buffer& buffer = storage_.of(sums.buffer);
    Reg start = sums.start != nullptr ? scope_.first(sums.start) : int32(sums.low);
    bool exists = sums.start != nullptr && buffer.length != nullptr && sums.start->range.low >= 0 &&
                  sums.start->range.high < buffer.length->range.low;
    writer_.count(sums.count, sums.count == 1, [&](const Reg& k) {
      Reg total = writer_.sum(writer_.load(type, scope_.width, element(sums.bins, type, k), sums.bins.alias));
      auto add = [&] { add_scalar(buffer, writer_.binary("add", start, k), total); };
      if (exists) return add();
      // An element that nothing was added to may lie out of range.
      writer_.when(writer_.compare(type == Element::F64 ? "une" : "ne", total, zero(type)), add);
    });
    storage_.give_back(sums.bins);
  }
  sums_.clear();
  sums_of_.clear();
}

}  // namespace stanpede::targets::cpu
