// The parser's rules for statements.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/parse/keywords.hpp"
#include "syntax/parse/parser.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

constexpr Operator kCompoundAssignments[] = {Operator::Add,    Operator::Subtract,    Operator::Multiply,
                                             Operator::Divide, Operator::EltMultiply, Operator::EltDivide};

bool is_assignable(const Expr& e) {
  if (e.kind != ExprKind::Tuple) return variable_of(e).kind == ExprKind::Variable;
  return std::all_of(e.operands.begin(), e.operands.end(), is_assignable);
}

}  // namespace

std::vector<Stmt> Parser::statements(Place place) {
  const Location open = peek().where;
  expect("{");
  std::vector<Stmt> list;
  while (!accept("}")) {
    if (peek().kind == TokenKind::End) throw InputError(open, "this '{' is never closed", "Add a '}'.");
    if (at_type()) {
      declarations(place, list);
    } else {
      list.push_back(statement());
    }
  }
  return list;
}

// What an `if` or a loop controls. A lone declaration gets a block of its own.
Stmt Parser::body() {
  if (!at_type()) return statement();
  Stmt block{.where = peek().where};
  declarations(Place::Local, block.body);
  return block;
}

Stmt Parser::statement() {
  const Nested nested(*this);
  const size_t start = position_;
  Stmt stmt{.where = peek().where};
  if (at("{") && !at_array()) {
    stmt.body = statements(Place::Local);
  } else if (at("if") || at("while")) {
    conditional(stmt);
    if (stmt.kind == StmtKind::If) alternatives(stmt);
  } else if (accept("for")) {
    for_loop(stmt);
  } else if (at("profile") &&
             (!keywords_as_names_.contains("profile") || peek(2).kind == TokenKind::String)) {
    take();
    stmt.kind = StmtKind::Profile;
    expect("(");
    stmt.name = string_literal().name;
    expect(")");
    stmt.body = statements(Place::Local);
  } else if (!accept(";")) {
    simple_statement(stmt);
    expect(";");
  }
  mark(Construct::Statement, start);
  return stmt;
}

// Whether the brace starts an array on the left of a `~`. Unlike a block, that holds no `;` and no empty
// braces.
bool Parser::at_array() const {
  size_t ahead = 0;
  for (int depth = 0; ahead == 0 || depth > 0; ++ahead) {
    if (at(";", ahead) || (at("{", ahead) && at("}", ahead + 1)) || peek(ahead).kind == TokenKind::End)
      return false;
    depth += at("{", ahead) - at("}", ahead);
  }
  return peek(ahead).kind == TokenKind::Symbol && !at("{", ahead) && !at("}", ahead) && !at(";", ahead);
}

void Parser::conditional(Stmt& stmt) {
  stmt.kind = take().text == "if" ? StmtKind::If : StmtKind::While;
  expect("(");
  stmt.operands.push_back(expression());
  expect(")", at("=") ? "To compare, write '=='." : "");
  stmt.body.push_back(body());
}

// The else-ifs and the else that follow an `if`.
void Parser::alternatives(Stmt& first) {
  std::vector<size_t> starts;
  Stmt* last = &first;
  while (at("else") && at("if", 1)) {
    take();
    if (++else_ifs_ > kMaxChoices) {
      throw InputError(peek().where, fmt::format("this chain has more than {} else-ifs", kMaxChoices),
                       "Look the cases up in an array.");
    }
    starts.push_back(position_);
    last = &last->body.emplace_back(Stmt{.where = peek().where});
    conditional(*last);
  }
  if (accept("else")) last->body.push_back(body());
  for (; !starts.empty(); starts.pop_back(), --else_ifs_) mark(Construct::Statement, starts.back());
}

void Parser::for_loop(Stmt& stmt) {
  constexpr const char* kForms = "A loop is written for (n in 1:N), or for (x in container).";
  expect("(", kForms);
  if (at_type() && !at("in", 1)) fail_expecting("a name", kForms);
  stmt.name = new_name().text;
  expect("in", kForms);
  stmt.operands.push_back(expression());
  stmt.kind = accept(":") ? StmtKind::For : StmtKind::ForEach;
  if (stmt.kind == StmtKind::For) stmt.operands.push_back(expression());
  expect(")", kForms);
  stmt.body.push_back(body());
}

void Parser::simple_statement(Stmt& stmt) {
  if (at("break") || at("continue")) {
    stmt.kind = take().text == "break" ? StmtKind::Break : StmtKind::Continue;
  } else if (accept("return")) {
    stmt.kind = StmtKind::Return;
    if (!at(";")) stmt.operands.push_back(expression());
  } else if (at("print") || at("reject") ||
             (at("fatal_error") && !keywords_as_names_.contains("fatal_error"))) {
    stmt.kind = at("print") ? StmtKind::Print : at("reject") ? StmtKind::Reject : StmtKind::FatalError;
    take();
    stmt.operands = printables();
  } else if ((at("target") && !at("(", 1)) || (at("jacobian") && at("+=", 1))) {
    stmt.kind = take().text == "target" ? StmtKind::AddTarget : StmtKind::AddJacobian;
    expect("+=", "The log density can only be added to. Read it with target().");
    stmt.operands.push_back(expression());
  } else if (is_reserved(peek().text) && !at("target")) {
    fail_expecting("a statement", at("else") ? "This 'else' follows no 'if'."
                                  : at("{", 1) || at("transformed") || at("generated")
                                      ? "Is a '}' missing before this block?"
                                      : "");
  } else if (!accept_assignment(stmt)) {
    Expr first = expression();
    if (accept("~")) return tilde(stmt, std::move(first));
    if (first.kind != ExprKind::Call) {
      fail_expecting("'=', '+=' or '~'",
                     "A statement assigns to a variable, gives a distribution or calls a function.");
    }
    stmt.kind = StmtKind::Call;
    stmt.operands.push_back(std::move(first));
  }
}

std::vector<Expr> Parser::printables() {
  expect("(");
  std::vector<Expr> items;
  do {
    items.push_back(peek().kind == TokenKind::String ? string_literal() : argument());
  } while (accept(","));
  close_list(")");
  return items;
}

// Leaves the cursor where it was if the statement is not an assignment.
bool Parser::accept_assignment(Stmt& stmt) {
  if (peek().kind != TokenKind::Word && !at("(")) return false;
  refuse_unknown_type();
  const size_t start = position_;
  const size_t marked = extents_.size();
  Expr place = postfix();
  for (const Operator op : kCompoundAssignments) {
    if (at(std::string(spelling(op)) + "=")) stmt.op = op;
  }
  if (at_arrow()) {
    older_.record(take().where, "'<-'");
  } else if (stmt.op == Operator::None && !at("=")) {
    position_ = start;
    extents_.resize(marked);
    return false;
  }
  take();
  if (!is_assignable(place)) {
    throw InputError(stmt.where, "cannot assign to this expression",
                     "The left side is a variable, a part of one, or a tuple of those.");
  }
  stmt.kind = StmtKind::Assign;
  stmt.operands.push_back(std::move(place));
  stmt.operands.push_back(expression());
  return true;
}

// `a <- b` assigns, unless it is the comparison a < -b on the left of a `~`.
bool Parser::at_arrow() const {
  if (!at("<") || !at("-", 1) || peek(1).text.data() != peek().text.data() + 1) return false;
  for (size_t ahead = 2; !at(";", ahead) && peek(ahead).kind != TokenKind::End; ++ahead) {
    if (at("~", ahead)) return peek(ahead).where.line != peek().where.line;
  }
  return true;
}

void Parser::tilde(Stmt& stmt, Expr variate) {
  if (peek().kind != TokenKind::Word) fail_expecting("a distribution", "For example: y ~ normal(mu, sigma);");
  const size_t start = position_;
  Expr call{.kind = ExprKind::Call, .where = peek().where, .name = std::string(take().text)};
  expect("(", "For example: y ~ normal(mu, sigma);");
  if (!accept(")")) call.operands = expressions(")");
  mark(Construct::Call, start);
  call.operands.insert(call.operands.begin(), std::move(variate));
  stmt.kind = StmtKind::Tilde;
  stmt.operands.push_back(std::move(call));
  if (!accept("T")) return;

  constexpr const char* kForms = "A truncation is written T[lower, upper], T[lower, ] or T[, upper].";
  auto truncation = std::make_unique<Truncation>();
  expect("[", kForms);
  if (!at(",")) truncation->lower = expression();
  expect(",", kForms);
  if (!at("]")) truncation->upper = expression();
  expect("]", kForms);
  if (truncation->lower.present() || truncation->upper.present()) stmt.truncation = std::move(truncation);
}

}  // namespace stanpede::syntax
