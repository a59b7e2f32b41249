// The syntax tree. The parser builds it, and the checker fills in the fields marked "checked".
//
// Promotions are not nodes: a value is converted to the type of the variable, parameter or result that
// receives it, and the operands of Conditional and Array to that of the whole. Brackets and older syntax
// leave no trace.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/source.hpp"
#include "syntax/types.hpp"

namespace stanpede::syntax {

struct Function;

enum class Operator : std::uint8_t {
  None,
  Or,
  And,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Add,
  Subtract,
  Multiply,
  Divide,
  Modulo,
  IntDivide,   // %/%
  LeftDivide,  // the backslash
  EltMultiply,
  EltDivide,
  Power,
  EltPower,
  Not,
  Negate,
  Plus,
  Transpose,
};

// "+", ".*"
const char* spelling(Operator op);
// The built-in function with the operator's meaning: "add", "elt_multiply". Between a matrix or row vector
// and a matrix, `/` means mdivide_right instead.
const char* function_of(Operator op);

enum class ExprKind : std::uint8_t {
  Int,          // int_value
  Real,         // real_value
  Imaginary,    // real_value times i
  String,       // name holds the text
  Variable,     // name; with `function` set, it is a function passed as an argument
  Unary,        // op, {operand}
  Binary,       // op, {left, right}
  Conditional,  // {condition, if true, if false}
  Call,         // name, {arguments...}; f(y | a) has the operands y and a
  Target,       // target()
  Array,        // {elements...}
  RowVector,    // {elements...}: a matrix if they are row vectors
  Tuple,        // {members...}
  Member,       // {tuple}; int_value counts from 1
  Index,        // {container, indexes...}; an index is an int, an array of ints or a Range
  Range,        // {lower, upper}, either of which may be Absent; an empty index has both Absent
  Absent,       // stands for an optional expression that was left out

  // Only in library code.
  ArrayFor,      // {e for name in a:b}, with the operands {e, a, b}
  RowVectorFor,  // [e for name in a:b], likewise
  Spread,        // name...
};

struct Expr {
  ExprKind kind = ExprKind::Absent;
  Operator op = Operator::None;
  // As parsed. The parser limits both, so that recursion over a tree is safe: see limits.hpp.
  std::int16_t height = 1;
  std::int16_t links = 0;
  Location where;
  std::string name;
  int int_value = 0;
  double real_value = 0;
  std::vector<Expr> operands;

  Type type;               // checked
  bool data_only = false;  // checked: may be passed where Stan demands `data`
  // Checked: the definition, if a Call or Variable names a user's function. A call of foo_lupdf keeps that
  // name and points to foo_lpdf.
  const Function* function = nullptr;

  bool present() const { return kind != ExprKind::Absent; }
};

// A type as a declaration gives it.
struct SizedType {
  Type type;
  Location where;
  // The keyword of a constrained type, such as "simplex" or "sum_to_zero_matrix"; else empty.
  std::string constraint;
  // The array's sizes, then the vector's or matrix's. A matrix always has two: cov_matrix[K] repeats K.
  // Empty for a library's `any`.
  std::vector<Expr> sizes;
  Expr lower, upper, offset, multiplier;
  std::vector<SizedType> members;  // of a tuple
};

// `real a, b;` makes two of these.
struct Declaration {
  std::string name;
  Location where;
  SizedType type;
  Expr value;  // may be Absent
};

// The T[lower, upper] of a `~` statement. Each function is a Call without operands: only its name and
// `function` count. It is Absent where the bounds do not need it.
struct Truncation {
  Expr lower, upper;  // either may be Absent
  Expr lcdf;          // with an upper bound
  Expr lccdf;         // with a lower bound alone
};

enum class StmtKind : std::uint8_t {
  Declare,    // declaration
  Assign,     // {place, value}; op is None or that of `+=` and so on. A Tuple as the place unpacks the value.
  Call,       // {call}
  AddTarget,  // {value}
  AddJacobian,  // {value}
  Tilde,    // {call}, truncation. The call is foo(y, ...), and once checked foo_lupdf(y, ...) or foo_lupmf.
  If,       // {condition}; body is {then} or {then, else}
  While,    // {condition}; body is {statement}
  For,      // name, {lower, upper}; body is {statement}
  ForEach,  // name, {container}; body is {statement}
  Block,    // body; also the empty statement
  Profile,  // name, body
  Break,
  Continue,
  Return,      // {} or {value}
  Print,       // {strings and values...}
  Reject,      // likewise
  FatalError,  // likewise
};

struct Stmt {
  StmtKind kind = StmtKind::Block;
  Operator op = Operator::None;
  Location where;
  std::string name;
  std::vector<Expr> operands;
  std::vector<Stmt> body;
  std::unique_ptr<Declaration> declaration;
  std::unique_ptr<Truncation> truncation;  // null if there is none
};

struct Parameter {
  std::string name;
  Location where;
  Type type;
  bool data_only = false;
  bool variadic = false;  // any... name
};

struct Function {
  std::string name;
  Location where;
  Type result;
  std::vector<Parameter> parameters;
  Stmt body;            // a Block
  bool defined = true;  // false for a forward declaration, to which nothing points
};

enum class Block : std::uint8_t {
  Data,
  TransformedData,
  Parameters,
  TransformedParameters,
  Model,
  GeneratedQuantities,
};
constexpr int kBlockCount = 6;

// "transformed data"
const char* spelling(Block block);

struct Program {
  std::vector<Function> functions;
  // A block's variables are the Declare statements directly in its list.
  std::array<std::vector<Stmt>, kBlockCount> blocks;

  const std::vector<Stmt>& block(Block which) const { return blocks[static_cast<int>(which)]; }
};

}  // namespace stanpede::syntax
