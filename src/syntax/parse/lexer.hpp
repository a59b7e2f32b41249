// Text to tokens.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/source.hpp"
#include "syntax/older_syntax.hpp"

namespace stanpede::syntax {

// Keywords are Words: which of them may also be names depends on the age of the program.
enum class TokenKind : std::uint8_t { Word, Symbol, Int, Real, Imaginary, String, End };

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;  // in the file that `where` holds; a string keeps its quotes
  Location where;
};

// A comment or an #include: text that the parser does not see.
struct Aside {
  std::string_view text;
  const SourceFile* file = nullptr;
  uint32_t next_token = 0;
  bool is_include = false;
};

struct LexedProgram {
  std::vector<Token> tokens;  // with those of the included files, then an End
  std::vector<Aside> asides;
  std::vector<std::shared_ptr<const SourceFile>> files;  // the program's, then one for each #include in turn
};

struct Includes {
  std::vector<std::string> folders;        // searched before the program's own folder
  std::vector<std::string> later_folders;  // and after it
  // If there are any, these answer the #include lines in turn, in place of files on disk.
  std::vector<SourceFile> stored;
};

LexedProgram lex_program(SourceFile source, const Includes& includes, OlderSyntax& older);

// The tokens from `offset` to the brace that closes a library definition, then an End.
std::vector<Token> lex_definition(const std::shared_ptr<const SourceFile>& file, size_t offset, int line);

}  // namespace stanpede::syntax
