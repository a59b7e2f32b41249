// Which Maps of a function run on vectors, and how each value within them differs from lane to lane.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::targets::cpu {

class Lanes {
 public:
  // `width` is the processor's number of lanes.
  Lanes(const ir::Function& function, int width);

  // 1 for a statement that is not on lanes, such as a Map that needs the host.
  int of(const ir::Stmt& map) const;

  // What is added to a value from each lane to the next, if that is a constant. Only integers have a stride
  // other than 0. A buffer has no stride if each lane needs a copy of its own.
  std::optional<int> stride(const ir::Value* value) const { return strides_[value->id]; }
  bool is_uniform(const ir::Value* value) const { return stride(value) == 0; }
  bool varies(const ir::Value* value) const { return !stride(value); }

  // Whether lanes may take different paths through an If, or leave a loop at different times.
  bool diverges(const ir::Stmt& stmt) const;

 private:
  void find_maps(const ir::Block& block, int width);
  bool is_plain_copy(const ir::Stmt& map);
  void analyse(const ir::Stmt& map);
  // `divergence` counts the divergent statements around the block, within the Map.
  void visit(const ir::Block& block, int divergence);
  void visit_region(const ir::Stmt& stmt, int divergence);
  std::optional<int> stride_of_result(const ir::Stmt& stmt) const;
  void set(const ir::Value* value, std::optional<int> stride);

  std::vector<std::optional<int>> strides_;
  std::unordered_map<const ir::Stmt*, int> widths_;
  std::unordered_map<const ir::Value*, int> private_buffers_;  // with the divergence at their Allocs
  const ir::Value* index_ = nullptr;                           // of the Map being analysed
  bool changed_ = false;
};

}  // namespace stanpede::targets::cpu
