// Tokens to an unchecked tree, by recursive descent.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/ast.hpp"
#include "syntax/older_syntax.hpp"
#include "syntax/parse/extent.hpp"
#include "syntax/parse/lexer.hpp"

namespace stanpede::syntax {

enum class Dialect : bool { Stan, Library };

class Parser {
 public:
  Parser(std::span<const Token> tokens, Dialect dialect, OlderSyntax& older);

  Program program();
  Program bare_functions();  // all that a .stanfunctions file holds
  Function function();

  // What has been parsed, each construct after those inside it.
  std::vector<Extent> take_extents() { return std::move(extents_); }

 private:
  // Only a block's own variables may have constraints, and those read from outside have no initial value.
  enum class Place : std::uint8_t { Local, Computed, Input };

  // Counts one level of recursion while it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser);
    ~Nested() { --parser_.nesting_; }

   private:
    Parser& parser_;
  };

  // parser.cpp: the cursor, blocks and functions
  const Token& peek(size_t ahead = 0) const;
  const Token& take();
  bool at(std::string_view text, size_t ahead = 0) const { return peek(ahead).text == text; }
  bool accept(std::string_view text);
  void expect(std::string_view text, const std::string& hint = {});
  void close_list(std::string_view closer);
  [[noreturn]] void fail_expecting(const std::string& wanted, const std::string& hint = {}) const;
  void mark(Construct construct, size_t start);
  size_t past_brackets(size_t ahead) const;
  const Token& new_name();
  bool accept_words(std::string_view words);
  std::vector<Stmt> block(Block which);
  [[noreturn]] void fail_between_blocks();
  Parameter parameter();

  // declarations.cpp
  bool at_type() const;
  void refuse_unknown_type() const;
  [[noreturn]] void fail_expecting_type(const std::string& wanted) const;
  Type unsized_type();
  int unsized_dimensions();
  SizedType sized_type(Place place);
  void element_type(SizedType& type, Place place);
  void bounds(SizedType& type);
  template <class ParseMember>
  void tuple_members(ParseMember parse_member);
  void declarations(Place place, std::vector<Stmt>& out);

  // statements.cpp
  std::vector<Stmt> statements(Place place);
  Stmt body();
  Stmt statement();
  bool at_array() const;
  void conditional(Stmt& stmt);
  void alternatives(Stmt& first);
  void for_loop(Stmt& stmt);
  void simple_statement(Stmt& stmt);
  std::vector<Expr> printables();
  bool accept_assignment(Stmt& stmt);
  bool at_arrow() const;
  void tilde(Stmt& stmt, Expr variate);

  // expressions.cpp
  Expr expression();
  Expr arithmetic();
  Expr binary(int least_precedence);
  Expr unary();
  Expr postfix();
  Expr primary();
  Expr named();
  Expr call(const Token& name);
  Expr argument();
  Expr index();
  Expr bracketed();
  Expr container(ExprKind kind, ExprKind comprehension, std::string_view closer);
  Expr string_literal();
  std::vector<Expr> expressions(std::string_view closer);

  std::span<const Token> tokens_;
  std::vector<Extent> extents_;
  size_t position_ = 0;
  int nesting_ = 0;
  int else_ifs_ = 0;          // around the cursor
  size_t copied_tokens_ = 0;  // `vector[N] a, b;` copies its type
  bool library_;
  OlderSyntax& older_;
  std::set<std::string_view> keywords_as_names_;
};

}  // namespace stanpede::syntax
