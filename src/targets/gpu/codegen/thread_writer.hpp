// Writes the C that one thread runs by itself.
#pragma once

#include <functional>
#include <set>

#include "targets/gpu/codegen/code.hpp"
#include "targets/gpu/codegen/lookahead.hpp"
#include "targets/gpu/codegen/private_sums.hpp"
#include "targets/gpu/codegen/storage.hpp"

namespace stanpede::targets::gpu {

// What the kernels of one region share.
struct Resources {
  const Buffers& buffers;
  DataPool& data;
  std::vector<ir::SitePtr>& sites;
  int tile;
  Arena arena;
  bool has_float64 = true;
};

// The threads that run a piece of code side by side for one chain, each with its own Allocs.
struct Threads {
  std::string index = "0";  // the C for a thread's own
  int64_t count = 1;
};

// Code that a failed Check leaves for its end.
struct Scope {
  Threads threads;
  bool some_may_have_failed = true;  // they skip it
  bool outlives_rejection = false;   // a thread may finish it after a rejection
  std::string label;                 // of its end; empty until that is needed
};

enum class Access : uint8_t { ReadOnly, ReadWrite };
enum class Unrolling : uint8_t { None, Partial, Full };

class ThreadWriter {
 public:
  using BlockWriter = std::function<void(const ir::Block&)>;

  explicit ThreadWriter(Resources& resources) : resources_(resources) {}

  Code code{1};
  // The declarations of all private arrays, which stand first in the kernel. NVIDIA's OpenCL compiler lets
  // two arrays share memory, and then forgets the first one's values at the declaration of the second.
  Code private_arrays{1};
  ValueMap<PrivateSums> private_sums;  // the private arrays that stand in for accumulators

  Code functions;  // that the kernel calls

  // A GPU's compiler copies a math function to each place that calls it, and its time grows faster than the
  // code. So a kernel with hundreds of such places calls one copy of each function.
  void outline_math_if_long(const std::vector<ir::Stmt*>& stmts, const std::string& kernel);

  void statement(const ir::Stmt& stmt);
  // A statement with blocks, whose contents are up to the caller.
  void control(const ir::Stmt& stmt, const BlockWriter& write, Unrolling unrolling = Unrolling::None);
  void escapable(Scope scope, const std::function<void()>& write);
  // The label of the current scope's end.
  const std::string& escape();

  std::string element(ir::Value* buffer, const std::string& index) const;

  // Of two numbers of the accumulator's type.
  std::string sum(const ir::Value* acc, const std::string& a, const std::string& b) const;
  bool has_float64() const { return resources_.has_float64; }

  // Writes the body of some nested loops so that its invariant loads stay there, if there are over `most`.
  void holding_loads(const std::vector<const ir::Stmt*>& nest, int most, const std::function<void()>& write);

  // From here on, additions to the accumulator go to so many private sums, which start at zero.
  void open_private_sums(ir::Value* acc, int64_t count, PrivateSums types);
  // Of a float32 number, unless the two types are one.
  std::string widened(const std::string& number, ir::Scalar from, ir::Scalar to) const;

  // Each declares a buffer's variable.
  void declare_data(ir::Value* buffer);
  void declare_array(ir::Value* buffer);  // for one that is already a C array
  void declare_in_arena(ir::Value* buffer, const Threads& threads, Access access);
  void declare_for_group(ir::Value* buffer, const Threads& leaders);  // whose threads share it
  void declare_pinned(ir::Value* buffer, const std::string& address, Access access);
  void declare_alloc(ir::Value* buffer) { declare_in_arena(buffer, scope_.threads, Access::ReadWrite); }

 private:
  std::string element(const ir::AccessOp& access) const;
  bool is_emulated(const ir::Value* value) const {
    return !has_float64() && value->type.scalar == ir::Scalar::F64;
  }
  std::string text_of(const ir::Value* value) const;
  std::string emulated_expression(const ir::Stmt& stmt) const;
  void block(const ir::Block& block);
  void define(const ir::Value* value, const std::string& expression);
  void assign(const ir::Values& variables, const ir::Values& values);
  void write_scalar(const ir::Stmt& stmt);
  void write_if(const ir::Stmt& stmt, const BlockWriter& write);
  void write_loop(const ir::Stmt& stmt, const BlockWriter& write, Unrolling unrolling);
  void write_load(const ir::Stmt& stmt);
  void declare_opaque_pointers(const ir::Stmt& loop);
  void write_check(const ir::Stmt& stmt);
  void write_recurrence(const ir::Stmt& loop, const Lookahead& plan);
  void write_alloc(ir::Value* buffer);
  void write_add(const ir::Stmt& stmt);
  void declare_pointer(ir::Value* buffer, const std::string& address, int64_t stride, Access access);

  Resources& resources_;
  ValueMap<int64_t> strides_;     // a buffer that has none is a handle
  ValueSet far_;                  // the buffers that lie in the card's main memory
  ValueSet read_only_;            // those of them that this kernel does not write
  ValueMap<std::string> opaque_;  // the copies of pointers through which the open loops reach some buffers

  std::string outlined_prefix_;  // of the functions' names; empty if math is inlined
  std::set<std::string> outlined_;

  Scope scope_;
  int labels_ = 0;
};

}  // namespace stanpede::targets::gpu
