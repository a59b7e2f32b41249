// AddTo, with the privatised sums that stand in for a buffer's elements until a Map has ended.
#pragma once

#include <unordered_map>
#include <vector>

#include "targets/cpu/codegen/accesses.hpp"

namespace stanpede::targets::cpu {

inline constexpr int kMostLaneSums = 4096;

class Sums {
 public:
  Sums(Scope& scope, Storage& storage, Accesses& accesses, int register_lanes)
      : scope_(scope),
        writer_(scope.writer),
        storage_(storage),
        accesses_(accesses),
        register_lanes_(register_lanes) {}

  // Around the scope's Map on lanes. Where lanes often add to the same element, each gets a private sum.
  void open(int trip_count);
  void close();
  // At the end of the body, whose first lane has come so far. Sums of float32 terms are kept in float32 for a
  // short run, and then added to their float64 elements.
  void end_short_runs(const Reg& iteration);

  // Writes a serial Map. If it is little more than a sum, the sum is split into partial sums, so that an
  // addition need not wait for the one before.
  void with_partial_sums(const ir::Stmt& map, const std::function<void()>& write);

  // Writes any AddTo.
  void add_to(const ir::Stmt& stmt);

 private:
  // Stands for `count` elements of a buffer, from `start`, or else from `low`.
  struct LaneSums {
    const ir::Value* buffer = nullptr;
    const ir::Value* start = nullptr;
    int low = 0;
    int count = 1;
    Buffer memory;
    double additions = 0;  // of one lane, in the whole Map
    bool has_float32_terms = false;
    bool has_other_terms = false;
    ir::Scalar scalar = ir::Scalar::F64;  // of `memory`
  };

  void choose_short_runs(double rounds);
  void clear(const LaneSums& sums);
  void add_up(const LaneSums& sums);
  void plan(const ir::Block& block, double repeats);
  std::optional<LaneSums> privatise(const ir::Stmt& add_to, double repeats) const;
  void add(const ir::Stmt& add_to, const Reg& value);
  void add(const LaneSums& sums, const Target& target, const Reg& value);
  const ir::Stmt* only_sum_of(const ir::Stmt& map) const;
  Reg partial(const Reg& partials, const Reg& like, int k);
  void add_to_partials(const Reg& partials, const Reg& value);

  Scope& scope_;
  FunctionWriter& writer_;
  Storage& storage_;
  Accesses& accesses_;
  int register_lanes_;
  int rounds_of_run_ = 0;  // a power of two; 0 if no sum has short runs
  std::unordered_map<const ir::Stmt*, Reg> partials_of_;
  std::vector<LaneSums> lane_sums_;
  std::unordered_map<const ir::Stmt*, size_t> lane_sums_of_;
};

}  // namespace stanpede::targets::cpu
