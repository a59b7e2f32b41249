// Integers wrap, as they do in CmdStan. But a size that has wrapped would silently make another model, so the
// arithmetic behind sizes and the bounds of loops is guarded.
#pragma once

#include <unordered_set>

#include "syntax/ast.hpp"

namespace stanpede::lower {

// The expressions of type int whose values may reach a size or a loop's bound, through variables and the
// user's functions. For `n *= k` it holds the place, `n`.
using SizeArithmetic = std::unordered_set<const syntax::Expr*>;

SizeArithmetic find_size_arithmetic(const syntax::Program& program);

}  // namespace stanpede::lower
