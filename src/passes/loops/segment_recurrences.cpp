#include "passes/loops/segment_recurrences.hpp"

#include <algorithm>

#include "passes/loops/segments.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr int kLongLoop = 8192;
constexpr int kLeastStrands = 32;
constexpr int kLeastStrandsWithSolver = 4;

using Ints = std::vector<int>;

class Cutter : public Rewriter {
 public:
  Cutter(const Program& program, Recurrences which) {
    const bool wants_long = which == Recurrences::Long;
    const Uses uses(program.entry());
    for (const Stmt* stmt : program.entry().body->stmts) {
      if (stmt->op != Op::Loop ||
          !(wants_long ? stmt->operands[0]->as_int() >= kLongLoop : holds_solver(*stmt)))
        continue;
      if (std::optional<Strands> strands =
              strands_of(*stmt, uses, wants_long ? kLeastStrands : kLeastStrandsWithSolver))
        loops_.emplace(stmt, std::move(*strands));
    }
  }

  bool has_work() const { return !loops_.empty(); }

 private:
  void rewrite(const Stmt& stmt) override {
    if (const auto loop = loops_.find(&stmt); loop != loops_.end()) return cut(stmt, loop->second);
    const auto found = accesses_.find(&stmt);
    if (found == accesses_.end()) return copy(stmt);
    const auto [dim, places] = found->second;
    Builder& b = builder();
    Value* array = get(stmt.operands[0]);
    Values at = get(slice(stmt.operands, 1, stmt.op == Op::Index ? 0 : 1));
    at[dim] = b.index(places, {at[dim]});
    bind(stmt.result(),
         stmt.op == Op::Index ? b.index(array, at) : b.update(array, at, get(stmt.operands.back())));
  }

  void cut(const Stmt& loop, const Strands& strands) {
    Builder& b = builder();
    for (const std::optional<DealtRows>& dealt : strands.carries) {
      if (!dealt) continue;
      Value* places = table(dealt->rows.places);
      for (const auto& accesses : {dealt->accesses.reads, dealt->accesses.writes}) {
        for (const Stmt* access : accesses) accesses_[access] = {dealt->dim, places};
      }
    }
    const Values starts = get(slice(loop.operands, 1));
    const Deal& iterations = strands.iterations;
    const Values stacks = b.map(b.integer(static_cast<int>(iterations.counts.size())), [&](Value* strand) {
      Values own = starts;
      for (size_t k = 0; k < own.size(); ++k) {
        if (strands.carries[k]) own[k] = own_rows(starts[k], *strands.carries[k], strand);
      }
      Value* numbers = hands(iterations, 0);
      const bool is_even = std::ranges::min(iterations.counts) == iterations.most;
      Value* count = is_even ? b.integer(iterations.most) : b.index(table(iterations.counts), {strand});
      return b.loop(count, own, [&](Value* step, const Values& carries) {
        return rewrite_block(loop.body(), concat({b.index(numbers, {strand, step})}, carries));
      });
    });
    for (size_t k = 0; k < stacks.size(); ++k) {
      bind(loop.results[k], strands.carries[k] ? merged(starts[k], *strands.carries[k], stacks[k])
                                               : b.index(stacks[k], {b.integer(iterations.strands.back())}));
    }
  }

  // Padding reads nothing, so that in the adjoint each element has one owner.
  Value* own_rows(Value* start, const DealtRows& dealt, Value* strand) {
    Builder& b = builder();
    Values dims = b.dims(start);
    dims[dealt.dim] = b.integer(dealt.rows.most);
    if (start->is(Op::Fill)) return b.fill(start->def->operands[0], dims);
    Value* rows = hands(dealt.rows, -1);
    return b.tabulate(dims, [&](Values at) {
      at[dealt.dim] = b.index(rows, {strand, at[dealt.dim]});
      return if_any(
          at[dealt.dim], [&] { return b.index(start, at); }, [&] { return b.zero(start->type.scalar); });
    });
  }

  Value* merged(Value* start, const DealtRows& dealt, Value* stack) {
    Builder& b = builder();
    Value* owners = table(dealt.rows.strands);
    Value* places = table(dealt.rows.places);
    return b.tabulate(b.dims(start), [&](const Values& at) {
      Value* strand = b.index(owners, {at[dealt.dim]});
      const auto stacked = [&] {
        Values within = at;
        within[dealt.dim] = b.index(places, {at[dealt.dim]});
        return b.index(stack, concat({strand}, within));
      };
      return if_any(strand, stacked, [&] { return b.index(start, at); });
    });
  }

  Value* if_any(Value* number, const std::function<Value*()>& some, const std::function<Value*()>& none) {
    Builder& b = builder();
    return b.branch(
        b.le(b.integer(0), number), [&] { return Values{some()}; }, [&] { return Values{none()}; })[0];
  }

  // Each strand's numbers, in order.
  Value* hands(const Deal& deal, int padding) {
    const int count = static_cast<int>(deal.counts.size());
    Ints numbers(static_cast<size_t>(count) * deal.most, padding);
    for (int number = 0; number < std::ssize(deal.strands); ++number) {
      const int64_t strand = deal.strands[number];
      if (strand >= 0) numbers[(strand * deal.most) + deal.places[number]] = number;
    }
    return table(numbers, {count, deal.most});
  }

  Value* table(const Ints& ints, Ints dims = {}) {
    if (dims.empty()) dims = {static_cast<int>(ints.size())};
    const auto is_same = [&](const TensorPtr& tensor) {
      return tensor->dims == dims && tensor->ints == ints;
    };
    auto found = std::ranges::find_if(tables_, is_same);
    if (found == tables_.end())
      found = tables_.insert(found, std::make_shared<Tensor>(Tensor{Scalar::I32, dims, {}, ints}));
    return builder().data(*found);
  }

  std::unordered_map<const Stmt*, Strands> loops_;
  std::unordered_map<const Stmt*, std::pair<int, Value*>> accesses_;  // the dim, and the place of each row
  std::vector<TensorPtr> tables_;
};

}  // namespace

std::optional<Program> cut_recurrences(const Program& program, Recurrences which) {
  Cutter cutter(program, which);
  return cutter.has_work() ? std::optional(cutter.run(program)) : std::nullopt;
}

}  // namespace stanpede::passes
