#include "passes/ad/tied_gradient.hpp"

#include <algorithm>

#include "analysis/dataflow.hpp"
#include "passes/ad/forward_mode.hpp"
#include "passes/rewriter.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;
namespace routines = runtime::routines;

namespace {

std::vector<Stmt*> calls_of(const Program& program, std::initializer_list<const Routine*> wanted) {
  std::vector<Stmt*> calls;
  walk(*program.entry().body, [&](Stmt& stmt) {
    if (stmt.op == Op::Routine && std::ranges::count(wanted, stmt.routine) > 0) calls.push_back(&stmt);
  });
  return calls;
}

// If just one decomposition gives singular vectors, it sees all of their cotangents, and can tell better when
// to take a limit. It makes two calls: for the gaps, and for the sums.
void unshare_lone_svd(const Program& density) {
  const std::vector<Stmt*> shared = calls_of(density, {&routines::kOverSharedGaps});
  if (shared.size() > 2 || density.functions.size() > 1) return;
  for (Stmt* call : shared) call->routine = &routines::kOverTiedGaps;
}

class PointDetacher : public Rewriter {
 public:
  explicit PointDetacher(const Function& entry) : entry_(entry) {}

 private:
  Values rewrite_body(const Function& function) override {
    const Values& parameters = function.body->args;
    for (size_t k = 0; &function == &entry_ && k < parameters.size() / 2; ++k)
      bind(parameters[k], builder().detach(get(parameters[k])));
    return rewrite_block(*function.body);
  }

  const Function& entry_;
};

}  // namespace

bool nests_decompositions(const Program& density) {
  if (density.functions.size() > 1) return true;
  const std::vector<Stmt*> calls =
      calls_of(density, {&routines::kSplitTies, &routines::kOverTiedGaps, &routines::kOverCancelledGaps,
                         &routines::kOverSharedGaps});
  Values results;
  for (const Stmt* call : calls) results.push_back(call->results[0]);
  const ValueSet later = dependent_values(density.entry(), *density.entry().body, results);
  return std::ranges::any_of(calls, [&](const Stmt* call) { return later[call->operands[0]]; });
}

Program tied_gradient(Program density) {
  unshare_lone_svd(density);
  const Program along = directional_derivative(std::move(density));
  return PointDetacher(along.entry()).run(along);
}

}  // namespace stanpede::passes
