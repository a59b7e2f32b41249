// Where the lanes of a Map often add to the same element, each sums in bins of its own until the Map has
// ended.
#pragma once

#include <unordered_map>
#include <vector>

#include "targets/cpu/accesses.hpp"

namespace stanpede::targets::cpu {

class Sums {
 public:
  Sums(Scope& scope, Storage& storage, Accesses& accesses)
      : scope_(scope), writer_(scope.writer), storage_(storage), accesses_(accesses) {}

  // Around the scope's Map on lanes.
  void open();
  void close();

  // Writes any AddTo.
  void add_to(const ir::Stmt& stmt);

 private:
  // Stands for `count` elements of a buffer, from `start`, or else from `low`.
  struct Bins {
    const ir::Value* buffer = nullptr;
    const ir::Value* start = nullptr;
    int low = 0;
    int count = 1;
    Buffer memory;
  };

  void plan(const ir::Block& block, double repeats);
  std::optional<Bins> bins_for(const ir::Stmt& add_to, double repeats) const;
  void add(const Bins& bins, const Target& target, const Reg& value);

  Scope& scope_;
  FunctionWriter& writer_;
  Storage& storage_;
  Accesses& accesses_;
  std::vector<Bins> bins_;
  std::unordered_map<const ir::Stmt*, size_t> bins_of_;
};

}  // namespace stanpede::targets::cpu
