#include "passes/loops/fuse_maps.hpp"

#include <algorithm>
#include <array>

#include "analysis/cost.hpp"
#include "analysis/dataflow.hpp"
#include "analysis/dependences.hpp"
#include "analysis/effects.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// Siblings that share nothing but their trip count are not fused past this size.
constexpr int kMostStatements = 800;

bool is_fusible(const Stmt* stmt) { return stmt->op == Op::Map || stmt->op == Op::If; }

// Statements that will be one. All but maps and ifs stay alone.
struct Cluster {
  std::vector<int> members;
  Value* control = nullptr;  // the trip count or condition; null unless it may be fused
  bool on_host = false;
  int size = 0;
  bool has_derivative = false;
  Values open_outputs;  // active results and accs whose cotangents are not known in advance
};

class Clustering {
 public:
  // `active` is null after differentiation.
  Clustering(const Block& block, const Uses& uses, const ValueSet* active)
      : block_(block), uses_(uses), active_(active), edges_{dependences_in(block, uses), {}} {
    edges_[1].resize(block.stmts.size());
    for (int at = 0; at < block.stmts.size(); ++at) {
      for (const Dependence& edge : edges_[0][at]) edges_[1][edge.on].push_back({at, edge.elementwise});
      cluster_of_.push_back(at);
      clusters_.push_back(describe(at));
      positions_[block.stmts[at]] = at;
    }
    // Consumers go first, so that all readers of an array are together when its producer is considered.
    for (int at = static_cast<int>(clusters_.size()) - 1; at >= 0; --at) {
      if (cluster_of_[at] == at && clusters_[at].control != nullptr) grow(at);
    }
  }

  // In the block's own order, as far as the dependences allow.
  std::vector<std::vector<int>> ordered() const {
    std::vector<std::vector<int>> order;
    std::vector<bool> placed(clusters_.size());
    for (const int cluster : cluster_of_) place(cluster, placed, order);
    return order;
  }

 private:
  Cluster describe(int at) const {
    const Stmt& stmt = *block_.stmts[at];
    Cluster cluster{{at}};
    if (!is_fusible(&stmt) || effects_of(stmt).ordered) return cluster;
    cluster.on_host = !can_run(stmt, Executor::Gpu);
    cluster.control = ControlOp(stmt).control();
    cluster.size = statement_count(stmt.body());
    if (active_ == nullptr) return cluster;
    for (Value* output : concat(stmt.results, captured_values(stmt))) {
      const bool is_acc = output->type.kind == Kind::Acc;
      if (!(*active_)[output] || (!is_acc && output->def != &stmt)) continue;
      cluster.has_derivative = true;
      if (!is_acc || (output->block == &block_ && !is_total(output))) cluster.open_outputs.push_back(output);
    }
    return cluster;
  }

  bool is_total(const Value* acc) const {
    return block_.owner == nullptr && std::ranges::any_of(block_.yields, [&](const Value* result) {
             return result->is(Op::Freeze) && FreezeOp(*result->def).acc() == acc;
           });
  }

  void grow(int own) {
    std::vector<bool> blocked;
    for (int other = own - 1; other >= 0; --other) {
      if (cluster_of_[other] != other || clusters_[other].control != clusters_[own].control ||
          !pays(own, other))
        continue;
      if (blocked.empty()) blocked = out_of_reach(own);
      if (blocked[other]) continue;
      absorb(own, other);
      blocked.clear();
    }
  }

  bool pays(int own, int other) const {
    const Cluster& consumer = clusters_[own];
    const Cluster& producer = clusters_[other];
    if (consumer.on_host != producer.on_host) return false;
    const auto vanishes = [&](const Value* output) { return is_internal(output, own, other); };
    const Values& results = block_.stmts[other]->results;
    if (consumer.size + producer.size > kMostStatements && std::ranges::none_of(results, vanishes))
      return false;
    if (!consumer.has_derivative || !producer.has_derivative) return true;
    if (producer.open_outputs.empty()) return consumer.open_outputs.empty();
    return std::ranges::all_of(producer.open_outputs, vanishes);
  }

  bool is_internal(const Value* output, int a, int b) const {
    return std::ranges::all_of(uses_[output], [&](const Use& use) {
      const Stmt* user = ancestor_in(block_, use.stmt);
      return user != nullptr &&
             (cluster_of_[positions_.at(user)] == a || cluster_of_[positions_.at(user)] == b);
    });
  }

  // The clusters that are tied to this one by way of a third, or by more than elementwise dependence.
  std::vector<bool> out_of_reach(int own) const {
    std::vector<bool> blocked(clusters_.size());
    for (const auto& edges : edges_) {
      std::vector<bool> seen(clusters_.size());
      for (std::vector<int> pending{own}; !pending.empty();) {
        const int from = pending.back();
        pending.pop_back();
        for (const int member : clusters_[from].members) {
          for (const Dependence& edge : edges[member]) {
            const int to = cluster_of_[edge.on];
            if (to == from) continue;
            if (from != own || !edge.elementwise) blocked[to] = true;
            if (!seen[to]) pending.push_back(to);
            seen[to] = true;
          }
        }
      }
    }
    return blocked;
  }

  void absorb(int own, int other) {
    Cluster& into = clusters_[own];
    const Cluster from = std::move(clusters_[other]);
    for (const int member : from.members) cluster_of_[member] = own;
    into.members.insert(into.members.end(), from.members.begin(), from.members.end());
    std::ranges::sort(into.members);
    into.size += from.size;
    into.has_derivative |= from.has_derivative;
    into.open_outputs = concat(into.open_outputs, from.open_outputs);
    std::erase_if(into.open_outputs, [&](const Value* output) { return is_internal(output, own, own); });
  }

  void place(int cluster, std::vector<bool>& placed, std::vector<std::vector<int>>& order) const {
    if (placed[cluster]) return;
    placed[cluster] = true;
    for (const int member : clusters_[cluster].members) {
      for (const Dependence& edge : edges_[0][member]) place(cluster_of_[edge.on], placed, order);
    }
    order.push_back(clusters_[cluster].members);
  }

  const Block& block_;
  const Uses& uses_;
  const ValueSet* active_;
  std::array<std::vector<std::vector<Dependence>>, 2> edges_;  // backwards, then forwards
  std::vector<int> cluster_of_;
  std::vector<Cluster> clusters_;
  std::unordered_map<const Stmt*, int> positions_;
};

class Fuser : public Rewriter {
 public:
  explicit Fuser(Phase phase) : phase_(phase) {}

 private:
  void analyse(const Function& function) override {
    uses_ = Uses(function);
    if (phase_ == Phase::BeforeAd) active_ = active_values(function);
  }

  void rewrite_statements(const Block& block) override {
    if (std::ranges::count_if(block.stmts, is_fusible) < 2) return Rewriter::rewrite_statements(block);
    for (const std::vector<int>& members :
         Clustering(block, uses_, phase_ == Phase::BeforeAd ? &active_ : nullptr).ordered()) {
      std::vector<const Stmt*> stmts(members.size());
      std::ranges::transform(members, stmts.begin(), [&](int at) { return block.stmts[at]; });
      builder().line = stmts.back()->line;
      if (stmts.size() == 1) {
        rewrite(*stmts[0]);
      } else {
        changed = true;
        stmts[0]->op == Op::Map ? fuse(stmts) : fuse_branches(stmts);
      }
    }
  }

  void rewrite(const Stmt& stmt) override {
    auto row = stmt.op == Op::Index ? rows_.find(IndexOp(stmt).array()) : rows_.end();
    if (row == rows_.end()) return copy(stmt);
    bind(stmt.result(), builder().index(row->second, get(IndexOp(stmt).indexes().subspan(1))));
  }

  void fuse_branches(const std::vector<const Stmt*>& ifs) {
    Values results;
    for (const Stmt* stmt : ifs) results = concat(results, stmt->results);
    const auto side = [&](Side which) {
      for (const Stmt* stmt : ifs) {
        const IfOp old(*stmt);
        bind(stmt->results, rewrite_block(which == Side::Then ? old.then_block() : old.else_block()));
      }
      return get(results);
    };
    bind(results, builder().branch(
                      get(IfOp(*ifs[0]).condition()), [&] { return side(Side::Then); },
                      [&] { return side(Side::Else); }));
  }

  void fuse(const std::vector<const Stmt*>& maps) {
    Values results;
    const Values stacks = builder().map(get(MapOp(*maps[0]).trip_count()), [&](Value* i) {
      Values yields;
      for (const Stmt* map : maps) {
        yields = concat(yields, rewrite_block(map->body(), {i}));
        results = concat(results, map->results);
        for (size_t k = 0; k < results.size(); ++k) rows_[results[k]] = yields[k];
      }
      return yields;
    });
    for (const Value* result : results) rows_.erase(result);
    bind(results, stacks);
  }

  Phase phase_;
  Uses uses_;
  ValueSet active_;
  std::unordered_map<const Value*, Value*>
      rows_;  // within a fused map, the current row of each member's result
};

}  // namespace

std::optional<Program> fuse_maps(const Program& program, Phase phase) {
  return Fuser(phase).try_run(program);
}

}  // namespace stanpede::passes
