// Writes the C that a work group runs together. Every thread computes the scalars and follows the branches,
// so all meet the same barriers. Parallel maps are shared out, and other writes are left to thread 0, the
// leader.
#pragma once

#include "targets/gpu/codegen/thread_writer.hpp"
#include "targets/gpu/passes/phases.hpp"

namespace stanpede::targets::gpu {

class GroupWriter {
 public:
  // A group has `thread_count` threads for each of its chains.
  GroupWriter(const Buffers& buffers, ThreadWriter& thread, int thread_count, int chains_per_group)
      : buffers_(buffers),
        thread_(thread),
        thread_count_(thread_count),
        chains_per_group_(chains_per_group) {}

  void write_chain(const Stmts& stmts);
  void write_grid(ir::Stmt& map, Phase::Kind kind, int groups);

  // Gives a buffer a place in the group's own memory, if there is room.
  bool share(ir::Value* buffer);
  // The declarations of that memory, which must stand first in the kernel.
  std::string shared_declarations() const;

 private:
  // The families that have been touched since the last barrier.
  struct Traffic {
    ValueSet reads;
    ValueSet writes;
    bool empty() const { return reads.empty() && writes.empty(); }
    bool clashes_with(const Traffic& other) const;
  };

  void choose_shared(const ir::Stmt& map);
  void write_block(const Stmts& stmts);
  void write_statement(ir::Stmt& stmt, const Usage& usage);
  void write_for_leader(const ir::Stmt& stmt, const Usage& usage);
  // `threads` divide the iterations.
  void write_nest(ir::Stmt& map, const Threads& threads, const std::function<void(const Stmts&)>& write_body);
  void write_nest_for_threads(ir::Stmt& map, const Threads& threads);

  Traffic traffic_of(const Usage& usage) const;
  enum class Runner : uint8_t { Everyone, Leader };
  void admit(const Traffic& traffic, Runner runner);
  void barrier();
  void settle();

  // Opens private sums for the statement's accumulators, unless it needs their sums itself.
  void open_private_sums(const ir::Stmt& stmt, const Usage& usage, ir::Values& open);
  void open_private_sum(ir::Value* acc, int64_t count, const ir::Stmt& scope, const Threads& threads);
  // Adds the private sums to their accumulators or, in a grid of that many groups, stores them as partial
  // sums.
  void close_private_sums(ir::Values& open, int groups = 0);
  struct Run;
  void sum_runs(const std::vector<Run>& runs, int groups);

  const Buffers& buffers_;
  ThreadWriter& thread_;
  int thread_count_;
  int chains_per_group_;
  Threads threads_;
  Threads leaders_;

  Traffic everyone_;
  Traffic leader_;
  bool some_may_have_failed_ = false;

  Code shared_{1};
  ValueSet crowded_out_;  // of the group's own memory, by arrays that need it more
  int64_t shared_bytes_ = 0;
  int64_t pool_length_ = 0;
};

}  // namespace stanpede::targets::gpu
