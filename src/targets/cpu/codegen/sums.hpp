// AddTo, with the sums that stand in for a buffer's elements until a Map has ended.
#pragma once

#include <unordered_map>
#include <vector>

#include "targets/cpu/codegen/accesses.hpp"

namespace stanpede::targets::cpu {

inline constexpr int kMostBins = 4096;

class Sums {
 public:
  Sums(Scope& scope, Storage& storage, Accesses& accesses, int register_lanes)
      : scope_(scope),
        writer_(scope.writer),
        storage_(storage),
        accesses_(accesses),
        register_lanes_(register_lanes) {}

  // Around the scope's Map on lanes. Where they often add to the same element, each sums in bins of its own.
  void open(int rows);
  void close();

  // Writes a serial Map. If it is little more than a sum, several partial sums take turns, so that an
  // addition need not wait for the one before.
  void taking_turns(const ir::Stmt& map, const std::function<void()>& write);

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
  void add(const ir::Stmt& add_to, const Reg& value);
  void add(const Bins& bins, const Target& target, const Reg& value);
  const ir::Stmt* only_sum_of(const ir::Stmt& map) const;
  Reg turn(const Reg& turns, const Reg& like, int k);
  void add_in_turn(const Reg& turns, const Reg& value);

  Scope& scope_;
  FunctionWriter& writer_;
  Storage& storage_;
  Accesses& accesses_;
  int register_lanes_;
  std::unordered_map<const ir::Stmt*, Reg> turns_of_;
  std::vector<Bins> bins_;
  std::unordered_map<const ir::Stmt*, size_t> bins_of_;
};

}  // namespace stanpede::targets::cpu
