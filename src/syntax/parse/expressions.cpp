// The parser's rules for expressions.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/names.hpp"
#include "syntax/parse/keywords.hpp"
#include "syntax/parse/parser.hpp"

namespace stanpede::syntax {
namespace {

struct Infix {
  Operator op;
  int precedence;
};

// All associate to the left. Prefix operators bind tighter, and powers tighter still.
constexpr int kAdditive = 5;
// clang-format off
constexpr Infix kInfixes[] = {
    {Operator::Or, 1},
    {Operator::And, 2},
    {Operator::Equal, 3}, {Operator::NotEqual, 3},
    {Operator::Less, 4}, {Operator::LessEqual, 4}, {Operator::Greater, 4}, {Operator::GreaterEqual, 4},
    {Operator::Add, kAdditive}, {Operator::Subtract, kAdditive},
    {Operator::Multiply, 6}, {Operator::Divide, 6}, {Operator::Modulo, 6},
    {Operator::EltMultiply, 6}, {Operator::EltDivide, 6},
    {Operator::IntDivide, 7}, {Operator::LeftDivide, 7},
};
// clang-format on

const Infix* find_infix(const Token& token) {
  for (const Infix& infix : kInfixes) {
    if (token.text == spelling(infix.op)) return &infix;
  }
  return nullptr;
}

[[noreturn]] void refuse_chain(const Location& where, int most) {
  throw InputError(where, fmt::format("this expression chains more than {} operators", most),
                   "Split it over several statements, or use a loop.");
}

void add_operand(Expr& parent, Expr&& operand) {
  const size_t position = parent.operands.size();
  const bool is_link =
      operand.kind == parent.kind && ((parent.kind == ExprKind::Binary && position == 0) ||
                                      (parent.kind == ExprKind::Conditional && position == 2));
  if (operand.links + is_link >= kMaxChainLinks) refuse_chain(parent.where, kMaxChainLinks);
  if (operand.height + !is_link > kMaxExpressionHeight) {
    throw InputError(
        parent.where,
        fmt::format("this expression has more than {} levels of operators", kMaxExpressionHeight),
        "Split it over several statements.");
  }
  parent.height = std::max(parent.height, static_cast<std::int16_t>(operand.height + !is_link));
  parent.links = std::max(parent.links, static_cast<std::int16_t>(operand.links + is_link));
  parent.operands.push_back(std::move(operand));
}

// Makes `e` the first operand of a new node, which takes its place.
void wrap(Expr& e, ExprKind kind, Operator op, const Location& where) {
  Expr parent{.kind = kind, .op = op, .where = where};
  add_operand(parent, std::move(e));
  e = std::move(parent);
}

std::string without_underscores(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  return digits;
}

int to_int(std::string_view text, const Location& where, const char* hint) {
  const std::string digits = without_underscores(text);
  int value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
    throw InputError(where, "this number is larger than the largest int, 2147483647", hint);
  }
  return value;
}

double to_real(std::string_view text) {
  const std::string digits = without_underscores(text);
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc()) return value;
  const size_t exponent = digits.find_first_of("eE");
  const bool tiny = exponent == std::string::npos ? digits.find_first_not_of('0') == digits.find('.')
                                                  : digits[exponent + 1] == '-';
  return tiny ? 0 : std::numeric_limits<double>::infinity();
}

Expr number(const Token& token) {
  Expr e{.where = token.where};
  if (token.kind == TokenKind::Int) {
    e.kind = ExprKind::Int;
    e.int_value = to_int(token.text, token.where, "Add '.0' to make it a real.");
  } else {
    e.kind = token.kind == TokenKind::Real ? ExprKind::Real : ExprKind::Imaginary;
    e.real_value = to_real(token.text);
  }
  return e;
}

// The lexer takes the `.2` of `pair.2` for a number.
bool is_member_number(const Token& token) {
  return token.kind == TokenKind::Real && token.text.starts_with('.') &&
         token.text.find_first_of("eE") == std::string_view::npos;
}

}  // namespace

Expr Parser::expression() {
  const Nested nested(*this);
  std::vector<std::pair<Expr, size_t>> choices;  // each lacks its last operand; with its first token
  size_t start = position_;
  Expr e = binary(0);
  while (at("?")) {
    if (choices.size() == kMaxChoices) refuse_chain(peek().where, kMaxChoices);
    wrap(e, ExprKind::Conditional, Operator::None, take().where);
    add_operand(e, expression());
    expect(":", "A choice is written: condition ? a : b");
    choices.emplace_back(std::move(e), std::exchange(start, position_));
    e = binary(0);
  }
  for (; !choices.empty(); choices.pop_back()) {
    add_operand(choices.back().first, std::move(e));
    e = std::move(choices.back().first);
    mark(Construct::Conditional, choices.back().second);
  }
  return e;
}

// An expression without comparisons, which a `>` can close.
Expr Parser::arithmetic() { return binary(kAdditive); }

Expr Parser::binary(int least_precedence) {
  const size_t start = position_;
  Expr e = unary();
  for (const Infix* infix = find_infix(peek()); infix && infix->precedence >= least_precedence;
       infix = find_infix(peek())) {
    wrap(e, ExprKind::Binary, infix->op, take().where);
    add_operand(e, binary(infix->precedence + 1));
    mark(Construct::Binary, start);
  }
  return e;
}

Expr Parser::unary() {
  const size_t start = position_;
  for (const Operator op : {Operator::Negate, Operator::Not, Operator::Plus}) {
    if (!at(spelling(op))) continue;
    const Nested nested(*this);
    Expr e{.kind = ExprKind::Unary, .op = op, .where = take().where};
    add_operand(e, unary());
    mark(Construct::Unary, start);
    return e;
  }
  Expr e = postfix();
  if (at("^") || at(".^")) {
    const Nested nested(*this);
    const Operator op = at("^") ? Operator::Power : Operator::EltPower;
    wrap(e, ExprKind::Binary, op, take().where);
    add_operand(e, unary());
    mark(Construct::Binary, start);
  }
  return e;
}

Expr Parser::postfix() {
  const size_t start = position_;
  Expr e = primary();
  while (true) {
    if (accept("[")) {
      wrap(e, ExprKind::Index, Operator::None, e.where);
      do {
        add_operand(e, index());
      } while (accept(","));
      close_list("]");
    } else if (is_member_number(peek())) {
      const Token& member = take();
      wrap(e, ExprKind::Member, Operator::None, member.where);
      e.int_value = to_int(member.text.substr(1), member.where, "A tuple's members count from 1.");
    } else if (at("'")) {
      wrap(e, ExprKind::Unary, Operator::Transpose, take().where);
    } else {
      return e;
    }
    mark(e.kind == ExprKind::Unary ? Construct::Unary : Construct::Part, start);
  }
}

Expr Parser::index() {
  const auto at_end = [this] { return at(",") || at("]"); };
  const size_t start = position_;
  Expr range{.kind = ExprKind::Range, .where = peek().where};
  add_operand(range, at(":") || at_end() ? Expr() : expression());
  if (!accept(":") && range.operands[0].present()) return std::move(range.operands[0]);
  add_operand(range, at_end() ? Expr() : expression());
  if (position_ > start) mark(Construct::Range, start);
  return range;
}

Expr Parser::primary() {
  switch (peek().kind) {
    case TokenKind::Int:
    case TokenKind::Real:
    case TokenKind::Imaginary: return number(take());
    case TokenKind::Word: return named();
    case TokenKind::String:
      if (library_) return string_literal();
      fail_expecting("an expression", "Only print, reject and fatal_error take strings.");
    default: break;
  }
  if (at("(")) return bracketed();
  if (!at("{") && !at("[")) fail_expecting("an expression");
  const size_t start = position_;
  Expr e = at("{") ? container(ExprKind::Array, ExprKind::ArrayFor, "}")
                   : container(ExprKind::RowVector, ExprKind::RowVectorFor, "]");
  mark(Construct::Container, start);
  return e;
}

Expr Parser::named() {
  const size_t start = position_;
  if (at("target")) {
    Expr target{.kind = ExprKind::Target, .where = take().where};
    for (const char* bracket : {"(", ")"}) expect(bracket, "The log density so far is written target().");
    mark(Construct::Call, start);
    return target;
  }
  if (is_reserved(peek().text)) {
    fail_expecting("an expression", at("true") || at("false") ? "Write 1 for true and 0 for false." : "");
  }
  const Token& name = take();
  if (!accept("(")) return {.kind = ExprKind::Variable, .where = name.where, .name = std::string(name.text)};
  Expr e = call(name);
  mark(Construct::Call, start);
  return e;
}

Expr Parser::call(const Token& name) {
  Expr e{.kind = ExprKind::Call, .where = name.where, .name = std::string(name.text)};
  if (accept(")")) return e;
  add_operand(e, argument());
  if (!library_ && at("|") && !is_conditional(e.name)) {
    fail_expecting("',' or ')'",
                   "'|' follows the first argument of a function that ends in _lpdf, _lupdf, "
                   "_lpmf, _lupmf, _cdf, _lcdf or _lccdf.");
  }
  if (!library_ && at(",") && is_conditional(e.name)) {
    if (!e.name.ends_with("_cdf")) fail_expecting("'|'", fmt::format("Write {}(y | ...).", e.name));
    older_.record(peek().where, "a cdf without '|'");
  }
  for (bool more = accept("|") ? !at(")") : accept(","); more; more = accept(",")) add_operand(e, argument());
  close_list(")");
  return e;
}

Expr Parser::argument() {
  Expr e = expression();
  if (library_ && e.kind == ExprKind::Variable && accept("...")) e.kind = ExprKind::Spread;
  return e;
}

// (a), (a,) or (a, b, ...)
Expr Parser::bracketed() {
  const size_t start = position_;
  const Location& open = take().where;
  Expr e = expression();
  const bool is_tuple = accept(",");
  if (is_tuple) {
    wrap(e, ExprKind::Tuple, Operator::None, open);
    for (bool more = !at(")"); more; more = accept(",")) add_operand(e, expression());
  }
  expect(")");
  mark(is_tuple ? Construct::Tuple : Construct::Brackets, start);
  return e;
}

Expr Parser::container(ExprKind kind, ExprKind comprehension, std::string_view closer) {
  Expr e{.kind = kind, .where = take().where};
  if (kind == ExprKind::RowVector && accept(closer)) return e;
  add_operand(e, expression());
  if (library_ && accept("for")) {
    e.kind = comprehension;
    e.name = new_name().text;
    expect("in");
    add_operand(e, expression());
    expect(":");
    add_operand(e, expression());
    expect(closer);
    return e;
  }
  while (accept(",")) add_operand(e, expression());
  close_list(closer);
  return e;
}

Expr Parser::string_literal() {
  if (peek().kind != TokenKind::String) fail_expecting("a string");
  const Token& token = take();
  return {.kind = ExprKind::String,
          .where = token.where,
          .name = std::string(token.text.substr(1, token.text.size() - 2))};
}

std::vector<Expr> Parser::expressions(std::string_view closer) {
  std::vector<Expr> list;
  do {
    list.push_back(expression());
  } while (accept(","));
  close_list(closer);
  return list;
}

}  // namespace stanpede::syntax
