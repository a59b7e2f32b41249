#include "syntax/format/layout.hpp"

#include <algorithm>

namespace stanpede::syntax {
namespace {

// A box does not open further right than this, nor is a broken line indented further.
int deepest_indent(int width) {
  constexpr int kMost = 68;
  constexpr int kLeastRoom = 10;
  return width >= kMost ? kMost : std::max(width - kLeastRoom, width / 2);
}

}  // namespace

class Layout::Page {
 public:
  explicit Page(int width) : width_(width), deepest_(deepest_indent(width)) {}

  void add(const Item& item, int size) {
    switch (item.kind) {
      case Kind::Open: return open(item, size);
      case Kind::Close: return boxes_.pop_back();
      case Kind::Text: return write(item.text);
      case Kind::NewLine: return start_line(boxes_.back().indent);
      case Kind::Break: return breaks(item, size) ? wrap(item.indent) : append(item.text);
    }
  }

  std::string take() { return std::move(text_); }

 private:
  struct OpenBox {
    Box box;
    int indent;
  };

  bool fits(int size) const { return column_ + size < width_; }

  void open(const Item& item, int size) {
    const OpenBox outer = boxes_.back();
    const bool stays =
        item.pinned || item.box == Box::Column || outer.box == Box::Row || column_ <= outer.indent;
    if (column_ > deepest_ && !stays) wrap(0);
    boxes_.push_back({item.box != Box::Column && fits(size) ? Box::Row : item.box, column_ + item.indent});
  }

  bool breaks(const Item& item, int size) const {
    const OpenBox& box = boxes_.back();
    switch (box.box) {
      case Box::Row: return false;
      case Box::Fill: return !fits(size);
      case Box::Nested: return !line_is_empty_ && (!fits(size) || line_indent_ > box.indent + item.indent);
      default: return true;
    }
  }

  void wrap(int shift) { start_line(std::min(boxes_.back().indent + shift, deepest_)); }

  void start_line(int indent) {
    text_.append(1, '\n').append(indent, ' ');
    column_ = line_indent_ = indent;
    line_is_empty_ = true;
  }

  void append(std::string_view text) {
    text_ += text;
    column_ += static_cast<int>(text.size());
  }

  void write(std::string_view text) {
    const int start = column_;
    for (size_t end; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      append(text.substr(0, end));
      start_line(start);
    }
    append(text);
    line_is_empty_ = false;
  }

  int width_;
  int deepest_;
  std::vector<OpenBox> boxes_ = {{Box::Column, 0}};
  std::string text_;
  int column_ = 0;
  int line_indent_ = 0;
  bool line_is_empty_ = true;
};

void Layout::open(Box box, int indent) {
  items_.push_back({.kind = Kind::Open, .box = box, .indent = indent});
}

void Layout::pin() { items_.back().pinned = true; }

void Layout::close() { items_.push_back({Kind::Close}); }

void Layout::text(std::string_view text) {
  items_.push_back({.kind = Kind::Text, .text = std::string(text)});
}

void Layout::may_break(int spaces, int shift) {
  items_.push_back({.kind = Kind::Break, .indent = shift, .text = std::string(spaces, ' ')});
}

void Layout::new_line() { items_.push_back({Kind::NewLine}); }

// On one line, the length of each box, and of each break with what follows up to its box's next.
std::vector<int> Layout::sizes() const {
  std::vector<int> sizes(items_.size());
  std::vector<size_t> unfinished;
  int length = 0;
  const auto finish = [&](Kind kind) {
    if (unfinished.empty() || items_[unfinished.back()].kind != kind) return;
    sizes[unfinished.back()] += length;
    unfinished.pop_back();
  };
  for (size_t k = 0; k < items_.size(); ++k) {
    const Kind kind = items_[k].kind;
    if (kind != Kind::Open && kind != Kind::Text) finish(Kind::Break);
    if (kind == Kind::Close) finish(Kind::Open);
    if (kind == Kind::Open || kind == Kind::Break) {
      sizes[k] = -length;
      unfinished.push_back(k);
    }
    length += static_cast<int>(items_[k].text.size());
  }
  return sizes;
}

std::string Layout::render(int width) const {
  const std::vector<int> size = sizes();
  Page page(width);
  for (size_t k = 0; k < items_.size(); ++k) page.add(items_[k], size[k]);
  return page.take();
}

}  // namespace stanpede::syntax
