#include "analysis/carries.hpp"

#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

std::vector<Carry> carries_of(const Stmt& loop) {
  std::vector<Carry> carries;
  if (loop.op != Op::Loop && loop.op != Op::While) return carries;
  const CarryingOp view(loop);
  for (size_t k = 0; k < loop.results.size(); ++k) {
    carries.push_back({view.starts()[k], view.carries()[k], view.nexts()[k], loop.results[k]});
  }
  return carries;
}

}  // namespace stanpede::analysis
