// Breaks text into lines, by Oppen's method of nested boxes. The rules are those of OCaml's Format, so that a
// program that stanc has formatted stays as it is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede::syntax {

// Which of its own possible breaks a box takes, if it does not fit on the line.
enum class Box : std::uint8_t {
  Row,        // none
  Column,     // all, even if it fits
  AllOrNone,  // all
  Fill,       // those after which the next piece would not fit
  Nested,     // those too that follow a line indented more deeply than the box
};

class Layout {
 public:
  // The box's later lines start `indent` columns to the right of where it opens.
  void open(Box box, int indent = 0);
  // Keeps a box that has just been opened on this line, however far to the right.
  void pin();
  void close();
  // Later lines of the text start under its first.
  void text(std::string_view text);
  // Either so many spaces, or a new line that is indented `shift` more than the box's others.
  void may_break(int spaces, int shift = 0);
  void new_line();

  // Lines are shorter than `width` where the breaks allow it.
  std::string render(int width) const;

 private:
  enum class Kind : std::uint8_t { Open, Close, Text, Break, NewLine };
  struct Item {
    Kind kind;
    Box box = Box::Row;
    bool pinned = false;
    int indent = 0;
    std::string text;  // of a break: its spaces
  };
  class Page;

  std::vector<int> sizes() const;

  std::vector<Item> items_;
};

}  // namespace stanpede::syntax
