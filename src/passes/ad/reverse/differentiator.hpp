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
// - A final read of a carried array (analysis/final_reads.hpp) is made again, from the loop's result.
// - A loop whose tapes would be long gets *checkpoints*: it saves only its carries, and its adjoint sweeps
// each
//   iteration afresh.
// - On a GPU a scan (analysis/scans.hpp) is not recorded. It and its adjoint run in parallel, and keep only
// the states.
// - A recursive function gets a companion that sweeps its body afresh. See Note [Recursion].
#pragma once

#include <map>
#include <span>
#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "analysis/scans.hpp"
#include "analysis/uses.hpp"
#include "passes/rewriter.hpp"
#include "passes/scans/multiple_shooting.hpp"

namespace stanpede::passes {

// Values called `old`, and statements and blocks, belong to the source program. A null cotangent is zero.
class Differentiator : private Rewriter {
 public:
  using Stmts = std::unordered_set<const ir::Stmt*>;

  // What the adjoint computes again, and does not save.
  struct Choices {
    Stmts recomputed;
    Stmts checkpointed;  // loops
    Stmts retraced;      // those of them that save not even their carries
  };

  explicit Differentiator(Choices choices) : choices_(std::move(choices)) {}
  ir::Program differentiate(const ir::Program& program, analysis::Scans scans);
  // Given its result, what another attempt should add to those choices.
  Stmts loops_with_long_tapes(const ir::Program& gradient, double longest) const;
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
  void rewrite(const ir::Stmt& stmt) override;
  ir::Values sweep(const ir::Block& block, const ir::Values& seeds);
  void reverse(const ir::Block& block, const ir::Values& seeds, const Stmts& done = {});
  bool is_active(const ir::Stmt& stmt) const;
  bool is_terminal(const ir::Stmt& stmt) const;

  // statements.cpp
  void reverse_simple(const ir::Stmt& stmt);
  void reverse_scalar(const ir::Stmt& stmt, ir::Value* cotangent);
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
  void build_as_loop(const ir::Stmt& map, const std::function<ir::Values(const ir::Values& args)>& body);
  void record_if(const ir::Stmt& stmt);
  ir::Values record_block(const ir::Block& block, const ir::Values& args);
  void restore(const ir::Block& block);
  void collect_saved_scalars(const ir::Block& block, ir::Values& saved) const;
  void save(const ir::Value* old);
  void load(const ir::Value* old);
  void push(const void* key, int part, ir::Value* value);
  ir::Value* pop(const void* key, int part, const ir::Values& dims = {});

  // memory.cpp
  void find_final_reads(const ir::Function& function);
  bool has_only_final_reads(const ir::Value* array, const ir::Stmt& within) const;
  double state_size(const ir::Stmt& loop) const;
  // Each with the outermost statement that was being recorded.
  std::unordered_map<const ir::Value*, const ir::Stmt*> saved_values(const ir::Program& gradient) const;

  // retracing.cpp
  ir::Values first_slots(const ir::Stmt& loop);
  ir::Values retrace(const ir::Stmt& loop, ir::Value* step, ir::Value* is_last, const ir::Values& slots);

  // recursion.cpp
  void find_replaced(const ir::Block& block);
  void build_saving(const ir::Function& source);
  void build_pull_back(const ir::Function& source);
  void run_and_hold(const ir::Stmt& stmt);
  void pop_results(const ir::Stmt& stmt);
  ir::Values call_saving(const ir::Stmt& call, ir::Value* held, ir::Value* saved);
  void reverse_call(const ir::Stmt& stmt);

  // scans.cpp
  void find_scans(const ir::Function& source, analysis::Scans scans);
  void run_scan(const ir::Stmt& loop);
  void reverse_scan(const ir::Stmt& loop);
  void bind_step(const ir::Stmt& loop, ir::Value* t, const ir::Values& state);
  ir::Values state_before(const ir::Stmt& loop, ir::Value* t);
  ir::Values sweep_step(const ir::Stmt& loop, ir::Value* t, const ir::Values& cotangents);
  void rewrite_branch(const ir::Stmt& stmt);
  ir::Value* recorded_outcome(const ir::Stmt& stmt);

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
    const ir::Stmt* recomputing = nullptr;  // so have the additions to accs outside this map or loop
    const ir::Stmt* recording = nullptr;  // the outermost statement being recorded or reversed from a record
    ir::Block* tape_home = nullptr;
    bool keeps_custom_derivatives = false;
    // In a scan's step. See Note [Recorded branches].
    std::span<const ir::Stmt* const> branches;
    ir::Values outcomes;  // accs while they are recorded, and reals after that
  };
  Context context_;

  struct Tape {
    ir::Value* tape;
    ir::Range range;
  };
  std::map<std::pair<const void*, int>, Tape> tapes_;

  // From a pop's result to the old value, and the outermost statement that was being recorded.
  std::unordered_map<const ir::Value*, std::pair<const ir::Value*, const ir::Stmt*>> loaded_;
  Stmts replayed_;
  Choices choices_;
  std::unordered_map<const ir::Stmt*, const ir::Value*>
      final_arrays_;  // from a final read to a loop's result
  Stmts reversing_;   // the loops whose adjoints are being built

  struct Companions {
    ir::Function* plain;
    ir::Function* quiet;
    ir::Function* saving;
    ir::Function* pull_back;
  };
  std::map<const ir::Function*, Companions> companions_;

  // All are null in the entry function, and a pull-back has only `saved`.
  struct Recursion {
    ir::Value* saved = nullptr;
    ir::Value* held = nullptr;
    ir::Value* held_count = nullptr;
  };
  Recursion recursion_;
  Stmts replaced_;  // a pull-back pops their results, and does not run them
  Stmts holds_replaced_;

  struct ParallelScan {
    analysis::Scan form;
    Chunks chunks;
    Solution solution;  // as it was last built
  };
  std::map<const ir::Stmt*, ParallelScan> scans_;
  const ir::Function* source_ = nullptr;

  analysis::ValueSet active_;
  analysis::Uses uses_;
  std::map<const ir::Value*, std::pair<const ir::Value*, ir::Value*>>
      stacked_;  // element -> (old array, index)
};

}  // namespace stanpede::passes
