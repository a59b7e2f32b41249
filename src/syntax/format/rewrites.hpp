// Changes to how a program is written that leave its meaning alone. Each takes the whole program.
#pragma once

#include "syntax/format/phrase.hpp"

namespace stanpede::syntax {

// x[, 1] becomes x[:, 1], f(y |) becomes f(y), and a lower bound comes before an upper.
void settle_spellings(Phrase& program);

// Brackets stay only where an operation is an operand.
void drop_needless_brackets(Phrase& program);

// Every loop and branch gets braces, but for `else if`.
void add_braces(Phrase& program);

void strip_comments(Phrase& program);

// Writes older syntax as today's, where that has a direct equivalent, and drops forward declarations.
void modernize(Phrase& program, const Program& checked);

}  // namespace stanpede::syntax
