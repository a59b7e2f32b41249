#include "passes/loops/inline_producers.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uses.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// Of storing an element and keeping it in memory.
constexpr double kStoreCost = 2;
// A GPU's arithmetic is cheaper beside its memory, once an array is too large for the caches.
constexpr double kFarStoreCost = 6;
constexpr double kFarSize = 1 << 18;
// A map with this many elements, each of this cost, gains more from lanes or threads than from being inlined.
constexpr double kWideMap = 64;
constexpr double kCostlyElement = 8;
constexpr double kCostlyForOneThread = 4;  // of a GPU

using Stmts = std::unordered_set<const Stmt*>;

// How to compute one element of a map's result: what to build at each depth of the nest, and what that gives.
struct Recipe {
  struct Level {
    const Value* index;
    std::vector<const Stmt*> stmts;
  };
  std::vector<Level> levels;
  const Value* element = nullptr;
  double cost = 0;    // of one element
  double saving = 0;  // if the result is not stored at all
};

bool is_guard(const Stmt* stmt) { return stmt->op == Op::Check && stmt->site->kind == Site::Kind::Guard; }

// Index arithmetic and guards are nearly always folded or partially evaluated away.
double weight(const Stmt& stmt) {
  return is_guard(&stmt) || (is_scalar_op(stmt.op) && !stmt.operands.back()->type.is_real_scalar())
             ? 0
             : cost_of(stmt);
}

// Whether the read is made once at a time, by a loop that no map surrounds within the array's block.
bool is_sequential(const Use& read, const Value* array) {
  const Stmt* outermost = nullptr;
  for (const Stmt* loop = enclosing_loop(read.block); loop != enclosing_loop(array->block);
       loop = enclosing_loop(loop->parent))
    outermost = loop;
  return outermost != nullptr && outermost->op != Op::Map;
}

class Inliner : public Rewriter {
 public:
  Inliner(double most_side_by_side, bool is_for_gpu)
      : most_side_by_side_(most_side_by_side), is_for_gpu_(is_for_gpu) {}

 private:
  void analyse(const Function& function) override {
    uses_ = Uses(function);
    std::vector<const Stmt*> maps;
    walk(*function.body, [&](const Stmt& stmt) {
      order_.emplace(&stmt, order_.size());
      if (stmt.op == Op::Map) maps.push_back(&stmt);
    });
    for (size_t k = maps.size(); k-- > 0;) {
      for (const Value* result : maps[k]->results) consider(result);
    }
  }

  void consider(const Value* array) {
    double reads = 0;
    bool compounds = false;
    for (const Use& use : uses_[array]) {
      if (use.stmt == nullptr || use.stmt->op != Op::Index) return;
      reads += frequency(use.block, array->block);
      for (const Stmt* user = use.stmt; user != nullptr; user = user->parent->owner)
        compounds |= moving_.contains(user);
    }
    std::optional<Recipe> recipe = recipe_for(array);
    if (!recipe || is_overwritten_meanwhile(array)) return;
    const bool has_idle_threads =
        array->block->owner == nullptr || side_by_side(array->block) <= most_side_by_side_;
    const double costly = most_side_by_side_ > 0 ? kCostlyForOneThread : kCostlyElement;
    if (has_idle_threads && recipe->cost >= costly && likely_size(array) >= kWideMap &&
        std::ranges::any_of(uses_[array], [&](const Use& read) { return is_sequential(read, array); }))
      return;
    // A reader that moves in this round will be read more or less often: the next round can tell.
    const double extra = recipe->cost - 1;
    if (extra > 0 && (compounds || reads * extra > recipe->saving)) return;
    for (const Recipe::Level& level : recipe->levels) moving_.insert(level.stmts.begin(), level.stmts.end());
    recipes_[array] = std::move(*recipe);
  }

  std::optional<Recipe> recipe_for(const Value* array) const {
    const bool is_far = is_for_gpu_ && likely_size(array) >= kFarSize;
    Recipe recipe{.element = array, .saving = (is_far ? kFarStoreCost : kStoreCost) * likely_size(array)};
    double runs = 1;
    while (true) {
      const Stmt& map = *recipe.element->def;
      const Block& body = map.body();
      const int position = recipe.element->position;
      recipe.element = body.yields[position];
      runs *= likely_count(MapOp(map).trip_count());
      const Stmt* inner = is_inner_map(recipe.element, body) ? recipe.element->def : nullptr;
      Stmts needed, shared;
      need(body, recipe.element, needed);
      for (size_t k = 0; k < body.yields.size(); ++k) {
        if (k != position) need(body, body.yields[k], shared);
      }
      for (const Stmt* stmt : body.stmts) {
        if (is_guard(stmt)) need(body, stmt, needed);
        if (stmt != inner && has_outer_effects(*stmt)) need(body, stmt, shared);
      }
      Recipe::Level& level = recipe.levels.emplace_back(Recipe::Level{MapOp(map).index()});
      for (const Stmt* stmt : body.stmts) {
        if (!needed.contains(stmt) || stmt == inner) continue;
        if (effects_of(*stmt).ordered || adds_outside(*stmt)) return std::nullopt;
        level.stmts.push_back(stmt);
        recipe.cost += weight(*stmt);
        if (!shared.contains(stmt)) recipe.saving += runs * weight(*stmt);
      }
      if (inner == nullptr) break;
      if (shared.contains(inner)) runs = 0;
    }
    if (recipe.element->type.is_array()) recipe.cost += 1;
    return recipe;
  }

  bool is_inner_map(const Value* element, const Block& body) const {
    return element->is(Op::Map) && element->block == &body && !effects_of(*element->def).adds &&
           std::ranges::all_of(element->def->results, [&](const Value* result) {
             return std::ranges::all_of(
                 uses_[result], [&](const Use& use) { return use.stmt == nullptr && use.block == &body; });
           });
  }

  static bool adds_outside(const Stmt& stmt) {
    return std::ranges::any_of(free_values(stmt), [&](const Value* value) {
      return value->type.kind == Kind::Acc && value->block != stmt.parent;
    });
  }

  static bool has_outer_effects(const Stmt& stmt) {
    const Effects effects = effects_of(stmt);
    return effects.checks || effects.ordered || adds_outside(stmt);
  }

  void need(const Block& body, const Stmt* stmt, Stmts& needed) const {
    if (!needed.insert(stmt).second) return;
    for (const Value* value : free_values(*stmt)) need(body, value, needed);
  }

  void need(const Block& body, const Value* value, Stmts& needed) const {
    if (value->block != &body || value->def == nullptr || needed.contains(value->def)) return;
    need(body, value->def, needed);
    if (value->type.kind != Kind::Acc && value->type.kind != Kind::Tape) return;
    for (const Use& use : uses_[value]) need(body, ancestor_in(body, use.stmt), needed);
  }

  // Reading a source after its update would force a copy of it.
  bool is_overwritten_meanwhile(const Value* array) const {
    const Block& block = *array->block;
    size_t last_read = 0;
    for (const Use& use : uses_[array])
      last_read = std::max(last_read, order_.at(ancestor_in(block, use.stmt)));
    return std::ranges::any_of(captured_values(*array->def), [&](const Value* source) {
      return source->type.is_array() && std::ranges::any_of(uses_[source], [&](const Use& use) {
               const Stmt* writer = ancestor_in(block, use.stmt != nullptr ? use.stmt : use.block->owner);
               return consumes(use) && writer != nullptr && order_.at(writer) > order_.at(array->def) &&
                      order_.at(writer) <= last_read;
             });
    });
  }

  void rewrite(const Stmt& stmt) override {
    auto found = stmt.op == Op::Index ? recipes_.find(IndexOp(stmt).array()) : recipes_.end();
    if (found == recipes_.end()) return copy(stmt);
    changed = true;
    const Recipe& recipe = found->second;
    const Values at = get(IndexOp(stmt).indexes());
    for (size_t k = 0; k < recipe.levels.size(); ++k) {
      bind(recipe.levels[k].index, at[k]);
      for (const Stmt* step : recipe.levels[k].stmts) rewrite(*step);
    }
    bind(stmt.result(),
         builder().index(get(recipe.element), slice(at, static_cast<int>(recipe.levels.size()))));
  }

  double most_side_by_side_;
  bool is_for_gpu_;
  Uses uses_;
  std::unordered_map<const Stmt*, size_t> order_;
  std::unordered_map<const Value*, Recipe> recipes_;
  Stmts moving_;
};

}  // namespace

std::optional<Program> inline_producers(const Program& program, double most_side_by_side, bool is_for_gpu) {
  return Inliner(most_side_by_side, is_for_gpu).try_run(program);
}

}  // namespace stanpede::passes
