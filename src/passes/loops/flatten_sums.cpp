#include "passes/loops/flatten_sums.hpp"

#include <utility>

#include "analysis/linearity.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

class SumFlattener : public Rewriter {
 public:
  explicit SumFlattener(const Function& entry) : entry_(entry), uses_(entry), exits_(entry, uses_) {}

 private:
  struct Sink {
    Value* acc;  // in the new program
    double factor;
  };

  Values rewrite_body(const Function& function) override {
    if (&function != &entry_) return rewrite_block(*function.body);
    total_ = builder().new_acc(builder().real(0));
    builder().add_to(total_, {}, rewrite_block(*function.body)[0]);
    return {builder().freeze(std::exchange(total_, nullptr))};
  }

  void rewrite(const Stmt& stmt) override {
    if (total_ == nullptr) return copy(stmt);
    switch (stmt.op) {
      case Op::If: return branch(stmt);
      case Op::NewAcc:
        if (auto sink = sink_of(frozen(stmt.result()))) sinks_[stmt.result()] = *sink;
        if (!sinks_.contains(stmt.result())) break;
        return add_term(sinks_.at(stmt.result()), get(NewAccOp(stmt).start()));
      case Op::AddTo:
        if (!sinks_.contains(AddToOp(stmt).acc())) break;
        return add_term(sinks_.at(AddToOp(stmt).acc()), get(AddToOp(stmt).value()));
      case Op::Freeze:
        if (!sinks_.contains(FreezeOp(stmt).acc())) break;
        return bind(stmt.result(), builder().real(0));
      default: break;
    }
    copy(stmt);
  }

  void branch(const Stmt& stmt) {
    for (const Value* result : stmt.results) {
      if (auto sink = sink_of(result)) sinks_[result] = *sink;
    }
    const auto side = [&](const Block& block) {
      Values yields = rewrite_block(block);
      for (const Value* result : stmt.results) {
        if (sinks_.contains(result))
          add_term(sinks_.at(result), std::exchange(yields[result->position], builder().real(0)));
      }
      return yields;
    };
    bind(stmt.results, rewrite_if(stmt, side));
  }

  const Value* frozen(const Value* acc) const {
    for (const Use& use : uses_[acc]) {
      if (use.stmt->op == Op::Freeze) return use.stmt->result();
    }
    return acc;
  }

  std::optional<Sink> sink_of(const Value* value) const {
    if (!value->type.is_real_scalar()) return std::nullopt;
    const std::optional<LinearExit> exit = exits_.of(value);
    if (!exit) return std::nullopt;
    const Stmt* owner = value->block->owner;
    if (exit->acc == nullptr && owner == nullptr) return Sink{total_, exit->factor};
    if (exit->acc == nullptr && owner->op != Op::If) return std::nullopt;
    const Value* next = exit->acc != nullptr ? exit->acc : owner->results[exit->yield];
    if (auto found = sinks_.find(next); found != sinks_.end()) {
      return Sink{found->second.acc, found->second.factor * exit->factor};
    }
    return exit->acc != nullptr ? std::optional(Sink{get(exit->acc), exit->factor}) : std::nullopt;
  }

  void add_term(const Sink& sink, Value* term) {
    builder().add_to(sink.acc, {}, builder().mul(term, builder().real(sink.factor)));
  }

  const Function& entry_;
  Uses uses_;
  LinearExits exits_;
  Value* total_ = nullptr;
  std::unordered_map<const Value*, Sink> sinks_;  // of accs and of ifs' results
};

}  // namespace

Program flatten_sums(const Program& density) { return SumFlattener(density.entry()).run(density); }

}  // namespace stanpede::passes
