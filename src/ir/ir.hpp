// The IR: structured SSA, first over immutable arrays ("value form") and, after passes/memory/bufferise, over
// flat memory ("buffer form"). ops.def gives each operation's operands and meaning, and views.hpp names them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor.hpp"
#include "support/source.hpp"

namespace stanpede::ir {

enum class Op : uint8_t {
#define OP(name, text) name,
#include "ir/ops.def"
};

const char* name_of(Op op);
bool is_scalar_op(Op op);
bool is_math_op(Op op);
// A math function that no single instruction computes.
bool is_transcendental(Op op);

enum class Kind : uint8_t { Scalar, Array, Acc, Tape, Buffer };

// An Acc or Tape has the scalar and rank of what it holds. A Buffer is flat; it stores Bool as 32 bits.
struct Type {
  Scalar scalar = Scalar::F64;
  Kind kind = Kind::Scalar;
  uint8_t rank = 0;

  bool operator==(const Type&) const = default;
  bool is_scalar() const { return kind == Kind::Scalar; }
  bool is_array() const { return kind == Kind::Array; }
  // Whether it is a real, or holds reals.
  bool is_real() const { return ir::is_real(scalar); }
  bool is_real_scalar() const { return is_real() && is_scalar(); }
};

inline constexpr Type kReal{Scalar::F64};
inline constexpr Type kFloat{Scalar::F32};
inline constexpr Type kInt{Scalar::I32};
inline constexpr Type kBool{Scalar::Bool};

// A scalar for rank 0.
inline Type array_of(Scalar scalar, size_t rank) {
  return {scalar, rank == 0 ? Kind::Scalar : Kind::Array, static_cast<uint8_t>(rank)};
}
inline Type buffer_of(Scalar scalar) { return {scalar, Kind::Buffer}; }

struct Stmt;
struct Block;
struct Function;
struct Routine;

// Bounds that an i32 is known to keep, both inclusive.
struct Range {
  int64_t low = INT32_MIN;
  int64_t high = INT32_MAX;
};

// A constant (no block), a block's argument (no def), or a statement's result.
struct Value {
  int id = 0;  // below Function::value_count()
  Type type;
  Stmt* def = nullptr;
  Block* block = nullptr;
  int position = 0;  // among the results or the arguments
  double number = 0;
  Range range;
  // The dims of an array or acc, where the builder knows a value for them; else null. See Builder::dim.
  std::vector<Value*> shape;

  bool is_real() const { return type.is_real(); }
  bool is_float32() const { return type.scalar == Scalar::F32; }
  bool is_constant() const { return block == nullptr; }
  bool is(double constant) const { return is_constant() && number == constant; }
  inline bool is(Op op) const;
  std::optional<int> as_int() const {
    return is_constant() ? std::optional(static_cast<int>(number)) : std::nullopt;
  }
};

using Values = std::vector<Value*>;

// What a Check or Print says, and for which line of the user's program.
struct Site {
  enum class Kind : uint8_t {
    Reject,  // a Check on a value: the point is rejected
    // A Check on an index or size. It protects the later statements of its own block, and only those.
    Guard,
    Fatal,    // a Check that ends the whole fit
    Output,   // a Print for the user
    Message,  // a Print that starts the message of the next failing Check
  };
  Kind kind = Kind::Reject;
  Location where;
  std::vector<std::string> text;  // one more piece than there are scalars to show between them
};

using SitePtr = std::shared_ptr<const Site>;

// How a Map's iterations are mapped to the hardware. The schedulers choose.
enum class Mapping : uint8_t {
  Serial,
  Lanes,  // over SIMD lanes
  Group,  // over the threads of the one work group that serves a chain
  Grid,   // over a whole GPU
};

// How an AddTo inside a parallel Map reaches an accumulator from outside it.
enum class Reduction : uint8_t {
  Any,           // iterations may collide
  ConflictFree,  // no two iterations touch one element
  Privatised,    // each thread sums into a private copy, and the copies are added in a fixed order
};

struct Attributes {
  TensorPtr data;
  SitePtr site;
  Function* callee = nullptr;
  const Routine* routine = nullptr;
  int outputs = 0;
  Mapping mapping = Mapping::Serial;
  Reduction reduction = Reduction::Any;
  bool is_approximate = false;  // of an f32 product: a target may round its operands to TF32
  int line = 0;                 // in the user's program
};

struct Stmt : Attributes {
  int id = 0;  // below Function::stmt_count()
  Op op = Op::Add;
  Values operands;
  Values results;
  std::vector<Block*> blocks;
  Block* parent = nullptr;

  Value* result() const { return results.front(); }
  Block& body() const { return *blocks.front(); }
  bool is_loop() const { return op == Op::Loop || op == Op::While || op == Op::Map; }
};

struct Block {
  Values args;
  std::vector<Stmt*> stmts;
  Values yields;
  Stmt* owner = nullptr;  // null for a function's body
  int depth = 0;
};

inline bool Value::is(Op op) const { return def != nullptr && def->op == op; }

// Owns its values, statements and blocks. They stay valid when it moves, and when they are unlinked.
struct Function {
  explicit Function(std::string name);
  Function(Function&&) noexcept;
  Function& operator=(Function&&) noexcept;
  ~Function();

  std::string name;
  Block* body;  // its arguments are the parameters, and its yields the results

  int value_count() const;
  int stmt_count() const;
  Value* constant(Scalar scalar, double number);  // one Value for each distinct constant
  Value* new_value(Type type);
  Stmt* new_stmt(Op op);
  Block* new_block();

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
};

// An entry function, first, and the recursive functions that it calls.
//
// In value form the entry's parameters are f64 scalars and arrays of constant shape. In buffer form it has
// two, the f64 buffers `in` and `out`: `in` holds those parameters one after another, and `out` takes the
// results in the same way, unless they leave by Export.
struct Program {
  std::vector<std::unique_ptr<Function>> functions;
  int input_size = 0;  // of `in` and `out`, in buffer form
  int output_size = 0;

  Function& entry() const { return *functions.front(); }
  Function& add(std::string name) {
    return *functions.emplace_back(std::make_unique<Function>(std::move(name)));
  }
};

// Runs a value-form program that has no parameters, and gives its results. The compiler uses one to compute
// with the data. A failed Check throws InputError.
using Evaluator = std::function<std::vector<TensorPtr>(Program)>;

// Visits each statement, before those nested in it.
template <typename Visit>
void walk(const Block& block, const Visit& visit) {
  for (Stmt* stmt : block.stmts) {
    visit(*stmt);
    for (const Block* nested : stmt->blocks) walk(*nested, visit);
  }
}

// The same, for a statement and all within it.
template <typename Visit>
void walk(Stmt& stmt, const Visit& visit) {
  visit(stmt);
  for (const Block* nested : stmt.blocks) walk(*nested, visit);
}

}  // namespace stanpede::ir
