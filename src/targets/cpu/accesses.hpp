// Load, Store and AddTo, for one lane or many.
#pragma once

#include <unordered_map>
#include <vector>

#include "targets/cpu/processor.hpp"
#include "targets/cpu/storage.hpp"

namespace stanpede::targets::cpu {

class Accesses {
 public:
  Accesses(Scope& scope, Storage& storage, const Processor& processor)
      : scope_(scope), writer_(scope.writer), storage_(storage), processor_(processor) {}

  Reg load(const ir::Stmt& stmt);
  void store(const ir::Stmt& stmt);
  void add_to(const ir::Stmt& stmt);

  // Around a Map on lanes. Where its lanes often add to one element, each sums by itself until the Map has
  // ended.
  void open_sums(const ir::Stmt& map);
  void close_sums();

 private:
  // The elements of a buffer that the running lanes reach.
  struct Target {
    const Buffer& buffer;
    Element element;
    const ir::Value* offset;
  };

  // Stands for `count` elements of a buffer, from `start`, or else from `low`.
  struct Sums {
    const ir::Value* buffer = nullptr;
    const ir::Value* start = nullptr;
    int low = 0;
    int count = 1;
    Buffer bins;
  };

  Target target_of(const ir::Stmt& stmt) const;
  Reg read(const Target& target);
  Reg read_run(const Target& target);
  void write(const Target& target, const Reg& value);
  Reg mask_for(const Target& target) const;
  void write_run(const Reg& value, const Reg& address, const Reg& mask, AliasClass alias);
  Reg element(const Buffer& buffer, Element element, const Reg& offset);
  Reg addresses(const Target& target);
  std::optional<int> few_elements(const Target& target) const;
  void add_scalar(const Buffer& buffer, const Reg& offset, const Reg& value);
  void add_lane_by_lane(const Buffer& buffer, Reg offsets, const Reg& value);

  void find_sums(const ir::Block& block, double repeats);
  void plan_sums(const ir::Stmt& add_to, double repeats);
  void add_to_sums(const Sums& sums, const ir::Stmt& stmt);

  Scope& scope_;
  FunctionWriter& writer_;
  Storage& storage_;
  const Processor& processor_;
  std::vector<Sums> sums_;
  std::unordered_map<const ir::Stmt*, size_t> sums_of_;
};

}  // namespace stanpede::targets::cpu
