// The largest programs that the front end takes. Past these it refuses, rather than run out of stack or
// memory.
#pragma once

#include <cstddef>

#include "platform/files.hpp"

namespace stanpede::syntax {

constexpr size_t kMaxSourceBytes = size_t{16} << 20U;  // with all that it includes
constexpr SizeLimit kSourceLimit{kMaxSourceBytes,
                                 "a program may have 16 MB. Move its numbers to the data file."};
constexpr size_t kMaxIncludes = 10'000;
constexpr size_t kMaxTokens = 2'000'000;
constexpr int kMaxIncludeDepth = 32;
constexpr int kMaxNesting = 400;            // of brackets and statements
constexpr int kMaxExpressionHeight = 1000;  // a whole chain is one level
// The links of a chain, with those of the chains around it. The checker and the lowering follow chains with
// loops; lighter walks recurse, within 8 MB of stack.
constexpr int kMaxChainLinks = 20'000;  // a + b + ...
constexpr int kMaxChoices = 5'000;      // else-ifs, or a ? b : c ? d : ..., which take longer to compile

}  // namespace stanpede::syntax
