#include "syntax/format/printer.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "syntax/format/layout.hpp"

namespace stanpede::syntax {
namespace {

using Parts = std::span<const Phrase>;

// What stands between two tokens of a statement.
enum class Gap : std::uint8_t { None, Space, NoneOrBreak, SpaceOrBreak, NewLine };

// The arguments of a function with a longer name hang below the name, and not after it.
constexpr size_t kLongestShortName = 16;

bool is_closing(const Phrase& part) {
  return part.is(")") || part.is("]") || part.is("}") || part.is(",") || part.is(";");
}

bool is_control(const Phrase& statement) {
  const Phrase& word = statement.parts.front();
  return word.is("if") || word.is("for") || word.is("while");
}

Parts inside(const Phrase& list) { return Parts(list.parts).subspan(1, list.parts.size() - 2); }

// A method that prints a phrase leaves the remarks before its first token to the caller.
class Printer {
 public:
  explicit Printer(int line_length) : line_length_(line_length) {}

  std::string program(const Phrase& whole) {
    for (const Phrase& item : whole.parts) {
      start_item(item, &item == &whole.parts.back());
      phrase(item);
      if (!item.is(Construct::Section)) continue;
      layout_.new_line();
      starts_list_ = true;
    }
    layout_.new_line();
    return layout_.render(line_length_);
  }

 private:
  void phrase(const Phrase& p) {
    switch (p.construct) {
      case Construct::Token: return text(p.text);
      case Construct::Function: return function(p);
      case Construct::Declaration: return boxed(Box::Row, p.parts, &Printer::words);
      case Construct::Statement: return statement(p);
      case Construct::Block: return block(p);
      case Construct::Type: return type(p);
      case Construct::Bounds: return list(p, Box::Nested);
      case Construct::Conditional:
      case Construct::Binary: return boxed(Box::Nested, p.parts, &Printer::operation);
      case Construct::Range: return range(p);
      case Construct::Call: return call(p);
      case Construct::Tuple: return list(p, Box::AllOrNone);
      case Construct::Container: return filled_list(p, Box::Nested);
      case Construct::Brackets:
      case Construct::List: return unbroken_list(p);
      case Construct::Unary:
      case Construct::Part: return joined(p.parts, [](const Phrase&, const Phrase&) { return Gap::None; });
      default: return words(p.parts);
    }
  }

  // Gaps and remarks

  void text(std::string_view text) {
    layout_.text(text);
    after_opener_ = text == "(" || text == "[" || text == "{";
  }

  void gap_before(const Phrase& next, Gap gap) {
    const Phrase& token = next.first_token();
    bool line_ended = false;
    for (const Remark& remark : token.remarks) {
      layout_.pin();
      if (line_ended || remark.newlines > 0) {
        layout_.new_line();
      } else if (!after_opener_) {
        text(" ");
      }
      text(remark.text);
      line_ended = remark.ends_line();
    }
    if (line_ended || gap == Gap::NewLine) return layout_.new_line();
    const bool spaced =
        gap == Gap::Space || gap == Gap::SpaceOrBreak || (!token.remarks.empty() && !is_closing(token));
    if (gap == Gap::NoneOrBreak || gap == Gap::SpaceOrBreak) return layout_.may_break(spaced ? 1 : 0);
    if (spaced) text(" ");
  }

  void put(const Phrase& next, Gap gap) {
    gap_before(next, gap);
    phrase(next);
  }

  // Between statements and remarks, one empty line stays.
  void separate(int newlines) {
    if (std::exchange(starts_list_, false)) return;
    if (newlines == 0) text(" ");
    for (int k = 0; k < std::min(newlines, 2); ++k) layout_.new_line();
  }

  void start_item(const Phrase& item, bool ends_list) {
    const Phrase& token = item.first_token();
    bool line_ended = false;
    for (const Remark& remark : token.remarks) {
      separate(std::max<int>(remark.newlines, line_ended));
      text(remark.text);
      line_ended = remark.ends_line();
    }
    if (!ends_list) separate(std::max(token.newlines, 1));
    starts_list_ = false;
  }

  // Sequences

  template <class GapBetween>
  void joined(Parts parts, const GapBetween& gap_between) {
    for (size_t k = 0; k < parts.size(); ++k) {
      if (k > 0) gap_before(parts[k], gap_between(parts[k - 1], parts[k]));
      phrase(parts[k]);
    }
  }

  void boxed(Box box, Parts parts, void (Printer::*print)(Parts)) {
    layout_.open(box);
    (this->*print)(parts);
    layout_.close();
  }

  void words(Parts parts) {
    joined(parts, [](const Phrase& left, const Phrase& right) {
      return is_closing(right) || right.is(Construct::List) || left.is("<") ? Gap::None : Gap::Space;
    });
  }

  // Operands and operators take turns, and a line breaks before an operator.
  void operation(Parts parts) {
    phrase(parts.front());
    for (size_t k = 1; k < parts.size(); ++k) put(parts[k], k % 2 == 1 ? Gap::SpaceOrBreak : Gap::Space);
  }

  void elements(const Phrase& list, Gap first, Gap after_comma) {
    const Parts parts = inside(list);
    if (!parts.empty()) gap_before(parts.front(), first);
    joined(parts, [&](const Phrase& left, const Phrase& right) {
      if (right.is(",") || left.is("=") || right.is("=")) return Gap::None;
      return left.is(",") || left.is("|") ? after_comma : Gap::Space;
    });
  }

  void unbroken_list(const Phrase& list) {
    phrase(list.parts.front());
    elements(list, Gap::None, Gap::Space);
    put(list.parts.back(), Gap::None);
  }

  void list(const Phrase& list, Box box) {
    phrase(list.parts.front());
    layout_.open(box);
    elements(list, Gap::None, Gap::SpaceOrBreak);
    gap_before(list.parts.back(), Gap::None);
    layout_.close();
    phrase(list.parts.back());
  }

  // The closing bracket has to fit as well.
  void filled_list(const Phrase& list, Box box) {
    phrase(list.parts.front());
    layout_.open(box);
    elements(list, Gap::None, Gap::SpaceOrBreak);
    put(list.parts.back(), Gap::None);
    layout_.close();
  }

  // Expressions and types

  void range(const Phrase& p) {
    if (p.parts.front().is(":")) text(" ");
    words(p.parts);
    if (p.parts.back().is(":")) text(" ");
  }

  void call(const Phrase& p) {
    const Phrase& name = p.parts[0];
    const Phrase& arguments = p.parts[1];
    if (name.is("target")) return words(p.parts);
    const bool hangs = name.text.size() > kLongestShortName;
    if (hangs) layout_.open(Box::Nested, 2);
    phrase(name);
    if (!hangs) layout_.open(Box::Nested, 1);
    put(arguments.parts.front(), Gap::None);
    elements(arguments, Gap::NoneOrBreak, Gap::SpaceOrBreak);
    put(arguments.parts.back(), Gap::None);
    layout_.close();
  }

  void type(const Phrase& p) {
    const bool is_sized_array = p.parts[0].is("array") && !lacks_sizes(p.parts[1]);
    phrase(p.parts.front());
    for (size_t k = 1; k < p.parts.size(); ++k) {
      const Phrase& part = p.parts[k];
      gap_before(part, !part.is(Construct::Token) ? Gap::None
                       : is_sized_array           ? Gap::SpaceOrBreak
                                                  : Gap::Space);
      if ((k == 1 && is_sized_array) || p.parts[k - 1].is("tuple")) {
        list(part, Box::Nested);
      } else {
        phrase(part);
      }
    }
  }

  // Statements

  void open_indented() {
    text("  ");
    layout_.open(Box::Column);
  }

  void block(const Phrase& p) {
    phrase(p.parts.front());
    layout_.new_line();
    open_indented();
    starts_list_ = true;
    for (const Phrase& item : inside(p)) {
      start_item(item, false);
      phrase(item);
    }
    start_item(p.parts.back(), true);
    layout_.close();
    layout_.new_line();
    phrase(p.parts.back());
  }

  void body(const Phrase& p) {
    if (p.is(Construct::Block)) return put(p, Gap::Space);
    const std::vector<Remark>& remarks = p.first_token().remarks;
    if (remarks.empty() || remarks.front().newlines > 0) text(" ");
    start_item(p, false);
    open_indented();
    phrase(p);
    layout_.close();
  }

  // if, for or while; the brackets; the body; and maybe else and another
  void control(Parts parts) {
    phrase(parts[0]);
    put(parts[1], Gap::Space);
    if (parts[0].is("while")) return put(parts[2], Gap::Space);
    body(parts[2]);
    if (parts.size() == 3) return;
    put(parts[3], parts[2].is(Construct::Block) ? Gap::Space : Gap::NewLine);
    if (!parts[4].first_token().is("if")) return body(parts[4]);
    gap_before(parts[4], Gap::Space);
    control(parts[4].parts);
  }

  // T[a, b], T[a, ] or T[ , b]
  void truncation(const Phrase& list) {
    joined(list.parts, [](const Phrase& left, const Phrase& right) {
      return left.is(",") || (left.is("[") && right.is(",")) ? Gap::Space : Gap::None;
    });
  }

  void statement(const Phrase& p) {
    const Parts parts = p.parts;
    if (is_control(p)) return boxed(Box::Column, parts, &Printer::control);
    const bool ends_in_list = parts.size() > 2 && parts[parts.size() - 2].is(Construct::List);
    if (!ends_in_list || parts.back().is(Construct::Block)) {
      const bool open = parts.size() < 3 || parts[0].is("target") || parts[0].is("jacobian") ||
                        parts[1].is("~") || ends_in_list;
      return open ? words(parts) : boxed(Box::Row, parts, &Printer::words);
    }
    const Phrase& last = parts[parts.size() - 2];
    words(parts.first(parts.size() - 2));
    gap_before(last, Gap::None);
    parts[1].is("~") ? truncation(last) : list(last, Box::Fill);
    put(parts.back(), Gap::None);
  }

  // The result, the name, the parameters and the body. Many parameters, or a long name, give each a line.
  void function(const Phrase& p) {
    const Phrase& name = p.parts[1];
    const Phrase& parameters = p.parts[2];
    layout_.open(Box::Nested);
    phrase(p.parts[0]);
    gap_before(name, Gap::SpaceOrBreak);
    layout_.close();
    if (name.text.size() > line_length_ / 3) {
      hanging_parameters(name, parameters);
    } else {
      const auto count = std::ranges::count(parameters.parts, Construct::Type, &Phrase::construct);
      phrase(name);
      gap_before(parameters, Gap::None);
      filled_list(parameters, count > line_length_ / 10 ? Box::AllOrNone : Box::Nested);
    }
    put(p.parts[3], p.parts[3].is(";") ? Gap::None : Gap::Space);
  }

  void hanging_parameters(const Phrase& name, const Phrase& parameters) {
    layout_.open(Box::Nested);
    layout_.open(Box::AllOrNone, 2);
    phrase(name);
    put(parameters.parts.front(), Gap::None);
    elements(parameters, Gap::NoneOrBreak, Gap::SpaceOrBreak);
    layout_.close();
    put(parameters.parts.back(), Gap::NoneOrBreak);
    layout_.close();
  }

  int line_length_;
  Layout layout_;
  bool starts_list_ = true;
  bool after_opener_ = false;
};

}  // namespace

std::string print_program(const Phrase& program, int line_length) {
  return Printer(line_length).program(program);
}

}  // namespace stanpede::syntax
