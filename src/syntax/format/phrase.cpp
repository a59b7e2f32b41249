#include "syntax/format/phrase.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "support/errors.hpp"
#include "syntax/names.hpp"

namespace stanpede::syntax {
namespace {

std::string_view text_before(std::string_view piece, const SourceFile& file) {
  return {file.text.data(), piece.data()};
}

// Takes from the later lines of a comment as much of its own indentation as they all have.
std::string without_indentation(std::string_view comment, const SourceFile& file) {
  if (comment.find('\n') == std::string_view::npos) return std::string(comment);
  const std::string_view before = text_before(comment, file);
  size_t indent = before.size() - (before.rfind('\n') + 1);
  for (const std::string_view line : split(comment.substr(comment.find('\n')), "\n")) {
    indent = std::min(indent, line.find_first_not_of(' '));
  }
  std::string text;
  size_t to_skip = 0;
  for (const char c : comment) {
    if (c == ' ' && to_skip > 0) {
      --to_skip;
    } else {
      text += c;
      to_skip = c == '\n' ? indent : 0;
    }
  }
  return text;
}

// Makes the leaves, in order.
class TokenReader {
 public:
  TokenReader(const LexedProgram& text, bool inline_includes) : text_(text), inlines_(inline_includes) {}

  size_t position() const { return position_; }

  Phrase next() {
    const Token& token = text_.tokens[position_];
    Phrase leaf{.text = std::string(token.text), .where = token.where};
    for (; aside_ < text_.asides.size() && text_.asides[aside_].next_token == position_; ++aside_) {
      const Aside& aside = text_.asides[aside_];
      if (inlines_ ? aside.is_include : !is_shown(*aside.file)) continue;
      leaf.remarks.push_back({without_indentation(aside.text, *aside.file),
                              newlines_before(aside.text, *aside.file), aside.is_include});
    }
    ++position_;
    if (token.kind == TokenKind::End) return leaf;
    leaf.dropped = !is_shown(*token.where.file);
    if (!leaf.dropped) leaf.newlines = newlines_before(token.text, *token.where.file);
    return leaf;
  }

 private:
  bool is_shown(const SourceFile& file) const { return inlines_ || &file == text_.files.front().get(); }

  // An empty line parts the text of two files.
  int newlines_before(std::string_view piece, const SourceFile& file) {
    if (std::exchange(last_file_, &file) != &file) return 2;
    const std::string_view before = text_before(piece, file);
    return static_cast<int>(
        std::ranges::count(before.substr(before.find_last_not_of(" \t\n\v\f") + 1), '\n'));
  }

  const LexedProgram& text_;
  bool inlines_;
  size_t position_ = 0;
  size_t aside_ = 0;
  const SourceFile* last_file_ = nullptr;
};

std::vector<Phrase> take_from(std::vector<Phrase>& phrases, size_t first) {
  const auto start = phrases.begin() + static_cast<std::ptrdiff_t>(first);
  std::vector<Phrase> taken(std::make_move_iterator(start), std::make_move_iterator(phrases.end()));
  phrases.erase(start, phrases.end());
  return taken;
}

// Gathers each pair of brackets among the parts, with what is between them, into one part.
Phrase make_phrase(Construct construct, std::vector<Phrase> parts) {
  if (construct == Construct::Brackets || construct == Construct::Tuple ||
      construct == Construct::Container) {
    return {construct, std::move(parts)};
  }
  std::vector<Phrase> gathered;
  size_t opener = 0;
  for (Phrase& part : parts) {
    if (part.is("(") || part.is("[") || part.is("{")) opener = gathered.size();
    const Phrase& last = gathered.emplace_back(std::move(part));
    if (last.is(")") || last.is("]") || last.is("}")) {
      Phrase list{last.is("}") ? Construct::Block : Construct::List, take_from(gathered, opener)};
      gathered.push_back(std::move(list));
    }
  }
  if (gathered.front().is(Construct::Block)) return std::move(gathered.front());
  return {construct, std::move(gathered)};
}

// Only the whole items of a program or a block can be left to an #include.
void require_whole_includes(const Phrase& phrase, bool dropped) {
  if (phrase.is(Construct::Token) && phrase.dropped != dropped) {
    throw InputError(phrase.where, "an #include holds only a piece of this, so it cannot be formatted",
                     "Include whole statements, or format with --canonicalize=includes.");
  }
  for (const Phrase& part : phrase.parts) {
    const bool is_item =
        phrase.is(Construct::Program) || (phrase.is(Construct::Block) && !part.is("{") && !part.is("}"));
    require_whole_includes(part, dropped || (is_item && part.first_token().dropped));
  }
}

// Whether anything is left of the phrase.
bool sweep(Phrase& phrase, std::vector<Remark>& homeless) {
  if (phrase.is(Construct::Token)) {
    std::ranges::move(std::exchange(phrase.remarks, {}), std::back_inserter(homeless));
    if (!phrase.dropped) phrase.remarks.swap(homeless);
    return !phrase.dropped;
  }
  for (Phrase& part : std::exchange(phrase.parts, {})) {
    if (sweep(part, homeless)) phrase.parts.push_back(std::move(part));
  }
  if (phrase.parts.empty()) return false;
  const bool lost_brackets = phrase.is(Construct::Brackets) || phrase.is(Construct::Block);
  if (lost_brackets && phrase.parts.size() == 1) phrase = Phrase(std::move(phrase.parts.front()));
  return true;
}

}  // namespace

Phrase phrase_program(const ParsedProgram& program, bool inline_includes) {
  TokenReader reader(program.text, inline_includes);
  std::vector<Phrase> phrases;
  std::vector<size_t> starts;  // the first token of each
  const auto read_until = [&](size_t end) {
    while (reader.position() < end) {
      starts.push_back(reader.position());
      phrases.push_back(reader.next());
    }
  };
  for (const Extent& extent : program.extents) {
    read_until(extent.end);
    const size_t first = std::ranges::lower_bound(starts, extent.begin) - starts.begin();
    Phrase whole = make_phrase(extent.construct, take_from(phrases, first));
    phrases.push_back(std::move(whole));
    starts.resize(first + 1);
  }
  read_until(program.text.tokens.size());
  Phrase whole{Construct::Program, std::move(phrases)};
  require_whole_includes(whole, false);
  sweep(whole);
  return whole;
}

void sweep(Phrase& program) {
  std::vector<Remark> homeless;
  sweep(program, homeless);
}

}  // namespace stanpede::syntax
