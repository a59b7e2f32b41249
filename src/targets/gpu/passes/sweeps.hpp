// The base of the passes that take additions out of a map over rows, to make them in another order. The rows
// store what those additions need, and later maps compute the terms from that.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "passes/rewriter.hpp"

namespace stanpede::targets::gpu {

// A nest of inner maps that each row runs, with some of its additions to accumulators outside the rows.
struct Sweep {
  std::vector<const ir::Stmt*> maps;  // of constant size, each directly within the last
  std::vector<const ir::Stmt*> adds;

  ir::Values trip_counts() const;
  int64_t width() const;
  // Of the row's branches, those that it lies in, from the outermost on.
  std::vector<const ir::Block*> sides() const;
};

bool is_map_of_constant_size(const ir::Stmt& stmt);

// The values of the row itself, and its number, from which a value within a sweep follows.
ir::Values row_values_behind(const ir::Stmt& rows, ir::Value* value);

// The elements that each row would store for the sweep. Nothing if it cannot be moved.
std::optional<double> elements_stored_for(const ir::Stmt& rows, const Sweep& sweep);

class SweepMover : public passes::Rewriter {
 protected:
  explicit SweepMover(int fewest_rows) : fewest_rows_(fewest_rows) {}

  // The sweeps to take out of a long map.
  virtual std::vector<Sweep> choose(const ir::Stmt& rows) = 0;
  // Builds what makes the additions of the sweep with that place among the chosen.
  virtual void build_sweep(const ir::Stmt& rows, const Sweep& sweep, size_t place) = 0;

  // Builds one iteration of the sweep for a row that reaches it. `take` gets each of its additions, whose
  // operands are bound.
  using Take = std::function<void(ir::AddToOp)>;
  void replay(const ir::Stmt& rows, const Sweep& sweep, ir::Value* row, const ir::Values& indexes,
              const Take& take);

  // The same for any row.
  void replay_if_reached(const ir::Stmt& rows, const Sweep& sweep, ir::Value* row, const ir::Values& indexes,
                         const Take& take);

  // The indexes of a row-major offset.
  ir::Values unflattened(ir::Value* offset, ir::Values dims);
  ir::Value* table(std::vector<int> ints);

 private:
  struct Replay {
    const ir::Stmt& rows;
    const Sweep& sweep;
    const Take& take;
    bool keeps_checks;  // a loop of no fixed length may end only because one held
  };

  void rewrite(const ir::Stmt& stmt) override;
  void pass_out_of_branch(const ir::Stmt& branch);
  void rewrite_in_replay(const ir::Stmt& stmt);
  void move_sweeps(const ir::Stmt& rows, const std::vector<Sweep>& sweeps);
  void provide(const ir::Stmt& rows, const ir::Value* value);

  int fewest_rows_;
  std::unordered_set<const ir::Stmt*> moved_;
  std::unordered_map<const ir::Value*, ir::Value*> stored_;  // the array with each row's value
  ir::Values to_store_;                                      // by the rows that are being built
  std::optional<Replay> replay_;
};

}  // namespace stanpede::targets::gpu
