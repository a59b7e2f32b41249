// The parser's rules for types and declarations.
#include <fmt/core.h>

#include <utility>

#include "support/errors.hpp"
#include "syntax/limits.hpp"
#include "syntax/names.hpp"
#include "syntax/parse/keywords.hpp"
#include "syntax/parse/parser.hpp"

namespace stanpede::syntax {
namespace {

constexpr const char* kBareTypes =
    "A function's types have no sizes or constraints: vector v, array[,] real x.";
constexpr const char* kLocalTypes =
    "Constraints belong on the variables declared directly in a block other than the model block.";

std::string type_hint(std::string_view word) {
  if (word == "double" || word == "float") return "Did you mean 'real'?";
  if (word == "integer" || word == "bool") return "Did you mean 'int'?";
  const std::string suggestion = suggest(word, type_words());
  if (!suggestion.empty()) return suggestion;
  return "Types include int, real, vector[N], matrix[M, N], array[N] real and tuple(int, real).";
}

std::string sizes_example(const TypeKeyword& keyword) {
  return fmt::format("For example: {}[{}] x;", keyword.word, keyword.least_sizes == 1 ? "N" : "M, N");
}

Expr* bound_named(SizedType& type, std::string_view word) {
  if (word == "lower") return &type.lower;
  if (word == "upper") return &type.upper;
  if (type.type.base == Base::Int) return nullptr;
  if (word == "offset") return &type.offset;
  return word == "multiplier" ? &type.multiplier : nullptr;
}

std::string_view partner_of(std::string_view bound) {
  if (bound == "lower" || bound == "upper") return bound == "lower" ? "upper" : "lower";
  return bound == "offset" ? "multiplier" : "offset";
}

}  // namespace

bool Parser::at_type() const {
  const std::string_view word = peek().text;
  if (library_ && word == "any") return true;
  if (word != "array" && word != "tuple" && !find_type_keyword(word)) return false;
  return !keywords_as_names_.contains(word) || peek(past_brackets(1)).kind == TokenKind::Word;
}

// A statement that has the shape of a declaration, such as `vectr[N] x;`, is better told as a wrong type.
void Parser::refuse_unknown_type() const {
  if (peek().kind != TokenKind::Word || is_reserved(peek().text)) return;
  const Token& after = peek(at("[", 1) ? past_brackets(1) : 1);
  const bool named = after.kind == TokenKind::Word && after.where.line == peek().where.line;
  if (!named && !(at("<", 1) && at("=", 3))) return;
  const std::string keyword = suggest(peek().text, {"return", "else"});
  throw InputError(peek().where, fmt::format("'{}' is not a type or a keyword", peek().text),
                   keyword.empty() ? type_hint(peek().text) : keyword);
}

void Parser::fail_expecting_type(const std::string& wanted) const {
  fail_expecting(wanted, peek().kind == TokenKind::Word ? type_hint(peek().text) : "");
}

template <class ParseMember>
void Parser::tuple_members(ParseMember parse_member) {
  const Nested nested(*this);
  expect("(", "For example: tuple(int, real)");
  parse_member();
  expect(",", "A tuple has several members, or one and a comma: tuple(int, real), tuple(real,).");
  if (accept(")")) return;
  do {
    parse_member();
  } while (accept(","));
  close_list(")");
}

int Parser::unsized_dimensions() {
  expect("[", kBareTypes);
  int rank = 1;
  while (accept(",")) ++rank;
  if (!accept("]")) fail_expecting("',' or ']'", kBareTypes);
  return rank;
}

Type Parser::unsized_type() {
  const size_t start = position_;
  Type type;
  if (accept("array")) type.array_rank = unsized_dimensions();
  if (accept("tuple")) {
    type.base = Base::Tuple;
    tuple_members([&] { type.members.push_back(unsized_type()); });
    mark(Construct::Type, start);
    return type;
  }
  const TypeKeyword* keyword = find_type_keyword(peek().text);
  if (!keyword && !(library_ && at("any"))) fail_expecting_type("a type");
  const Token& word = take();
  if (at("<") || (keyword && keyword->constrained)) {
    throw InputError(at("<") ? peek().where : word.where, "a function's types cannot be constrained",
                     kBareTypes);
  }
  type.base = keyword ? keyword->base : Base::Any;
  if (at("[") && !type.is_array()) {
    older_.record(peek().where, "'real[] x'");
    type.array_rank = unsized_dimensions();
  }
  mark(Construct::Type, start);
  return type;
}

SizedType Parser::sized_type(Place place) {
  const size_t start = position_;
  SizedType type;
  type.where = peek().where;
  if (library_ && at("any", at("array") ? past_brackets(1) : 0)) {
    type.type = unsized_type();
    return type;
  }
  if (accept("array")) {
    expect("[", "For example: array[N] real x;");
    if (at("]") || at(",")) fail_expecting("a size", "Only a function's types leave out their sizes.");
    type.sizes = expressions("]");
    type.type.array_rank = static_cast<int>(type.sizes.size());
    if (at("array"))
      fail_expecting("the type of the elements", "Give all sizes at once: array[M, N] real x;");
  }
  if (accept("tuple")) {
    type.type.base = Base::Tuple;
    tuple_members([&] { type.type.members.push_back(type.members.emplace_back(sized_type(place)).type); });
  } else {
    element_type(type, place);
  }
  mark(Construct::Type, start);
  return type;
}

void Parser::element_type(SizedType& type, Place place) {
  const TypeKeyword* keyword = find_type_keyword(peek().text);
  if (!keyword) fail_expecting_type("a type");
  const Location where = take().where;
  type.type.base = keyword->base;
  if (place == Place::Local && (keyword->constrained || at("<"))) {
    throw InputError(at("<") ? peek().where : where, "a local variable cannot be constrained", kLocalTypes);
  }
  if (keyword->constrained) {
    type.constraint = keyword->word;
  } else if (at("<")) {
    bounds(type);
  }
  if (keyword->most_sizes == 0) {
    if (at("["))
      fail_expecting("a name", fmt::format("An array is declared as: array[N] {} x;", keyword->word));
    return;
  }
  expect("[", sizes_example(*keyword));
  std::vector<Expr> sizes = expressions("]");
  const int count = static_cast<int>(sizes.size());
  if (count < keyword->least_sizes || count > keyword->most_sizes) {
    throw InputError(where, fmt::format("wrong number of sizes for '{}'", keyword->word),
                     sizes_example(*keyword));
  }
  if (count < rank_of(keyword->base)) type.sizes.push_back(sizes.front());
  for (Expr& size : sizes) type.sizes.push_back(std::move(size));
  if (at("<")) {
    fail_expecting("a name", keyword->constrained ? "This type takes no bounds."
                                                  : "Bounds come before the sizes: vector<lower=0>[N] x;");
  }
}

void Parser::bounds(SizedType& type) {
  const size_t start = position_;
  take();
  const std::string_view first = peek().text;
  if (!bound_named(type, first)) {
    fail_expecting(type.type.base == Base::Int ? "'lower' or 'upper'"
                                               : "'lower', 'upper', 'offset' or 'multiplier'");
  }
  for (const std::string_view word : {first, partner_of(first)}) {
    expect(word, "'lower' goes with 'upper', and 'offset' with 'multiplier'.");
    expect("=");
    *bound_named(type, word) = arithmetic();
    if (word != first || !accept(",")) break;
  }
  expect(">", "Put a comparison or a '?' in a bound in brackets.");
  mark(Construct::Bounds, start);
}

void Parser::declarations(Place place, std::vector<Stmt>& out) {
  const size_t start = position_;
  const SizedType type = sized_type(place);
  const size_t type_tokens = position_ - start;
  const size_t first = out.size();
  do {
    if (out.size() > first && at_type() && !at(",", 1) && !at(";", 1) && !at("=", 1)) {
      fail_expecting("a name",
                     "The names in one declaration share its type. End it with ';' and start another.");
    }
    const Token& name = new_name();
    copied_tokens_ += type_tokens;
    if (copied_tokens_ > kMaxTokens) throw InputError(name.where, "the declarations are too long");
    auto declaration =
        std::make_unique<Declaration>(Declaration{std::string(name.text), name.where, type, {}});
    if (at("[") && !type.type.is_array() && type.members.empty() && out.size() == first) {
      older_.record(take().where, "'real x[N]'");
      SizedType& array = declaration->type;
      const std::vector<Expr> sizes = expressions("]");
      array.type.array_rank = static_cast<int>(sizes.size());
      array.sizes.insert(array.sizes.begin(), sizes.begin(), sizes.end());
      if (at(",")) fail_expecting("';'", "To declare several arrays, write: array[N] real a, b;");
    }
    if (at("=") && place == Place::Input) {
      throw InputError(peek().where, "data and parameters cannot be given a value here",
                       "Compute it in the transformed data or transformed parameters block.");
    }
    if (accept("=")) declaration->value = expression();
    out.push_back({.kind = StmtKind::Declare, .where = name.where, .declaration = std::move(declaration)});
  } while (accept(","));
  expect(";");
  mark(Construct::Declaration, start);
}

}  // namespace stanpede::syntax
