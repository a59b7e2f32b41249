#include "ir/ir.hpp"

#include <array>
#include <bit>
#include <deque>
#include <memory_resource>
#include <unordered_map>

namespace stanpede::ir {

const char* name_of(Op op) {
  static constexpr std::array kNames = {
#define OP(name, text) text,
#include "ir/ops.def"
  };
  return kNames[static_cast<size_t>(op)];
}

bool is_scalar_op(Op op) { return op < Op::Data; }

bool is_math_op(Op op) { return op >= Op::Abs && op < Op::Data; }

bool is_transcendental(Op op) { return op > Op::Sqrt && is_math_op(op); }

// In an arena, the order of memory is the order of the program, so a pass over a long one reads ahead.
struct Function::Storage {
  using Constants = std::pmr::unordered_map<uint64_t, Value*>;  // by their bits

  std::pmr::monotonic_buffer_resource arena;
  std::pmr::deque<Value> values{&arena};
  std::pmr::deque<Stmt> stmts{&arena};
  std::pmr::deque<Block> blocks{&arena};
  std::pmr::vector<Constants> constants{4, &arena};  // by Scalar
};

Function::Function(std::string name) : name(std::move(name)), storage_(std::make_unique<Storage>()) {
  body = new_block();
}

Function::Function(Function&&) noexcept = default;
Function& Function::operator=(Function&&) noexcept = default;
Function::~Function() = default;

int Function::value_count() const { return static_cast<int>(storage_->values.size()); }

int Function::stmt_count() const { return static_cast<int>(storage_->stmts.size()); }

Value* Function::constant(Scalar scalar, double number) {
  if (!is_real(scalar) && number == 0) number = 0;  // only a real has a negative zero
  if (scalar == Scalar::F32) number = static_cast<float>(number);
  Value*& value = storage_->constants[static_cast<size_t>(scalar)][std::bit_cast<uint64_t>(number)];
  if (value == nullptr) {
    value = new_value({scalar});
    value->number = number;
    if (!is_real(scalar)) value->range = {static_cast<int64_t>(number), static_cast<int64_t>(number)};
  }
  return value;
}

Value* Function::new_value(Type type) {
  Value& value = storage_->values.emplace_back();
  value.id = value_count() - 1;
  value.type = type;
  if (type.kind == Kind::Array || type.kind == Kind::Acc) value.shape.resize(type.rank);
  return &value;
}

Stmt* Function::new_stmt(Op op) {
  Stmt& stmt = storage_->stmts.emplace_back();
  stmt.id = stmt_count() - 1;
  stmt.op = op;
  return &stmt;
}

Block* Function::new_block() { return &storage_->blocks.emplace_back(); }

}  // namespace stanpede::ir
