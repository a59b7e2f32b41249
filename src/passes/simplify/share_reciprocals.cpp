#include "passes/simplify/share_reciprocals.hpp"

#include <utility>

#include "analysis/cost.hpp"
#include "analysis/dataflow.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

bool divides_reals(const Stmt& stmt) { return stmt.op == Op::Div && stmt.result()->type.is_real_scalar(); }

// All of a solver's quotients by one divisor change alike. So the code that finds a switch, as in `floor(t /
// period)`, still agrees with the code that meets it.
class ReciprocalSharer : public Rewriter {
  void analyse(const Function& function) override {
    inverted_ = ValueSet(function);
    walk(*function.body, [&](const Stmt& stmt) {
      if (divides_reals(stmt) && stmt.operands[0]->is(1)) inverted_.insert(stmt.operands[1]);
    });
  }

  void rewrite(const Stmt& stmt) override {
    Builder& b = builder();
    if (is_in_solver_ && divides_reals(stmt) && inverted_[stmt.operands[1]]) {
      changed = true;
      return bind(stmt.result(), b.mul(get(stmt.operands[0]), b.div(b.real(1), get(stmt.operands[1]))));
    }
    b.speculates = true;
    const bool outer =
        std::exchange(is_in_solver_, is_in_solver_ || (stmt.op == Op::While && holds_solver(stmt)));
    copy(stmt);
    is_in_solver_ = outer;
  }

  ValueSet inverted_;
  bool is_in_solver_ = false;
};

}  // namespace

std::optional<Program> share_reciprocals(const Program& program) {
  return ReciprocalSharer().try_run(program);
}

}  // namespace stanpede::passes
