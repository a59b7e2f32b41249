#include "analysis/uses.hpp"

#include <numeric>
#include <utility>

namespace stanpede::analysis {

using namespace ir;

Uses::Uses(const Function& function) : starts_(function.value_count() + 1) {
  std::vector<std::pair<int, Use>> found;
  const auto note = [&](const Values& values, Stmt* stmt, const Block* block) {
    for (size_t k = 0; k < values.size(); ++k) {
      found.emplace_back(values[k]->id, Use{stmt, block, static_cast<int>(k)});
      ++starts_[values[k]->id];
    }
  };
  walk(*function.body, [&](Stmt& stmt) {
    note(stmt.operands, &stmt, stmt.parent);
    for (const Block* block : stmt.blocks) note(block->yields, nullptr, block);
  });
  note(function.body->yields, nullptr, function.body);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(found.size());
  for (auto use = found.rbegin(); use != found.rend(); ++use) uses_[--starts_[use->first]] = use->second;
}

bool consumes(const Use& use) {
  if (use.stmt == nullptr) return use.block->owner != nullptr && use.block->owner->op != Op::Map;
  const Op op = use.stmt->op;
  return op == Op::Update || op == Op::NewAcc || op == Op::Loop || op == Op::While;
}

}  // namespace stanpede::analysis
