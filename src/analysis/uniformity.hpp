// How the values within a value-form Map differ between iterations that run side by side.
#pragma once

#include <optional>
#include <unordered_map>

#include "analysis/affine.hpp"

namespace stanpede::analysis {

// Where two neighbouring indexes are x / d and x % d, and d is the second's dim, they become 0 and x. They
// reach the same place in memory, and plainly do so in step with x.
ir::Values flattened(ir::Values indexes, const ir::Values& dims, ir::Value* zero);

class Uniformity {
 public:
  explicit Uniformity(const ir::Stmt& map);

  bool is_uniform(const ir::Value* value) const { return stride(value) == 0; }

  // These take an Index, Update or AddTo.
  bool has_uniform_indexes(const ir::Stmt& access) const;
  // The axis along which neighbouring iterations reach neighbouring elements, if there is one.
  std::optional<int> running_axis(const ir::Stmt& access) const;

 private:
  void visit(const ir::Stmt& stmt);
  Stride stride(const ir::Value* value) const;

  std::unordered_map<const ir::Value*, Stride> strides_;  // the rest are uniform
};

}  // namespace stanpede::analysis
