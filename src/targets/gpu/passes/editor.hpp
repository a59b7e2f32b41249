// Adds statements to a buffer-form function in place. The caller puts each into a list of its own.
#pragma once

#include <functional>

#include "ir/ir.hpp"

namespace stanpede::targets::gpu {

using Stmts = std::vector<ir::Stmt*>;

class Editor {
 public:
  explicit Editor(ir::Function& function) : function_(function) {}

  ir::Value* integer(int64_t number) { return function_.constant(ir::Scalar::I32, number); }

  ir::Value* real(double number) { return function_.constant(ir::Scalar::F64, number); }

  ir::Stmt* stmt(ir::Op op, ir::Values operands, ir::Values results = {}) {
    ir::Stmt* made = function_.new_stmt(op);
    made->operands = std::move(operands);
    made->results = std::move(results);
    return made;
  }

  // A statement with one new result, appended to `list`.
  ir::Value* value(Stmts& list, ir::Op op, ir::Values operands, ir::Type type) {
    ir::Value* result = function_.new_value(type);
    result->def = list.emplace_back(stmt(op, std::move(operands), {result}));
    result->block = function_.body;
    return result;
  }

  // Its Alloc is in no list: a kernel finds it through the buffer.
  ir::Value* buffer(ir::Scalar scalar, int64_t length) {
    Stmts unlisted;
    return value(unlisted, ir::Op::Alloc, {integer(length)}, ir::buffer_of(scalar));
  }

  ir::Stmt* map(int64_t count, ir::Mapping mapping,
                const std::function<void(Stmts& body, ir::Value* i)>& fill) {
    ir::Stmt* made = stmt(ir::Op::Map, {integer(count)});
    made->mapping = mapping;
    ir::Block* body = made->blocks.emplace_back(function_.new_block());
    body->owner = made;
    ir::Value* i = body->args.emplace_back(function_.new_value(ir::kInt));
    i->block = body;
    fill(body->stmts, i);
    return made;
  }

 private:
  ir::Function& function_;
};

}  // namespace stanpede::targets::gpu
