#include "analysis/affine.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

#include "ir/builder.hpp"
#include "ir/scalar_ops.hpp"

namespace stanpede::analysis {
namespace {

using namespace ir;

// A map over i, which lies in a loop over `outer` and holds a loop over `inner`.
struct Nest {
  Nest(int outer_count, int count, int inner_count, const std::function<Values(Nest&)>& make_indexes) {
    Value* acc = b.new_acc(b.fill(b.real(0), {b.integer(1000)}));
    b.for_each({b.integer(outer_count), b.integer(count), b.integer(inner_count)}, [&](const Values& at) {
      outer = at[0];
      i = at[1];
      inner = at[2];
      for (Value* index : make_indexes(*this)) {
        indexes.push_back(index);
        b.add_to(acc, {index}, b.real(1));
      }
    });
    b.finish({b.freeze(acc)});
  }

  Value* times(Value* value, int factor) { return b.mul(value, b.integer(factor)); }
  Value* plus(Value* value, int constant) { return b.add(value, b.integer(constant)); }
  bool may_race() const { return analysis::may_race(*i->block->owner, indexes); }

  Program program;
  Builder b{program.add("f")};
  Value* outer = nullptr;
  Value* i = nullptr;
  Value* inner = nullptr;
  std::vector<const Value*> indexes;
};

using Point = std::map<const Value*, int>;

int64_t evaluate(const Value* value, const Point& point) {
  if (value->is_constant()) return *value->as_int();
  if (value->def == nullptr) return point.at(value);
  std::array<double, 3> operands{};
  for (size_t k = 0; k < value->def->operands.size(); ++k)
    operands[k] = static_cast<double>(evaluate(value->def->operands[k], point));
  return static_cast<int64_t>(compute(value->def->op, Scalar::I32, operands));
}

// In order of `outer`, and then of i.
std::vector<Point> points_of(const Nest& nest) {
  std::vector<Point> points;
  for (int outer = 0; outer <= nest.outer->range.high; ++outer) {
    for (int i = 0; i <= nest.i->range.high; ++i) {
      for (int inner = 0; inner <= nest.inner->range.high; ++inner)
        points.push_back({{nest.outer, outer}, {nest.i, i}, {nest.inner, inner}});
    }
  }
  return points;
}

bool races_in_fact(const Nest& nest) {
  std::map<std::pair<int, int64_t>, int> owners;  // by the run of the map, and the element
  for (const Point& point : points_of(nest)) {
    const int i = point.at(nest.i);
    for (const Value* index : nest.indexes) {
      if (owners.try_emplace({point.at(nest.outer), evaluate(index, point)}, i).first->second != i)
        return true;
    }
  }
  return false;
}

// One to three indexes. They share most of their terms, or few would be free of races.
Nest random_nest(int seed) {
  std::mt19937 random(seed);
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  const auto term = [&](Nest& n) {
    const auto variable = [&] { return Values{n.outer, n.outer, n.i, n.inner, n.inner}[between(0, 4)]; };
    Value* value = variable();
    switch (between(0, 8)) {
      case 0: value = n.b.mul(value, variable()); break;
      case 1: value = n.b.apply(Op::Rem, {n.b.add(value, variable()), n.b.integer(3)}); break;
      case 2: value = n.b.div(value, n.b.integer(2)); break;
      default: break;
    }
    return n.times(value, between(0, 1) == 0 ? between(-2, 2) : between(-12, 12));
  };
  const std::array counts{between(2, 3), between(2, 5), between(2, 4)};
  return {counts[0], counts[1], counts[2], [&](Nest& n) {
            Value* common = n.times(n.i, between(0, 1) == 0 ? between(-2, 2) : between(-12, 12));
            for (int k = between(0, 2); k > 0; --k) common = n.b.add(common, term(n));
            Values indexes;
            for (int k = between(1, 3); k > 0; --k) {
              Value* own = between(0, 2) == 0 ? n.b.sub(common, term(n)) : common;
              indexes.push_back(n.plus(own, between(0, 6)));
            }
            return indexes;
          }};
}

TEST(Races, NoneIsMissed) {
  int races = 0;
  int proofs = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    const Nest nest = random_nest(seed);
    const bool in_fact = races_in_fact(nest);
    ASSERT_TRUE(nest.may_race() || !in_fact) << "seed " << seed;
    races += in_fact ? 1 : 0;
    proofs += nest.may_race() ? 0 : 1;
  }
  EXPECT_GT(races, 500);
  EXPECT_GT(proofs, 500);
}

TEST(Races, RowsAndColumnsAreFreeUntilTheyOverlap) {
  const auto rows = [](int length) {
    return Nest(2, 10, 4, [&](Nest& n) { return Values{n.b.add(n.times(n.i, length), n.inner)}; }).may_race();
  };
  EXPECT_FALSE(rows(4));
  EXPECT_FALSE(rows(-4));
  EXPECT_TRUE(rows(3));
  const auto columns = [](int length) {
    return Nest(2, 10, 4, [&](Nest& n) { return Values{n.b.add(n.times(n.inner, length), n.i)}; }).may_race();
  };
  EXPECT_FALSE(columns(10));
  EXPECT_TRUE(columns(9));
}

TEST(Races, AnInvariantOffsetCancelsOnlyIfAllIndexesHaveIt) {
  EXPECT_FALSE(Nest(5, 10, 2, [](Nest& n) { return Values{n.b.add(n.outer, n.i)}; }).may_race());
  EXPECT_TRUE(Nest(5, 10, 2, [](Nest& n) { return Values{n.b.add(n.outer, n.i), n.i}; }).may_race());
  EXPECT_FALSE(
      Nest(5, 10, 2, [](Nest& n) { return Values{n.b.add(n.times(n.outer, 10), n.i), n.i}; }).may_race());
}

TEST(AffineForms, EqualTheirValues) {
  for (int seed = 0; seed < 300; ++seed) {
    const Nest nest = random_nest(seed);
    const AffineForm form = affine_form(nest.indexes[0], seed % 2 == 0 ? nest.i->block->owner : nullptr);
    for (const Point& point : points_of(nest)) {
      int64_t total = form.constant;
      for (const auto& [value, coefficient] : form.terms) total += coefficient * evaluate(value, point);
      ASSERT_EQ(total, evaluate(nest.indexes[0], point)) << "seed " << seed;
    }
  }
}

TEST(Strides, AreWhatTheNextIterationAdds) {
  int known = 0;
  for (int seed = 0; seed < 300; ++seed) {
    const Nest nest = random_nest(seed);
    const std::function<Stride(const Value*)> stride_of = [&](const Value* value) {
      return value->def != nullptr ? stride_of_result(*value->def, stride_of) : value == nest.i ? 1 : 0;
    };
    const Stride stride = stride_of(nest.indexes[0]);
    if (!stride) continue;
    ++known;
    for (Point point : points_of(nest)) {
      const int64_t before = evaluate(nest.indexes[0], point);
      ++point[nest.i];
      ASSERT_EQ(evaluate(nest.indexes[0], point) - before, *stride) << "seed " << seed;
    }
  }
  EXPECT_GT(known, 100);
}

}  // namespace
}  // namespace stanpede::analysis
