#include "targets/cpu/codegen/accesses.hpp"

#include <algorithm>

#include "ir/views.hpp"
#include "targets/cpu/codegen/arithmetic.hpp"

namespace stanpede::targets::cpu {
namespace {

using ir::Op;

// Choosing among this many registers beats a gather or a scatter.
constexpr int kFewElements = 8;
constexpr size_t kPrefetchedBytes = 4096;
constexpr size_t kSampledOffsets = 1 << 16;

}  // namespace

double frequency_of_stride(const ir::Value* offset, int stride, const Lanes& lanes) {
  if (offset->def == nullptr) return 0;
  const ir::Values& operands = offset->def->operands;
  if (offset->is(Op::Add) || (offset->is(Op::Mul) && stride == 0)) {
    if (lanes.is_uniform(operands[0])) return frequency_of_stride(operands[1], stride, lanes);
    return lanes.is_uniform(operands[1]) ? frequency_of_stride(operands[0], stride, lanes) : 0;
  }
  const auto load = ir::defined_by<ir::LoadOp>(offset);
  if (!load || !load->buffer()->is(Op::Data) || lanes.stride(load->offset()) != 1) return 0;
  const std::vector<int32_t>& ints = load->buffer()->def->data->ints;
  size_t count = std::min(ints.size(), kSampledOffsets);
  double found = 0;
  for (size_t k = 1; k < count; ++k) found += int64_t{ints[k]} - ints[k - 1] == stride ? 1 : 0;
  return found / static_cast<double>(count + 1);
}

Target Accesses::target_of(const ir::Stmt& stmt) const {
  const ir::Value* buffer = ir::AccessOp(stmt).container();
  const ir::Value* offset = ir::AccessOp(stmt).offset();
  return {storage_.of(buffer), Scope::stored_element(buffer->type.scalar), offset,
          scope_.lanes.stride(offset), scope_.first(offset)};
}

// Long-form data often lists each group's rows together, and each item in turn within a group.
Regs Accesses::guessing_stride(const Target& target, const std::function<Regs(const Target&)>& access) {
  if (target.stride || target.buffer.readers || !scope_.all_in_range_run()) return access(target);
  for (int stride : {0, 1}) {
    bool usual = frequency_of_stride(target.offset, stride, scope_.lanes) > 1 - 0.5 / scope_.width;
    if (!usual || (stride == 1 && !target.buffer.padded)) continue;
    Target guess{target.buffer, target.element, target.offset, stride, writer_.lane(target.at, int32(0))};
    Reg strays = writer_.both(scope_.mask, writer_.compare("ne", target.at, offsets(guess)));
    return writer_.choose(writer_.any(strays), [&] { return access(target); }, [&] { return access(guess); });
  }
  return access(target);
}

Reg Accesses::offsets(const Target& target) {
  Reg all = writer_.splat(target.at, scope_.width);
  return target.stride.value_or(0) == 0 ? all
                                        : writer_.binary("add", all, ramp(scope_.width, *target.stride));
}

Reg Accesses::element(const Buffer& buffer, Element element, const Reg& offset) {
  return writer_.address(buffer.base, element, offset, buffer.copies);
}

// An idle lane gets element 0.
Reg Accesses::addresses(const Target& target) {
  Reg firsts = element(target.buffer, target.element, writer_.select(scope_.mask, offsets(target), int32(0)));
  return target.buffer.copies == 1 ? firsts : writer_.address(firsts, target.element, ramp(scope_.width));
}

// Without a length to keep them within, they lie within the padding.
std::optional<ir::Range> Accesses::few_elements(const Target& target) const {
  ir::Range range = target.offset->range;
  range.low = std::max<int64_t>(range.low, 0);
  if (target.buffer.length != nullptr)
    range.high = std::min(range.high, target.buffer.length->range.high - 1);
  if (range.high < range.low || range.high - range.low >= kFewElements) return {};
  return range;
}

Reg Accesses::read_run(const Target& target) {
  Reg address = element(target.buffer, target.element, target.at);
  size_t bytes = scope_.width * (target.element == Element::F64 ? sizeof(double) : sizeof(int32_t));
  // The processor's own prefetching stops while a long body computes.
  for (size_t line = 0; target.buffer.streams && line < bytes; line += kCacheLine) {
    writer_.prefetch(writer_.byte_address(address, kPrefetchedBytes + line));
  }
  return writer_.load(target.element, scope_.width, address, target.buffer.alias);
}

Reg Accesses::read(const Target& target) {
  const Buffer& buffer = target.buffer;
  auto load_at = [&](const Reg& at) {
    return writer_.load(target.element, buffer.copies, element(buffer, target.element, at), buffer.alias);
  };
  if (target.stride == 0) return load_at(target.at);
  if (target.stride == 1 && buffer.copies == 1) return read_run(target);
  std::optional<ir::Range> few = few_elements(target);
  if (!few) return writer_.gather(target.element, addresses(target), buffer.alias);

  Reg wanted = offsets(target);
  Reg chosen = load_at(int32(few->low));
  for (int64_t k = few->low + 1; k <= few->high; ++k) {
    Reg is_here = writer_.compare("eq", wanted, int32(k));
    chosen = writer_.select(is_here, load_at(int32(k)), chosen);
  }
  return chosen;
}

// An idle lane may write where nothing will read: in its own copy, or in the padding. A store without a mask
// is quicker to read back.
Reg Accesses::mask_for(const Target& target) const {
  const Buffer& buffer = target.buffer;
  if (buffer.readers) return buffer.readers->name == scope_.mask.name ? truth(true) : scope_.mask;
  bool spills_into_padding = scope_.all_in_range_run() && target.offset == ir::MapOp(*scope_.map).index() &&
                             buffer.length == ir::MapOp(*scope_.map).trip_count();
  return spills_into_padding ? truth(true) : scope_.mask;
}

void Accesses::blend(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias) {
  if (mask.is_true()) return writer_.store(value, address, alias);
  writer_.store(writer_.select(mask, value, writer_.load(value.element, value.lanes, address, alias)),
                address, alias);
}

// A blend would write back what another thread may have changed. Without AVX-512, a masked store can be slow.
void Accesses::write_shared(const Reg& values, const Reg& address, const Reg& mask, AliasClass alias) {
  writer_.choose(
      writer_.any(writer_.negate(mask)),
      [&] {
        writer_.masked_store(values, address, mask, alias);
        return Regs{};
      },
      [&] {
        writer_.store(values, address, alias);
        return Regs{};
      });
}

void Accesses::write(const Target& target, const Reg& value) {
  const Buffer& buffer = target.buffer;
  if (target.stride == 0 && buffer.copies == 1 && !value.is_vector()) {
    return writer_.store(value, element(buffer, target.element, target.at), buffer.alias);
  }

  Reg values = writer_.splat(value, scope_.width);
  Reg mask = mask_for(target);
  if (target.stride == (buffer.copies == 1 ? 1 : 0)) {
    Reg address = element(buffer, target.element, target.at);
    if (buffer.shared && !mask.is_true() && !processor_.has_masked_stores)
      return write_shared(values, address, mask, buffer.alias);
    // LLVM cannot put the target of a masked store in a register.
    if (mask.is_true() || buffer.copies > 1 || !processor_.has_masked_stores)
      return blend(values, address, mask, buffer.alias);
    return writer_.masked_store(values, address, mask, buffer.alias);
  }
  std::optional<ir::Range> few = few_elements(target);
  if (!few || buffer.copies == 1)
    return writer_.scatter(values, addresses(target), scope_.mask, buffer.alias);

  Reg wanted = offsets(target);
  for (int64_t k = few->low; k <= few->high; ++k) {
    Reg is_here = writer_.both(mask, writer_.compare("eq", wanted, int32(k)));
    blend(values, element(buffer, target.element, int32(k)), is_here, buffer.alias);
  }
}

void Accesses::add(const Target& target, const Reg& value) {
  if (scope_.map == nullptr || target.buffer.readers || target.stride == 1) {
    return write(target, write_sum(writer_, read(target), value));
  }
  if (target.stride != 0) return add_lane_by_lane(target.buffer, offsets(target), value);
  Reg added = writer_.select(scope_.mask, writer_.splat(value, scope_.width), zero(value.element));
  add_scalar(target.buffer, target.at, writer_.sum(added));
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
    Reg running =
        writer_.lane(offsets, scope_.all_in_range_run() ? int32(0) : writer_.first_lane(scope_.mask));
    offsets = writer_.select(scope_.mask, offsets, running);
  }
  for (int lane = 0; lane < scope_.width; ++lane) {
    Reg offset = writer_.lane(offsets, int32(lane));
    add_scalar(buffer, offset, writer_.lane(added, int32(lane)));
  }
}

}  // namespace stanpede::targets::cpu
