// The base of the passes that rebuild a value-form program. Going through the builder simplifies as it
// copies.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.hpp"
#include "ir/views.hpp"

namespace stanpede::passes {

class Rewriter {
 public:
  virtual ~Rewriter() = default;
  // The result has no dead code.
  ir::Program run(const ir::Program& program);
  // The same, but nothing unless the pass set `changed`.
  std::optional<ir::Program> try_run(const ir::Program& program);

 protected:
  bool changed = false;

  // Called for each function, once its parameters are bound.
  virtual void analyse(const ir::Function& /*function*/) {}
  virtual ir::Values rewrite_body(const ir::Function& function) { return rewrite_block(*function.body); }
  // Builds what stands for the statements, and binds their results.
  virtual void rewrite_statements(const ir::Block& block);
  virtual void rewrite(const ir::Stmt& stmt) { copy(stmt); }

  // Builds the same statement on the new operands, rewriting its blocks.
  void copy(const ir::Stmt& stmt);
  // Builds the block's statements in the current block, and gives its yields. A block may be built many
  // times.
  ir::Values rewrite_block(const ir::Block& block, const ir::Values& args = {});

  // Builds an if on the new condition of the old one. `side` builds what stands for each block, and gives the
  // yields.
  ir::Values rewrite_if(const ir::Stmt& stmt, const std::function<ir::Values(const ir::Block&)>& side);

  // From the old program's values to the new one's.
  ir::Value* get(const ir::Value* old) const;
  ir::Values get(std::span<ir::Value* const> old) const;
  void bind(const ir::Value* old, ir::Value* value) { values_[old->id] = value; }
  void bind(const ir::Values& old, const ir::Values& values);

  ir::Builder& builder() const { return *builder_; }

  // For passes that make functions of their own: starts building `target` from `source`, with the same
  // parameters.
  void begin_function(const ir::Function& source, ir::Function& target);
  // For passes that rebuild a block which no statement owns, in its own function and at the builder's current
  // place. Values from outside the block stand for themselves.
  void begin_block(const ir::Block& source, ir::Builder& builder);
  // A function that is not listed is called as it is.
  std::unordered_map<const ir::Function*, ir::Function*> callees;

 private:
  ir::Values build(const ir::Stmt& stmt, const ir::Values& operands);

  std::unique_ptr<ir::Builder> own_builder_;
  ir::Builder* builder_ = nullptr;
  ir::Values values_;
};

// The values from `first` on, less the last `dropped`.
inline ir::Values slice(const ir::Values& values, int first, int dropped = 0) {
  return {values.begin() + first, values.end() - dropped};
}

inline ir::Values concat(ir::Values front, const ir::Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace stanpede::passes
