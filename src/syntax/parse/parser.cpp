#include "syntax/parse/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/names.hpp"
#include "syntax/parse/keywords.hpp"

namespace stanpede::syntax {
namespace {

constexpr const char* kBlockOrder =
    "The blocks are, in order: functions, data, transformed data, parameters, transformed parameters, model, "
    "generated quantities.";

std::string quote(const Token& token) {
  constexpr size_t kShown = 40;
  if (token.kind == TokenKind::End) return "the end of the file";
  return token.kind == TokenKind::String ? "a string" : fmt::format("'{}'", token.text.substr(0, kShown));
}

}  // namespace

Parser::Parser(std::span<const Token> tokens, Dialect dialect, OlderSyntax& older)
    : tokens_(tokens), library_(dialect == Dialect::Library), older_(older) {}

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (++parser_.nesting_ > kMaxNesting) {
    throw InputError(parser_.peek().where, fmt::format("this is nested more than {} deep", kMaxNesting),
                     "Move the inner parts to variables or functions.");
  }
}

const Token& Parser::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& Parser::take() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool Parser::accept(std::string_view text) {
  if (!at(text)) return false;
  ++position_;
  return true;
}

void Parser::expect(std::string_view text, const std::string& hint) {
  if (accept(text)) return;
  if (text == ";" && tokens_[position_ - 1].where.line != peek().where.line) {
    Location after = tokens_[position_ - 1].where;
    after.column += std::exchange(after.length, 1);
    throw InputError(after, "expected ';' at the end of this line", hint);
  }
  fail_expecting(fmt::format("'{}'", text), hint);
}

void Parser::close_list(std::string_view closer) {
  if (!accept(closer)) fail_expecting(fmt::format("',' or '{}'", closer));
}

void Parser::fail_expecting(const std::string& wanted, const std::string& hint) const {
  throw InputError(peek().where, fmt::format("expected {}, but found {}", wanted, quote(peek())), hint);
}

// Notes that the tokens from `start` up to the cursor make one construct.
void Parser::mark(Construct construct, size_t start) {
  extents_.push_back({construct, static_cast<uint32_t>(start), static_cast<uint32_t>(position_)});
}

// How far ahead the token is that follows the brackets at `ahead`, if there are any.
size_t Parser::past_brackets(size_t ahead) const {
  if (!at("[", ahead) && !at("(", ahead)) return ahead;
  int depth = 0;
  do {
    depth += (at("[", ahead) || at("(", ahead)) - (at("]", ahead) || at(")", ahead));
    ++ahead;
  } while (depth > 0 && peek(ahead).kind != TokenKind::End);
  return ahead;
}

const Token& Parser::new_name() {
  if (peek().kind != TokenKind::Word) fail_expecting("a name");
  const Token& name = take();
  if (is_reserved(name.text)) {
    throw InputError(name.where, fmt::format("'{}' is a reserved word", name.text), "Choose another name.");
  }
  if (!library_ && name.text.ends_with("__")) {
    throw InputError(name.where, "names that end in '__' are reserved", "Choose another name.");
  }
  if (is_newer_keyword(name.text)) {
    older_.record(name.where, fmt::format("'{}' as a name", name.text));
    keywords_as_names_.insert(name.text);
  }
  return name;
}

bool Parser::accept_words(std::string_view words) {
  const std::vector<std::string_view> wanted = split(words, " ");
  for (size_t k = 0; k < wanted.size(); ++k) {
    if (!at(wanted[k], k)) return false;
  }
  position_ += wanted.size();
  return true;
}

Program Parser::program() {
  Program program;
  if (accept("functions")) {
    expect("{");
    while (!accept("}")) program.functions.push_back(function());
    mark(Construct::Section, 0);
  }
  for (int k = 0; k < kBlockCount; ++k) {
    const auto which = static_cast<Block>(k);
    const size_t start = position_;
    if (!accept_words(spelling(which))) continue;
    program.blocks[k] = block(which);
    mark(Construct::Section, start);
  }
  if (peek().kind != TokenKind::End) fail_between_blocks();
  return program;
}

Program Parser::bare_functions() {
  Program program;
  while (peek().kind != TokenKind::End) program.functions.push_back(function());
  return program;
}

std::vector<Stmt> Parser::block(Block which) {
  if (which == Block::Model) return statements(Place::Local);
  if (which != Block::Data && which != Block::Parameters) return statements(Place::Computed);
  std::vector<Stmt> variables;
  expect("{");
  while (!accept("}")) {
    if (accept(";")) continue;
    if (!at_type()) fail_expecting_type("a declaration or '}'");
    declarations(Place::Input, variables);
  }
  return variables;
}

void Parser::fail_between_blocks() {
  const Location where = peek().where;
  std::vector<std::string> names = {"functions"};
  for (int k = 0; k < kBlockCount; ++k) names.emplace_back(spelling(static_cast<Block>(k)));
  for (const std::string& name : names) {
    if (accept_words(name)) {
      throw InputError(where, fmt::format("the {} block is repeated or out of order", name), kBlockOrder);
    }
  }
  std::string found(peek().text);
  if (peek(1).kind == TokenKind::Word) found += fmt::format(" {}", peek(1).text);
  const std::string suggestion = suggest(found, names);
  fail_expecting("the name of a block", suggestion.empty() ? kBlockOrder : suggestion);
}

Function Parser::function() {
  const size_t start = position_;
  Function function;
  if (!accept("void")) {
    if (!at_type()) fail_expecting_type("a function's result type, 'void' or '}'");
    function.result = unsized_type();
  }
  const Token& name = new_name();
  function.name = name.text;
  function.where = name.where;
  expect("(", "The functions block holds only functions, such as: real twice(real x) { return 2 * x; }");
  if (!accept(")")) {
    do {
      function.parameters.push_back(parameter());
    } while (!function.parameters.back().variadic && accept(","));
    close_list(")");
  }
  function.defined = !accept(";");
  function.body.where = peek().where;
  if (function.defined && at("{")) {
    function.body.body = statements(Place::Local);
  } else if (function.defined) {
    older_.record(peek().where, "a function without braces");
    function.body.body.push_back(statement());
  }
  mark(Construct::Function, start);
  return function;
}

Parameter Parser::parameter() {
  Parameter parameter;
  parameter.data_only = accept("data");
  parameter.type = unsized_type();
  parameter.variadic = parameter.type.is(Base::Any) && accept("...");
  const Token& name = new_name();
  parameter.name = name.text;
  parameter.where = name.where;
  return parameter;
}

}  // namespace stanpede::syntax
