#include "passes/simplify/drop_messages.hpp"

#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

class MessageDropper : public Rewriter {
  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Check) return builder().check(get(CheckOp(stmt).condition()), stmt.site);
    if (stmt.op != Op::Print || stmt.site->kind != Site::Kind::Message) copy(stmt);
  }
};

}  // namespace

Program drop_messages(const Program& program) { return MessageDropper().run(program); }

}  // namespace stanpede::passes
