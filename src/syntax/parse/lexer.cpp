#include "syntax/parse/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "platform/files.hpp"
#include "platform/names.hpp"
#include "support/errors.hpp"
#include "syntax/limits.hpp"

namespace stanpede::syntax {
namespace {

using File = std::shared_ptr<const SourceFile>;

constexpr std::string_view kInclude = "#include";
constexpr std::string_view kLongSymbols[] = {"...", "%/%", ".*=", "./=", ".*", "./", ".^", "||", "&&",
                                             "==",  "!=",  "<=",  ">=",  "+=", "-=", "*=", "/="};
constexpr std::string_view kShortSymbols = "{}()[]<>,;|?:!-+^'*/%\\~=";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// "character U+2212" if the text starts with UTF-8, else "byte 0xE9".
std::string name_first_character(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const int length = std::countl_one(first);
  unsigned code = first & (0x7FU >> length);
  int read = 1;
  for (; read < length && read < text.size() && (text[read] & 0xC0) == 0x80; ++read) {
    code = code << 6U | (text[read] & 0x3FU);
  }
  return length > 1 && read == length ? fmt::format("character U+{:04X}", code)
                                      : fmt::format("byte 0x{:02X}", first);
}

// Reads one file. `#include` comes out as a Symbol.
class Scanner {
 public:
  Scanner(File file, size_t offset, int line, OlderSyntax& older)
      : file_(std::move(file)),
        text_(file_->text),
        position_(offset),
        line_start_(offset),
        line_(line),
        older_(older) {}

  Token next() {
    skip_blanks();
    const size_t start = position_;
    const TokenKind kind = scan();
    return token(kind, start);
  }

  // The comments between the last two tokens.
  const std::vector<std::string_view>& comments() const { return comments_; }

  std::string_view text_since(const Token& first) const {
    return {first.text.data(), text_.data() + position_};
  }

  // The name after #include, without any quotes or angle brackets.
  Token included_name() {
    while (is_space(peek())) advance();
    const char closer = peek() == '"' ? '"' : peek() == '<' ? '>' : '\0';
    if (closer) advance();
    const size_t start = position_;
    while (peek() != closer && peek() != '\0' && peek() != '\n' && (closer || !is_space(peek()))) advance();
    Token name = token(TokenKind::String, start);
    if (name.text.empty() || (closer && peek() != closer)) {
      throw InputError(name.where, "#include needs the name of a file",
                       "For example: #include \"priors.stan\"");
    }
    if (closer) advance();
    return name;
  }

 private:
  char peek(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  bool at(std::string_view text) const { return text_.substr(position_).starts_with(text); }
  bool at_end() const { return position_ >= text_.size(); }
  bool at_include() const {
    const char after = peek(kInclude.size());
    return at(kInclude) && (is_space(after) || after == '"' || after == '<' || after == '\0');
  }

  void advance() {
    if (text_[position_++] != '\n') return;
    ++line_;
    line_start_ = position_;
  }

  Location locate(size_t start, size_t length) const {
    return {file_, line_, static_cast<int>(start - line_start_) + 1, static_cast<int>(length)};
  }

  Token token(TokenKind kind, size_t start) const {
    return {kind, text_.substr(start, position_ - start), locate(start, position_ - start)};
  }

  void skip_blanks() {
    comments_.clear();
    while (comments_.size() <= kMaxTokens) {
      while (is_space(peek())) advance();
      const size_t start = position_;
      if (at("/*")) {
        skip_block_comment();
      } else if (at("//") || (peek() == '#' && !at_include())) {
        if (peek() == '#') older_.record(locate(position_, 1), "'#' comments");
        position_ = std::min(text_.find('\n', position_), text_.size());
      } else {
        return;
      }
      comments_.push_back(text_.substr(start, position_ - start));
    }
    throw InputError(locate(position_, 1), fmt::format("there are more than {} comments", kMaxTokens));
  }

  void skip_block_comment() {
    const size_t end = text_.find("*/", position_ + 2);
    if (end == std::string_view::npos) {
      throw InputError(locate(position_, 2), "this comment never ends", "Close it with '*/'.");
    }
    while (position_ < end + 2) advance();
  }

  TokenKind scan() {
    if (at_end()) return TokenKind::End;
    if (is_letter(peek())) {
      while (is_letter(peek()) || is_digit(peek()) || peek() == '_') advance();
      return TokenKind::Word;
    }
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return scan_number();
    if (peek() == '"') return scan_string();
    position_ += symbol_length();
    return TokenKind::Symbol;
  }

  void scan_digits() {
    while (is_digit(peek())) position_ += peek(1) == '_' && is_digit(peek(2)) ? 2 : 1;
  }

  TokenKind scan_number() {
    TokenKind kind = TokenKind::Int;
    scan_digits();
    if (peek() == '.') {
      kind = TokenKind::Real;
      advance();
      scan_digits();
    }
    const size_t exponent = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(exponent))) {
      kind = TokenKind::Real;
      position_ += exponent;
      scan_digits();
    }
    if (peek() != 'i') return kind;
    advance();
    return TokenKind::Imaginary;
  }

  TokenKind scan_string() {
    const size_t end = text_.find_first_of("\"\n", position_ + 1);
    if (end == std::string_view::npos || text_[end] != '"') {
      throw InputError(locate(position_, 1), "this string never ends",
                       "Close it with '\"' on the same line.");
    }
    position_ = end + 1;
    return TokenKind::String;
  }

  size_t symbol_length() const {
    if (at_include()) return kInclude.size();
    for (const std::string_view symbol : kLongSymbols) {
      if (at(symbol)) return symbol.size();
    }
    if (kShortSymbols.find(peek()) == std::string_view::npos) refuse_character();
    return 1;
  }

  [[noreturn]] void refuse_character() const {
    const Location where = locate(position_, 1);
    const auto byte = static_cast<unsigned char>(peek());
    if (byte == 0) {
      throw InputError(where, "this file is not UTF-8 text",
                       "Save it as UTF-8, or as UTF-16 with a byte-order mark.");
    }
    if (byte < ' ' || byte > '~') {
      throw InputError(
          where, "unexpected " + name_first_character(text_.substr(position_)),
          "Outside comments and strings, a Stan program is plain ASCII. If this was pasted, retype it.");
    }
    const char* hint = byte == '&'                  ? "Logical 'and' is written '&&'."
                       : byte == '.' || byte == '_' ? "A name is a letter, then letters, digits and '_'."
                                                    : "";
    throw InputError(where, fmt::format("unexpected character '{}'", peek()), hint);
  }

  File file_;
  std::string_view text_;
  size_t position_;
  size_t line_start_;
  int line_;
  std::vector<std::string_view> comments_;
  OlderSyntax& older_;
};

// Drops a byte-order mark, and ends every line with '\n'.
File tidy(SourceFile source) {
  std::string& text = source.text;
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  size_t kept = 0;
  for (size_t k = 0; k < text.size(); ++k) {
    if (text[k] != '\r' || text[k + 1] != '\n') text[kept++] = text[k] == '\r' ? '\n' : text[k];
  }
  text.resize(kept);
  return std::make_shared<const SourceFile>(std::move(source));
}

class ProgramLexer {
 public:
  ProgramLexer(const Includes& includes, OlderSyntax& older) : includes_(includes), older_(older) {}

  LexedProgram run(SourceFile source) {
    Token end = read(std::move(source));
    // The end of a file that closes with a newline is on no line: point after the last token instead.
    if (!tokens_.empty()) {
      end.where = tokens_.back().where;
      end.where.column += std::exchange(end.where.length, 1);
    }
    tokens_.push_back(std::move(end));
    return {std::move(tokens_), std::move(asides_), std::move(files_)};
  }

 private:
  // Appends the file's tokens, and returns its End.
  Token read(SourceFile source) {
    open_.push_back(source.name);
    bytes_ += source.text.size();
    if (bytes_ > kMaxSourceBytes) refuse_size(fmt::format("{} MB", kMaxSourceBytes >> 20U));
    const File file = files_.emplace_back(tidy(std::move(source)));
    const auto set_aside = [&](std::string_view text, bool is_include) {
      asides_.push_back({text, file.get(), static_cast<uint32_t>(tokens_.size()), is_include});
    };
    for (Scanner scanner(file, 0, 1, older_);;) {
      Token token = scanner.next();
      for (const std::string_view comment : scanner.comments()) set_aside(comment, false);
      if (token.kind == TokenKind::End) {
        open_.pop_back();
        return token;
      }
      if (token.text == kInclude) {
        const Token name = scanner.included_name();
        set_aside(scanner.text_since(token), true);
        read(find_included(name));
      } else {
        tokens_.push_back(std::move(token));
      }
      if (tokens_.size() + asides_.size() > kMaxTokens) refuse_size(fmt::format("{} tokens", kMaxTokens));
    }
  }

  SourceFile find_included(const Token& token) const {
    const std::string name(token.text);
    if (open_.size() > kMaxIncludeDepth) {
      throw InputError(token.where, fmt::format("#include is nested more than {} deep", kMaxIncludeDepth));
    }
    if (files_.size() > kMaxIncludes) {
      throw InputError(token.where, fmt::format("a program may include files {} times", kMaxIncludes));
    }
    if (files_.size() <= includes_.stored.size()) return includes_.stored[files_.size() - 1];
    for (const std::string& path : places_of(name)) {
      if (!path_exists(path) || is_folder(path)) continue;
      if (std::ranges::count(open_, path) > 0)
        throw InputError(token.where, fmt::format("'{}' includes itself", name));
      // As in stanc, a file of functions is read once, however often it is included.
      const bool is_repeat =
          path.ends_with(".stanfunctions") &&
          std::ranges::any_of(files_, [&](const File& file) { return file->name == path; });
      return {path, is_repeat ? "" : read_text_file(path, kSourceLimit)};
    }
    const auto listed = [](const std::vector<std::string>& folders) {
      std::string text;
      for (const std::string& folder : folders) text += fmt::format("in {}, ", folder);
      return text;
    };
    throw InputError(
        token.where, fmt::format("cannot find '{}' to include", name),
        fmt::format("It is looked for {}beside the model, {}beside this file, and in the current folder.",
                    listed(includes_.folders), listed(includes_.later_folders)));
  }

  // As in stanc, a name that starts with a slash lies within each folder too. It is an absolute path last.
  std::vector<std::string> places_of(const std::string& name) const {
    const std::string relative = name.substr(std::min(name.find_first_not_of('/'), name.size()));
    std::vector<std::string> paths;
    for (const std::string& folder : includes_.folders) paths.push_back(join_path(folder, relative));
    paths.push_back(folder_part(open_.front()) + relative);
    for (const std::string& folder : includes_.later_folders) paths.push_back(join_path(folder, relative));
    for (size_t k = open_.size(); k-- > 1;) paths.push_back(folder_part(open_[k]) + relative);
    paths.insert(paths.end(), {relative, name});
    return paths;
  }

  [[noreturn]] void refuse_size(const std::string& limit) const {
    throw InputError(fmt::format("{} is too long: a program may have {}. Move its numbers to the data file.",
                                 open_.front(), limit));
  }

  const Includes& includes_;
  OlderSyntax& older_;
  std::vector<Token> tokens_;
  std::vector<Aside> asides_;
  std::vector<File> files_;
  std::vector<std::string> open_;  // the model, then the files being included
  size_t bytes_ = 0;
};

}  // namespace

LexedProgram lex_program(SourceFile source, const Includes& includes, OlderSyntax& older) {
  return ProgramLexer(includes, older).run(std::move(source));
}

std::vector<Token> lex_definition(const File& file, size_t offset, int line) {
  OlderSyntax unreported;
  Scanner scanner(file, offset, line, unreported);
  std::vector<Token> tokens;
  for (int depth = 0; tokens.empty() || tokens.back().kind != TokenKind::End;) {
    const Token& token = tokens.emplace_back(scanner.next());
    if (token.text == "{") ++depth;
    if (token.text == "}" && --depth == 0) tokens.push_back({TokenKind::End, {}, token.where});
  }
  return tokens;
}

}  // namespace stanpede::syntax
