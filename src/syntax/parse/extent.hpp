// Which tokens make each construct. The formatter needs this, since the tree forgets how things were written.
#pragma once

#include <cstdint>

namespace stanpede::syntax {

enum class Construct : std::uint8_t {
  Section,  // data { ... }
  Function,
  Declaration,
  Statement,
  Type,
  Bounds,  // <lower=0>
  Conditional,
  Binary,
  Unary,  // -x or x'
  Part,   // x[i] or x.1
  Range,
  Call,
  Brackets,  // (x)
  Tuple,
  Container,  // {a, b} or [a, b]

  // The parser does not mark these.
  Token,
  List,   // what stands in the round or square brackets of another construct, with them
  Block,  // likewise for braces
  Program,
};

struct Extent {
  Construct construct;
  uint32_t begin;
  uint32_t end;
};

}  // namespace stanpede::syntax
