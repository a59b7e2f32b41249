// The formatter's safeguard.
#pragma once

#include "syntax/ast.hpp"

namespace stanpede::syntax {

// Whether the function has no body here, but has one elsewhere in the program.
bool is_forward_declaration(const Function& function, const Program& program);

// Whether two checked programs differ only in positions, forward declarations, and braces around a lone
// statement that a loop or a branch controls.
bool same_meaning(const Program& a, const Program& b);

}  // namespace stanpede::syntax
