// Text to tokens.
#pragma once

#include <cstdint>
#include <memory>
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

// The tokens of a program and of the files that it includes, then an End.
std::vector<Token> lex_program(SourceFile source, OlderSyntax& older);

// The tokens from `offset` to the brace that closes a library definition, then an End.
std::vector<Token> lex_definition(const std::shared_ptr<const SourceFile>& file, size_t offset, int line);

}  // namespace stanpede::syntax
