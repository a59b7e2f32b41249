// The formatter.
#pragma once

#include <string>

#include "syntax/parsed_program.hpp"

namespace stanpede::syntax {

struct FormatOptions {
  int line_length = 78;
  bool modernize = false;
  bool drop_brackets = false;
  bool add_braces = false;
  bool inline_includes = false;
  bool strip_comments = false;
};

struct Formatted {
  std::string text;
  OlderSyntax older;  // that it still has
};

// `program` must be checked. Users save the result over their source, so it is read back first: if its
// meaning or its comments have changed, this throws InternalError.
Formatted format_program(const ParsedProgram& program, const FormatOptions& options);

}  // namespace stanpede::syntax
