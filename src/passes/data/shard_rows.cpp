#include "passes/data/shard_rows.hpp"

#include <algorithm>
#include <map>

#include "analysis/effects.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// The acc that `flatten_sums` made the density's result. Null if it has since been folded away.
const Value* total_of(const Block& body) {
  const auto freeze = defined_by<FreezeOp>(body.yields[0]);
  return freeze ? freeze->acc() : nullptr;
}

// The dim at which the statement reads data by the index, or -1.
int row_dim(const Stmt& stmt, const Value* index) {
  const auto read = as<IndexOp>(stmt);
  if (!read || !read->array()->is(Op::Data)) return -1;
  const ValueRange indexes = read->indexes();
  const auto found = std::ranges::find(indexes, index);
  return found == indexes.end() ? -1 : static_cast<int>(found - indexes.begin());
}

TensorPtr rows_of(const Tensor& whole, int dim, int first, int count) {
  auto part = std::make_shared<Tensor>(Tensor{whole.scalar, whole.dims});
  part->dims[dim] = count;
  size_t row = 1;
  for (size_t k = dim + 1; k < whole.dims.size(); ++k) row *= whole.dims[k];
  const auto gather = [&](const auto& from, auto& to) {
    for (size_t at = first * row; at < from.size(); at += whole.dims[dim] * row) {
      to.insert(to.end(), from.data() + at, from.data() + at + (count * row));
    }
  };
  gather(whole.reals, part->reals);
  gather(whole.ints, part->ints);
  return part;
}

class Sharder : public Rewriter {
 public:
  Sharder(const Function& entry, int index, int count)
      : entry_(entry), total_(total_of(*entry.body)), index_(index), count_(count) {}

 private:
  // A later shard's result is a sum of its own, so nothing but its rows can reach it.
  Values rewrite_body(const Function& function) override {
    if (index_ == 0 || &function != &entry_) return rewrite_block(*function.body);
    own_total_ = builder().new_acc(builder().real(0));
    rewrite_block(*function.body);
    return {builder().freeze(own_total_)};
  }

  void rewrite(const Stmt& stmt) override {
    if (map_ != nullptr) return in_rows(stmt);
    if (total_ != nullptr && stmt.parent == total_->block && has_independent_rows(stmt))
      return shard_map(stmt);
    if (index_ == 0 || stmt.op != Op::Print) copy(stmt);
  }

  void shard_map(const Stmt& map) {
    Builder& b = builder();
    const int64_t n = *MapOp(map).trip_count()->as_int();
    first_ = static_cast<int>(n * index_ / count_);
    length_ = static_cast<int>(n * (index_ + 1) / count_) - first_;
    if (length_ == 0) return;
    map_ = &map;
    b.map(b.integer(length_), [&](Value* i) {
      row_ = i;
      return rewrite_block(map.body(), {b.add(i, b.integer(first_))});
    });
    map_ = nullptr;
  }

  void in_rows(const Stmt& stmt) {
    if (const auto addition = as<AddToOp>(stmt);
        addition && own_total_ != nullptr && addition->acc() == total_)
      return builder().add_to(own_total_, {}, get(addition->value()));
    const int dim = row_dim(stmt, MapOp(*map_).index());
    if (dim < 0) return copy(stmt);
    const IndexOp read(stmt);
    const Tensor& whole = *read.array()->def->data;
    // A shorter array is read only under a condition.
    if (whole.dims[dim] < first_ + length_) return copy(stmt);
    TensorPtr& part = parts_[{&whole, dim, first_, length_}];
    if (!part) part = rows_of(whole, dim, first_, length_);
    Values at = get(read.indexes());
    at[dim] = row_;
    bind(stmt.result(), builder().index(builder().data(part), at));
  }

  const Function& entry_;
  const Value* total_;
  Value* own_total_ = nullptr;  // of a shard after the first
  int index_;
  int count_;
  const Stmt* map_ = nullptr;  // the one being sharded, with its range and the new index
  int first_ = 0;
  int length_ = 0;
  Value* row_ = nullptr;
  std::map<std::tuple<const Tensor*, int, int, int>, TensorPtr> parts_;
};

}  // namespace

bool has_independent_rows(const Stmt& stmt) {
  if (stmt.op != Op::Map || stmt.parent->owner != nullptr || !stmt.results.empty() ||
      !MapOp(stmt).trip_count()->is_constant())
    return false;
  const auto is_other_acc = [&](const Value* value) {
    return value->type.kind == Kind::Acc && value != total_of(*stmt.parent);
  };
  if (effects_of(stmt).ordered || std::ranges::any_of(captured_values(stmt), is_other_acc)) return false;
  bool reads_rows = false;
  walk(stmt.body(), [&](const Stmt& inner) { reads_rows |= row_dim(inner, MapOp(stmt).index()) >= 0; });
  return reads_rows;
}

Program shard_rows(const Program& density, int index, int count) {
  return Sharder(density.entry(), index, count).run(density);
}

}  // namespace stanpede::passes
