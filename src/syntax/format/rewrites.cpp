#include "syntax/format/rewrites.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "syntax/format/meaning.hpp"
#include "syntax/names.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

Phrase token(std::string text) { return {.text = std::move(text)}; }

template <class... Parts>
Phrase make(Construct construct, Parts... parts) {
  Phrase phrase{construct};
  (phrase.parts.push_back(std::move(parts)), ...);
  return phrase;
}

// Inner phrases first.
template <class Rewrite>
void for_each_phrase(Phrase& phrase, const Rewrite& rewrite) {
  for (Phrase& part : phrase.parts) for_each_phrase(part, rewrite);
  rewrite(phrase);
}

void drop_ends(Phrase& phrase) { phrase.parts.front().dropped = phrase.parts.back().dropped = true; }

// Spellings

void write_empty_ranges(std::vector<Phrase>& indexes) {
  for (size_t k = 1; k < indexes.size(); ++k) {
    const bool starts_index = k == 1 || indexes[k - 1].is(",");
    if (starts_index && (indexes[k].is(",") || indexes[k].is("]"))) {
      indexes.insert(indexes.begin() + static_cast<std::ptrdiff_t>(k), make(Construct::Range, token(":")));
    }
  }
}

// <, a word, =, a value, a comma, and the same again
void order_bounds(std::vector<Phrase>& parts) {
  if (parts.size() < 9 || parts[1].is("lower") || parts[1].is("offset")) return;
  std::swap_ranges(parts.begin() + 1, parts.begin() + 4, parts.begin() + 5);
}

// Brackets

bool is_operation(const Phrase& phrase) {
  return phrase.is(Construct::Binary) || phrase.is(Construct::Unary) || phrase.is(Construct::Conditional);
}

bool holds_operands(const Phrase& phrase) {
  const bool is_loop_range =
      std::ranges::any_of(phrase.parts, [](const Phrase& part) { return part.is(":"); });
  return is_operation(phrase) || is_loop_range || phrase.is(Construct::Part) || phrase.is(Construct::Bounds);
}

void drop_brackets(Phrase& phrase, bool is_operand) {
  if (!phrase.is(Construct::Brackets)) {
    const bool operands = holds_operands(phrase);
    for (Phrase& part : phrase.parts) drop_brackets(part, operands);
    return;
  }
  Phrase& inner = phrase.parts[1];
  if (!is_operand || !is_operation(inner)) {
    drop_ends(phrase);
    inner.first_token().newlines = phrase.parts.front().newlines;
  }
  drop_brackets(inner, is_operand);
}

// Braces

bool is_if(const Phrase& phrase) { return phrase.is(Construct::Statement) && phrase.parts[0].is("if"); }

void brace(Phrase& body) {
  if (!body.is(Construct::Block)) body = make(Construct::Block, token("{"), std::move(body), token("}"));
}

void brace_bodies(Phrase& statement) {
  if (!statement.is(Construct::Statement)) return;
  std::vector<Phrase>& parts = statement.parts;
  if (!is_if(statement) && !parts[0].is("for") && !parts[0].is("while")) return;
  brace(parts[2]);
  if (parts.size() == 3 || is_if(parts[4])) return;
  brace(parts[4]);
  if (parts[4].parts.size() == 3 && is_if(parts[4].parts[1])) drop_ends(parts[4]);
}

// Older syntax

class Modernizer {
 public:
  explicit Modernizer(const Program& checked) {
    for (const Function& function : checked.functions) {
      if (is_forward_declaration(function, checked)) needless_.insert(place(function.where));
    }
    for_each_statement(checked, [&](const Stmt& stmt) {
      if (stmt.kind == StmtKind::AddTarget) increments_.insert(place(stmt.where));
      for (const Expr* e : expressions_of(stmt)) note_calls(*e);
      if (stmt.kind == StmtKind::Tilde) calls_.erase(place(stmt.operands[0].where));
    });
  }

  void rewrite(Phrase& phrase) const {
    switch (phrase.construct) {
      case Construct::Token: return comments(phrase.remarks);
      case Construct::Function: return function(phrase);
      case Construct::Declaration: return declaration(phrase.parts);
      case Construct::Type: return unsized_array(phrase);
      case Construct::Statement: return statement(phrase.parts);
      case Construct::Call:
        return choices_.contains(place(phrase.parts[0].where)) ? if_else(phrase)
                                                               : call(phrase.parts[0], phrase.parts[1].parts);
      default: return;
    }
  }

 private:
  using Place = std::tuple<const SourceFile*, int, int>;
  static Place place(const Location& where) { return {where.file.get(), where.line, where.column}; }

  // The checker has given each call today's name. Where it had to convert an argument, that is not enough.
  void note_calls(const Expr& e) {
    if (std::ranges::count(e.operands, ExprKind::ArrayFor, &Expr::kind) > 0) return;
    if (e.kind == ExprKind::Target || (e.kind == ExprKind::Call && e.name != "hypot")) {
      calls_.emplace(place(e.where), e.kind == ExprKind::Target ? "target" : e.name);
    }
    if (e.kind == ExprKind::Conditional && e.operands[1].op == Operator::Multiply) {
      choices_.emplace(place(e.where), e.operands[1].operands[0].type.is(Base::Int));
    }
    for (const Expr& operand : e.operands) note_calls(operand);
  }

  static void comments(std::vector<Remark>& remarks) {
    for (Remark& remark : remarks) {
      if (!remark.is_include && remark.text.starts_with('#')) remark.text.replace(0, 1, "//");
    }
  }

  void function(Phrase& function) const {
    Phrase& body = function.parts.back();
    if (!body.is(";")) return brace(body);
    if (needless_.contains(place(function.parts[1].where)))
      function.for_each_token([](Phrase& t) { t.dropped = true; });
  }

  static void make_array(Phrase& type, Phrase dimensions) {
    Phrase word = token("array");
    word.remarks.swap(type.first_token().remarks);
    word.newlines = type.first_token().newlines;
    type.parts.insert(type.parts.begin(), {std::move(word), std::move(dimensions)});
  }

  // real x[N];
  static void declaration(std::vector<Phrase>& parts) {
    if (!parts[2].is(Construct::List)) return;
    make_array(parts[0], std::move(parts[2]));
    parts.erase(parts.begin() + 2);
  }

  // real[,] x
  static void unsized_array(Phrase& type) {
    if (type.parts.size() != 2 || !type.parts[1].is(Construct::List) || !lacks_sizes(type.parts[1])) return;
    Phrase dimensions = std::move(type.parts[1]);
    type.parts.pop_back();
    make_array(type, std::move(dimensions));
  }

  void statement(std::vector<Phrase>& parts) const {
    if (parts.size() > 2 && parts[1].is("<")) {
      parts[1].text = "=";
      parts[2].dropped = true;
    } else if (parts[0].is(Construct::Call) && increments_.contains(place(parts[0].first_token().where))) {
      Phrase name = std::move(parts[0].parts[0]);
      Phrase value = std::move(parts[0].parts[1]);
      name.text = "target";
      value.construct = Construct::Brackets;
      drop_ends(value);
      parts[0] = std::move(name);
      parts.insert(parts.begin() + 1, {token("+="), std::move(value)});
    }
  }

  // if_else(c, a, b) becomes (c ? a : b), and stays a real.
  void if_else(Phrase& call) const {
    std::vector<Phrase> parts = std::move(call.parts[1].parts);
    const auto enclose = [](Phrase& e) {
      e = make(Construct::Brackets, token("("), std::move(e), token(")"));
    };
    if (parts[1].is(Construct::Conditional)) enclose(parts[1]);
    if (choices_.at(place(call.parts[0].where))) {
      if (is_operation(parts[3])) enclose(parts[3]);
      parts[3] = make(Construct::Binary, std::move(parts[3]), token("*"), token("1.0"));
    }
    parts[2].text = "?";
    parts[4].text = ":";
    Phrase choice{Construct::Conditional};
    std::move(parts.begin() + 1, parts.end() - 1, std::back_inserter(choice.parts));
    call.parts[0].dropped = true;
    call = make(Construct::Brackets, std::move(call.parts[0]), std::move(parts.front()), std::move(choice),
                std::move(parts.back()));
  }

  void call(Phrase& name, std::vector<Phrase>& arguments) const {
    const auto today = calls_.find(place(name.where));
    if (today == calls_.end()) return;
    name.text = today->second;
    if (is_conditional(name.text) && arguments.size() > 3) arguments[2].text = "|";
  }

  std::set<Place> needless_;
  std::set<Place> increments_;
  std::map<Place, std::string> calls_;
  std::map<Place, bool> choices_;  // whether the first value is an int
};

}  // namespace

void settle_spellings(Phrase& program) {
  for_each_phrase(program, [](Phrase& phrase) {
    if (phrase.is(Construct::Bounds)) order_bounds(phrase.parts);
    if (phrase.is(Construct::Part)) write_empty_ranges(phrase.parts[1].parts);
    if (phrase.is(Construct::List) && phrase.parts.size() == 4)
      phrase.parts[2].dropped = phrase.parts[2].is("|");
  });
  sweep(program);
}

void drop_needless_brackets(Phrase& program) {
  drop_brackets(program, false);
  sweep(program);
}

void add_braces(Phrase& program) {
  for_each_phrase(program, brace_bodies);
  sweep(program);
}

// The lines that a comment took count as empty ones.
void strip_comments(Phrase& program) {
  program.for_each_token([](Phrase& token) {
    int newlines = 0;
    for (Remark& remark : std::exchange(token.remarks, {})) {
      newlines += remark.newlines;
      if (!remark.is_include) continue;
      remark.newlines = std::exchange(newlines, 0);
      token.remarks.push_back(std::move(remark));
    }
    token.newlines += newlines;
  });
}

void modernize(Phrase& program, const Program& checked) {
  const Modernizer modernizer(checked);
  for_each_phrase(program, [&](Phrase& phrase) { modernizer.rewrite(phrase); });
  sweep(program);
}

}  // namespace stanpede::syntax
