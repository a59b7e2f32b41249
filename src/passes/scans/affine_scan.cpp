#include "passes/scans/affine_scan.hpp"

#include <limits>

#include "passes/rows.hpp"
#include "support/arithmetic.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

constexpr int kBlockLength = 16;

int block_count(int count) { return static_cast<int>(divide_up(count, kBlockLength)); }

Value* times(Builder& b, const AffineMaps& maps, Value* c, Value* x) {
  const Values size = {b.integer(maps.size)};
  return b.tabulate(size, [&](const Values& row) {
    return b.sum(x->type.scalar, size, [&](const Values& column) {
      return b.mul(maps.matrix(c, row[0], column[0]), b.index(x, column));
    });
  });
}

// Every x but the one after the last map, as [c, row].
Value* solve(Builder& b, const AffineMaps& maps) {
  const Values size = {b.integer(maps.size)};
  if (maps.count <= kBlockLength) {
    const Values starts = {b.fill(b.real(0), {b.integer(maps.count * maps.size)}), b.fill(b.real(0), size)};
    return b.loop(b.integer(maps.count), starts, [&](Value* c, const Values& carries) {
      const Values all = b.loop(size[0], {carries[0]}, [&](Value* row, const Values& old) {
        return Values{b.update(old[0], {flat_index(b, c, row, maps.size)}, b.index(carries[1], {row}))};
      });
      Value* product = times(b, maps, c, carries[1]);
      const auto next = [&](const Values& row) {
        return b.add(b.index(product, row), maps.offset(c, row[0]));
      };
      return Values{all[0], b.tabulate(size, next)};
    })[0];
  }
  const Compositions blocks = compose_blocks(b, maps);
  Value* starts = block_starts(b, blocks.ends);
  return map_pairs(b, maps.count, maps.size, [&](Value* c, Value* row) {
    Value* before = b.apply(Op::Max, {b.sub(c, b.integer(1)), b.integer(0)});
    Value* x = b.add(product_at(b, blocks.products, starts, before, row), maps.offset(before, row));
    return Values{b.select(b.eq(c, b.integer(0)), b.real(0), x)};
  })[0];
}

}  // namespace

Value* flat_index(Builder& b, Value* first, Value* second, int seconds) {
  return b.add(b.mul(first, b.integer(seconds)), second);
}

Values map_pairs(Builder& b, int firsts, int seconds, const std::function<Values(Value*, Value*)>& body) {
  return b.map(b.integer(firsts * seconds), [&](Value* i) {
    if (seconds == 1) return body(i, b.integer(0));
    return body(b.div(i, b.integer(seconds)), b.apply(Op::Rem, {i, b.integer(seconds)}));
  });
}

// The columns are independent, so each has a thread. The last block repeats the last map, to no effect.
Compositions compose_blocks(Builder& b, const AffineMaps& maps) {
  const Values size = {b.integer(maps.size)};
  Value* length = b.integer(kBlockLength);
  const auto follow = [&](Value* block, Value* column) {
    Value* unit = b.tabulate(
        size, [&](const Values& row) { return b.select(b.eq(row[0], column), b.real(1), b.real(0)); });
    return b.loop(length, {b.fill(b.real(0), {length, size[0]}), unit}, [&](Value* i, const Values& carries) {
      Value* c = b.apply(Op::Min, {b.add(b.mul(block, length), i), b.integer(maps.count - 1)});
      Value* product = times(b, maps, c, carries[1]);
      // The first matrix multiplies zero, and so may as well be infinite.
      product = b.tabulate(size, [&](const Values& row) {
        return b.select(b.eq(c, b.integer(0)), b.real(0), b.index(product, row));
      });
      Value* next = b.tabulate(size, [&](const Values& row) {
        return b.add(b.index(product, row),
                     b.select(b.eq(column, size[0]), maps.offset(c, row[0]), b.real(0)));
      });
      return Values{with_row(b, carries[0], {i}, product), next};
    });
  };
  const Values stacks = map_pairs(b, block_count(maps.count), maps.size + 1, follow);
  return {stacks[0], stacks[1]};
}

Value* block_starts(Builder& b, Value* ends) {
  const int size = *b.dim(ends, 1)->as_int();
  const auto element = [&](Value* c, Value* row, Value* column) {
    return b.index(ends, {flat_index(b, c, column, size + 1), row});
  };
  const auto offset = [&](Value* c, Value* row) { return element(c, row, b.integer(size)); };
  return solve(b, {*b.dim(ends, 0)->as_int() / (size + 1), size, element, offset});
}

Value* remembers_start(Builder& b, Value* ends) {
  const int size = *b.dim(ends, 1)->as_int();
  Value* count = b.new_acc(b.integer(0));
  map_pairs(b, *b.dim(ends, 0)->as_int() / (size + 1), size + 1, [&](Value* block, Value* column) {
    Value* norm = b.real(0);
    for (int row = 0; row < size; ++row) {
      Value* element = b.index(ends, {flat_index(b, block, column, size + 1), b.integer(row)});
      norm = b.add(norm, b.apply(Op::Abs, {element}));
    }
    Value* is_negligible = b.lt(norm, b.real(std::numeric_limits<double>::epsilon()));
    b.add_to(count, {},
             b.select(b.either(is_negligible, b.eq(column, b.integer(size))), b.integer(0), b.integer(1)));
    return Values{};
  });
  return b.lt(b.integer(0), b.freeze(count));
}

Value* block_starts_without_memory(Builder& b, Value* ends) {
  const int size = *b.dim(ends, 1)->as_int();
  return map_pairs(b, *b.dim(ends, 0)->as_int() / (size + 1), size, [&](Value* block, Value* row) {
    Value* before = b.apply(Op::Max, {b.sub(block, b.integer(1)), b.integer(0)});
    Value* x = b.index(ends, {flat_index(b, before, b.integer(size), size + 1), row});
    return Values{b.select(b.eq(block, b.integer(0)), b.real(0), x)};
  })[0];
}

Value* product_at(Builder& b, Value* products, Value* block_starts, Value* c, Value* row) {
  const int size = *b.dim(products, 2)->as_int();
  Value* block = b.div(c, b.integer(kBlockLength));
  const auto element = [&](Value* column) {
    return b.index(products, {flat_index(b, block, column, size + 1),
                              b.apply(Op::Rem, {c, b.integer(kBlockLength)}), row});
  };
  Value* linear = b.sum(products->type.scalar, {b.integer(size)}, [&](const Values& column) {
    return b.mul(element(column[0]), b.index(block_starts, {flat_index(b, block, column[0], size)}));
  });
  return b.add(linear, element(b.integer(size)));
}

Values dims_of_products(Builder& b, int count, int size) {
  return {b.integer(block_count(count) * (size + 1)), b.integer(kBlockLength), b.integer(size)};
}

Values dims_of_block_starts(Builder& b, int count, int size) {
  return {b.integer(block_count(count) * size)};
}

}  // namespace stanpede::passes
