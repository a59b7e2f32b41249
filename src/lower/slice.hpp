// The statements of the transformed parameters and generated quantities that some chosen variables need.
//
// Each top-level statement that draws random numbers has a stream of its own, and keeps either all its draws
// or none. So a variable gets the same numbers in every slice.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::lower {

class Slice {
 public:
  struct Step {
    const syntax::Stmt* stmt;
    std::optional<int> stream;
  };

  // With every statement.
  explicit Slice(const syntax::Program& program);
  Slice(const Slice&) = delete;

  // A block runs if a chosen variable is in it or after it. Then its prints and rejections are kept too.
  void narrow_to(const std::vector<const syntax::Declaration*>& chosen);

  const std::vector<Step>& of(syntax::Block block) const { return steps_[static_cast<int>(block)]; }

 private:
  std::array<std::vector<Step>, syntax::kBlockCount> steps_;
  std::list<syntax::Stmt> pruned_;
};

}  // namespace stanpede::lower
