// The scan of affine maps: all of  x[c + 1] = A[c] x[c] + b[c],  from x[0] = 0, in a logarithmic number of
// steps. The maps are cut into blocks, and those of each block are composed. The blocks' compositions form a
// shorter recurrence of the same kind, whose solution gives each block its first x.
#pragma once

#include <functional>

#include "ir/builder.hpp"

namespace stanpede::passes {

struct AffineMaps {
  int count;
  int size;  // of x
  std::function<ir::Value*(ir::Value* c, ir::Value* row, ir::Value* column)> matrix;
  std::function<ir::Value*(ir::Value* c, ir::Value* row)> offset;
};

// What the maps of each block give, as affine functions of the block's first x. The last column is the
// constant term. Here and below a pair of indexes is one flat index, so that each pair has a GPU's thread.
struct Compositions {
  ir::Value* products;  // A[c] x[c], as [block, column][place in the block][row]
  ir::Value* ends;      // x after the block, as [block, column][row]
};

// The flat index of a pair, and a map over all pairs.
ir::Value* flat_index(ir::Builder& b, ir::Value* first, ir::Value* second, int seconds);
ir::Values map_pairs(ir::Builder& b, int firsts, int seconds,
                     const std::function<ir::Values(ir::Value* first, ir::Value* second)>& body);

Compositions compose_blocks(ir::Builder& b, const AffineMaps& maps);

// Each block's first x, as [block, row].
ir::Value* block_starts(ir::Builder& b, ir::Value* ends);

// Whether any block's matrix is more than rounding. If none is, the second function gives the blocks' starts
// with no scan. They are close enough for a step of Newton's method.
ir::Value* remembers_start(ir::Builder& b, ir::Value* ends);
ir::Value* block_starts_without_memory(ir::Builder& b, ir::Value* ends);

// An element of A[c] x[c]. Apart from b[c] it keeps its digits, however small it is.
ir::Value* product_at(ir::Builder& b, ir::Value* products, ir::Value* block_starts, ir::Value* c,
                      ir::Value* row);

// The dims of the products and of the blocks' starts, for a caller that must have such arrays beforehand.
ir::Values dims_of_products(ir::Builder& b, int count, int size);
ir::Values dims_of_block_starts(ir::Builder& b, int count, int size);

}  // namespace stanpede::passes
