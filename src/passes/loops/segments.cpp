#include "passes/loops/segments.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/index_tracing.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr int kMostPadding = 4;  // as a factor

using Ints = std::vector<int>;

// Sets of iterations, each known by its first.
class Ties {
 public:
  explicit Ties(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  void tie(int a, int b) {
    const int first = first_of(a);
    const int second = first_of(b);
    parents_[std::max(first, second)] = std::min(first, second);
  }

  // The strand of each iteration. Small sets share one, up to the size of the largest.
  Ints strands() {
    const int count = static_cast<int>(parents_.size());
    Ints sizes(count);
    for (int k = 0; k < count; ++k) ++sizes[first_of(k)];
    const int largest = std::ranges::max(sizes);
    Ints strands(count);
    int strand = 0;
    for (int k = 0, filled = 0; k < count; ++k) {
      filled += sizes[k];
      if (filled > largest) {
        ++strand;
        filled = sizes[k];
      }
      strands[k] = sizes[k] > 0 ? strand : strands[first_of(k)];
    }
    return strands;
  }

 private:
  int first_of(int k) {
    while (parents_[k] != k) k = parents_[k] = parents_[parents_[k]];
    return k;
  }

  Ints parents_;
};

Deal deal(Ints strands, int count) {
  Deal dealt{.strands = std::move(strands), .counts = Ints(count)};
  for (const int strand : dealt.strands) dealt.places.push_back(strand < 0 ? 0 : dealt.counts[strand]++);
  dealt.most = std::ranges::max(dealt.counts);
  return dealt;
}

void tie_scalar(const Stmt& loop, const Carry& carry, const Uses& uses, Ties& ties) {
  for (const Use& use : uses[carry.arg]) {
    for (const int iteration : iterations_that_may_reach(loop, use)) {
      if (iteration > 0) ties.tie(iteration - 1, iteration);
    }
  }
}

// Leaves in `rows.strands` an iteration that touches each row.
std::optional<DealtRows> tie_array(const Stmt& loop, const Carry& carry, const Uses& uses, Ties& ties) {
  std::optional<Accesses> accesses = accesses_of(carry, uses);
  if (!accesses || constant_size(carry.start).value_or(0) == 0) return std::nullopt;
  std::vector<const Stmt*> all = accesses->reads;
  all.insert(all.end(), accesses->writes.begin(), accesses->writes.end());
  const Values& shape = carry.start->shape;
  const auto longest = std::ranges::max_element(shape, {}, &Value::number);
  DealtRows dealt{.accesses = std::move(*accesses), .dim = static_cast<int>(longest - shape.begin())};
  Ints& touchers = dealt.rows.strands;
  touchers.assign(*(*longest)->as_int(), -1);
  for (const Stmt* access : all) {
    if (!is_traceable(loop, *access, dealt.dim)) return std::nullopt;
    const Executions executions = trace(loop, *access, dealt.dim);
    for (size_t k = 0; k < executions.elements.size(); ++k) {
      if (executions.elements[k] < 0) continue;
      int& toucher = touchers[executions.elements[k]];
      if (toucher >= 0) ties.tie(toucher, executions.iterations[k]);
      toucher = executions.iterations[k];
    }
  }
  return dealt;
}

}  // namespace

std::optional<Strands> strands_of(const Stmt& loop, const Uses& uses, int least_strands) {
  const int iterations = loop.operands[0]->as_int().value_or(0);
  if (iterations < least_strands || effects_of(loop).ordered || needs_host(loop)) return std::nullopt;
  Strands strands;
  Ties ties(iterations);
  for (const Carry& carry : carries_of(loop)) {
    std::optional<DealtRows>& dealt = strands.carries.emplace_back();
    if (carry.arg->type.is_scalar()) {
      tie_scalar(loop, carry, uses, ties);
    } else if (dealt = tie_array(loop, carry, uses, ties); !dealt) {
      return std::nullopt;
    }
  }
  const Ints owners = ties.strands();
  const int count = std::ranges::max(owners) + 1;
  if (count < least_strands) return std::nullopt;
  strands.iterations = deal(owners, count);
  for (std::optional<DealtRows>& dealt : strands.carries) {
    if (!dealt) continue;
    Ints rows = std::move(dealt->rows.strands);
    for (int& row : rows) row = row < 0 ? -1 : owners[row];
    dealt->rows = deal(std::move(rows), count);
    const int64_t padded = int64_t{count} * dealt->rows.most;
    if (padded == 0 || padded > kMostPadding * std::ssize(dealt->rows.strands)) return std::nullopt;
  }
  return strands;
}

}  // namespace stanpede::passes
