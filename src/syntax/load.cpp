#include "syntax/load.hpp"

#include "syntax/parse/parser.hpp"

namespace stanpede::syntax {

Function parse_library_function(const std::shared_ptr<const SourceFile>& file, size_t offset, int line) {
  OlderSyntax unreported;
  return Parser(lex_definition(file, offset, line), Dialect::Library, unreported).function();
}

}  // namespace stanpede::syntax
