#include "passes/simplify/drop_messages.hpp"

#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

class MessageDropper : public Rewriter {
  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Check) return builder().check(get(stmt.operands[0]), stmt.site);
    if (stmt.op != Op::Print || stmt.site->kind != Site::Kind::Message) copy(stmt);
  }
};

}  // namespace

Program drop_messages(const Program& program) { return MessageDropper().run(program); }

}  // namespace stanpede::passes
