// Reading, writing and adding to the elements of a buffer, for one lane or many.
#pragma once

#include <functional>

#include "targets/cpu/codegen/storage.hpp"
#include "targets/cpu/processor.hpp"

namespace stanpede::targets::cpu {

// The elements of a buffer that the running lanes reach.
struct Target {
  const Buffer& buffer;
  Element element;
  const ir::Value* offset;
  std::optional<int> stride;  // from lane to lane
  Reg at;                     // the first lane's offset if there is a stride, else every lane's
};

// How often an offset that comes from integer data is `stride` more than the one before, from 0 to 1.
double frequency_of_stride(const ir::Value* offset, int stride, const Lanes& lanes);

class Accesses {
 public:
  Accesses(Scope& scope, Storage& storage, const Processor& processor)
      : scope_(scope), writer_(scope.writer), storage_(storage), processor_(processor) {}

  // Of a Load, Store or AddTo.
  Target target_of(const ir::Stmt& stmt) const;

  Reg read(const Target& target);
  void write(const Target& target, const Reg& value);
  void add(const Target& target, const Reg& value);

  // Gives `access` the target as it is or, where the data suggests one and a test bears it out, with a
  // stride.
  Regs guessing_stride(const Target& target, const std::function<Regs(const Target&)>& access);

  // The address of an element, or of its first copy.
  Reg element(const Buffer& buffer, Element element, const Reg& offset);
  void add_scalar(const Buffer& buffer, const Reg& offset, const Reg& value);
  void add_lane_by_lane(const Buffer& buffer, Reg offsets, const Reg& value);
  void blend(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias);
  Reg offsets(const Target& target);

 private:
  Reg read_run(const Target& target);
  void write_shared(const Reg& values, const Reg& address, const Reg& mask, AliasClass alias);
  Reg mask_for(const Target& target) const;
  Reg addresses(const Target& target);
  std::optional<ir::Range> few_elements(const Target& target) const;

  Scope& scope_;
  FunctionWriter& writer_;
  Storage& storage_;
  const Processor& processor_;
};

}  // namespace stanpede::targets::cpu
