// Note [Reverse mode]
// A sweep builds a block forwards, then the adjoints of its statements backwards. The adjoint of Index is
// AddTo and the other way round, so an acc's cotangent is an array, and an array's is gathered in an acc.
//
// - A map's adjoint is a second map, which sweeps the body afresh. Only within a recorded statement, where
//   saving its inputs would cost more than that, is the map recorded too.
// - A map or if that only adds to accs whose cotangents are already known is *terminal*. It is swept where it
//   stands, so that value and gradient share one body and read the data once.
// - Other ifs, and all loops, are *recorded*: an if gives its scalars as extra results, and a loop pushes
//   them on tapes. Everything is saved; dead-code removal then keeps what the adjoint reads.
//   If some of that follows cheaply from the rest, a second attempt recomputes it instead.
// - A recursive function gets a companion that sweeps its body afresh.
#pragma once

#include <map>
#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "analysis/uses.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

// Values called `old`, and statements and blocks, belong to the source program. A null cotangent is zero.
class Differentiator : private Rewriter {
 public:
  using Stmts = std::unordered_set<const ir::Stmt*>;

  // The adjoint computes the results of `recomputed` again, and does not save them.
  explicit Differentiator(Stmts recomputed = {}) : recomputed_(std::move(recomputed)) {}
  ir::Program differentiate(const ir::Program& program);
  // Given its result, the statements that another attempt should recompute.
  Stmts needless_saves(const ir::Program& gradient) const;

 private:
  // Whether the code that is being built runs for the first time, and so makes the checks and prints.
  enum class Run : uint8_t { First, Repeated };
  // Where the adjoint of a map or an if is built: with the statement, if that is terminal, or on the way
  // back.
  enum class Adjoint : uint8_t { WithStatement, OnTheWayBack };

  // sweep.cpp
  void begin(const ir::Function& source, ir::Function& target, Run run);
  void build_gradient(const ir::Function& source);
  void build_pull_back(const ir::Function& source);
  void rewrite(const ir::Stmt& stmt) override;
  ir::Values sweep(const ir::Block& block, const ir::Values& seeds);
  void reverse(const ir::Block& block, const ir::Values& seeds, const Stmts& done = {});
  bool is_active(const ir::Stmt& stmt) const;
  bool is_terminal(const ir::Stmt& stmt) const;

  // statements.cpp
  void reverse_simple(const ir::Stmt& stmt);
  void reverse_scalar(const ir::Stmt& stmt, ir::Value* cotangent);
  void reverse_call(const ir::Stmt& stmt);
  void reverse_routine(const ir::Stmt& stmt);

  // control.cpp
  void reverse_map(const ir::Stmt& stmt, Adjoint where);
  void reverse_if(const ir::Stmt& stmt, Adjoint where);
  void reverse_loop(const ir::Stmt& stmt);
  void open_captured(const ir::Stmt& stmt);
  ir::Values rows(const ir::Values& arrays, ir::Value* i);

  // record.cpp
  bool is_recorded(const ir::Stmt& stmt) const;
  bool is_replayed(const ir::Stmt& stmt) const;
  void record(const ir::Stmt& stmt);
  void record_if(const ir::Stmt& stmt);
  ir::Values record_block(const ir::Block& block, const ir::Values& args);
  void restore(const ir::Block& block);
  void collect_saved_scalars(const ir::Block& block, ir::Values& saved) const;
  void save(const ir::Value* old);
  void load(const ir::Value* old);
  void push(const void* key, int part, ir::Value* value);
  ir::Value* pop(const void* key, int part, const ir::Values& dims = {});

  // cotangents.cpp
  void add(const ir::Value* old, ir::Value* cotangent);
  ir::Value* with_known_shape(const ir::Value* old, ir::Value* cotangent);
  ir::Value* open(const ir::Value* old);
  ir::Value* take(const ir::Value* old);
  ir::Values take(const ir::Values& old);
  ir::Value* or_zeros(ir::Value* cotangent, const ir::Value* old);

  // A value's cotangent so far: either a value, or an acc that nested blocks can add to.
  struct Cotangent {
    ir::Value* value = nullptr;
    ir::Value* acc = nullptr;
    bool complete = false;  // for an old acc
  };
  std::vector<Cotangent> cotangents_;
  // Cotangents that are zero merely because a branch was not taken or an element not read.
  std::unordered_set<const ir::Value*> may_vanish_;

  struct Context {
    bool quiet = false;                     // checks and prints have been done already
    const ir::Stmt* recomputing = nullptr;  // so have the additions to accs outside this map
    const ir::Stmt* recording = nullptr;  // the outermost statement being recorded or reversed from a record
    ir::Block* tape_home = nullptr;
  };
  Context context_;

  struct Tape {
    ir::Value* tape;
    ir::Range range;
  };
  std::map<std::pair<const void*, int>, Tape> tapes_;

  std::unordered_map<const ir::Value*, const ir::Value*> loaded_;  // from a pop's result to the old value
  Stmts replayed_;
  Stmts recomputed_;

  struct Companions {
    ir::Function* plain;
    ir::Function* quiet;
    ir::Function* pull_back;
  };
  std::map<const ir::Function*, Companions> companions_;

  analysis::ValueSet active_;
  analysis::Uses uses_;
  std::map<const ir::Value*, std::pair<const ir::Value*, ir::Value*>>
      stacked_;  // element -> (old array, index)
};

}  // namespace stanpede::passes
