// Copies buffer-form statements to another function. Unlike a Rewriter it simplifies nothing, since the
// schedule has settled what each map holds.
#pragma once

#include "ir/builder.hpp"
#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {

class Copier {
 public:
  explicit Copier(ir::Function& target) : builder_(target) {}

  void copy(const Stmts& stmts);
  void copy(const ir::Stmt& stmt);
  // The statements in its blocks are up to `fill`, which is given each old block while the new one is open.
  void copy(const ir::Stmt& stmt, const std::function<void(const ir::Block&)>& fill);

  ir::Value* get(ir::Value* old);
  ir::Values get(const ir::Values& old);
  // The copy takes the old value's range too.
  void bind(ir::Value* old, ir::Value* copy);

  const ValueMap<ir::Value*>& copies() const { return copies_; }
  ir::Builder& builder() { return builder_; }

 private:
  ir::Block* open_like(const ir::Block& old);

  ir::Builder builder_;
  ValueMap<ir::Value*> copies_;
};

}  // namespace stanpede::targets::gpu
