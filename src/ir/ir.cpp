#include "ir/ir.hpp"

#include <array>
#include <bit>
#include <deque>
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

struct Function::Storage {
  std::deque<Value> values;
  std::deque<Stmt> stmts;
  std::deque<Block> blocks;
  std::array<std::unordered_map<uint64_t, Value*>, 3> constants;  // by Scalar, then by bits
};

Function::Function(std::string name) : name(std::move(name)), storage_(std::make_unique<Storage>()) {
  body = new_block();
}

Function::Function(Function&&) noexcept = default;
Function& Function::operator=(Function&&) noexcept = default;
Function::~Function() = default;

int Function::value_count() const { return static_cast<int>(storage_->values.size()); }

Value* Function::constant(Scalar scalar, double number) {
  if (scalar != Scalar::F64 && number == 0) number = 0;  // only a real has a negative zero
  Value*& value = storage_->constants[static_cast<size_t>(scalar)][std::bit_cast<uint64_t>(number)];
  if (value == nullptr) {
    value = new_value({scalar});
    value->number = number;
    if (scalar != Scalar::F64) value->range = {static_cast<int64_t>(number), static_cast<int64_t>(number)};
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
  stmt.op = op;
  return &stmt;
}

Block* Function::new_block() { return &storage_->blocks.emplace_back(); }

}  // namespace stanpede::ir
