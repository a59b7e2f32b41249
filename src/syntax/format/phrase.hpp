// A program as it was written: a tree whose leaves are its tokens, each with the comments before it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "syntax/parsed_program.hpp"

namespace stanpede::syntax {

// A comment, or an #include that stays as it is.
struct Remark {
  std::string text;  // its later lines are indented relative to its first
  int newlines = 0;  // before it
  bool is_include = false;

  bool ends_line() const { return !text.starts_with("/*"); }
};

struct Phrase {
  Construct construct = Construct::Token;
  std::vector<Phrase> parts;  // the last of a Program is an empty token, which has the closing remarks

  // Of a token.
  std::string text;
  Location where;
  std::vector<Remark> remarks;
  int newlines = 0;      // before it, after the remarks
  bool dropped = false;  // see sweep()

  bool is(Construct wanted) const { return construct == wanted; }
  bool is(std::string_view token) const { return text == token; }
  const Phrase& first_token() const { return parts.empty() ? *this : parts.front().first_token(); }
  Phrase& first_token() { return parts.empty() ? *this : parts.front().first_token(); }

  template <class Visit>
  void for_each_token(const Visit& visit) {
    if (is(Construct::Token)) visit(*this);
    for (Phrase& part : parts) part.for_each_token(visit);
  }
};

// Whether the brackets of a type are [] or [,] and so on.
inline bool lacks_sizes(const Phrase& list) { return list.parts[1].is(",") || list.parts[1].is("]"); }

// Throws InputError if the #include lines are to stay, and one of them holds just a piece of a construct.
Phrase phrase_program(const ParsedProgram& program, bool inline_includes);

// Removes the dropped tokens, and the phrases that this empties. Their remarks go to the next token.
void sweep(Phrase& program);

}  // namespace stanpede::syntax
