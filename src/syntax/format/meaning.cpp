#include "syntax/format/meaning.hpp"

#include <algorithm>

namespace stanpede::syntax {
namespace {

bool same(const Expr& a, const Expr& b);
bool same(const SizedType& a, const SizedType& b);
bool same(const Stmt& a, const Stmt& b);
bool same(const Parameter& a, const Parameter& b);
bool same(const Function* a, const Function* b);

template <class Element>
bool same(const std::vector<Element>& a, const std::vector<Element>& b) {
  return std::ranges::equal(a, b, [](const Element& x, const Element& y) { return same(x, y); });
}

// The checker makes the result of if_else a real by multiplying with 1.0, even if it is one already.
const Expr& without_unit_factor(const Expr& e) {
  const bool scaled = e.op == Operator::Multiply && e.operands[1].kind == ExprKind::Real &&
                      e.operands[1].real_value == 1 && e.operands[0].type == e.type;
  return scaled ? without_unit_factor(e.operands[0]) : e;
}

bool same(const Expr& first, const Expr& second) {
  const Expr& a = without_unit_factor(first);
  const Expr& b = without_unit_factor(second);
  return a.kind == b.kind && a.op == b.op && a.name == b.name &&
         (a.kind == ExprKind::Real || a.int_value == b.int_value) && a.real_value == b.real_value &&
         a.type == b.type && same(a.operands, b.operands);
}

bool same(const SizedType& a, const SizedType& b) {
  return a.type == b.type && a.constraint == b.constraint && same(a.sizes, b.sizes) &&
         same(a.lower, b.lower) && same(a.upper, b.upper) && same(a.offset, b.offset) &&
         same(a.multiplier, b.multiplier) && same(a.members, b.members);
}

bool same(const Declaration& a, const Declaration& b) {
  return a.name == b.name && same(a.type, b.type) && same(a.value, b.value);
}

bool same(const Truncation& a, const Truncation& b) {
  return same(a.lower, b.lower) && same(a.upper, b.upper);
}

template <class Part>
bool same(const std::unique_ptr<Part>& a, const std::unique_ptr<Part>& b) {
  return a && b ? same(*a, *b) : a == b;
}

const Stmt& without_braces(const Stmt& stmt) {
  return stmt.kind == StmtKind::Block && stmt.body.size() == 1 ? without_braces(stmt.body[0]) : stmt;
}

bool same(const Stmt& a, const Stmt& b) {
  if (a.kind != b.kind || a.op != b.op || a.name != b.name || !same(a.operands, b.operands) ||
      !same(a.declaration, b.declaration) || !same(a.truncation, b.truncation)) {
    return false;
  }
  if (a.kind == StmtKind::Block || a.kind == StmtKind::Profile) return same(a.body, b.body);
  return std::ranges::equal(a.body, b.body, [](const Stmt& x, const Stmt& y) {
    return same(without_braces(x), without_braces(y));
  });
}

bool same(const Parameter& a, const Parameter& b) {
  return a.name == b.name && a.type == b.type && a.data_only == b.data_only;
}

bool same(const Function* a, const Function* b) {
  return a->name == b->name && a->result == b->result && same(a->parameters, b->parameters) &&
         same(a->body, b->body);
}

std::vector<const Function*> without_forward_declarations(const Program& program) {
  std::vector<const Function*> kept;
  for (const Function& function : program.functions) {
    if (!is_forward_declaration(function, program)) kept.push_back(&function);
  }
  return kept;
}

}  // namespace

bool is_forward_declaration(const Function& function, const Program& program) {
  return !function.defined && std::ranges::any_of(program.functions, [&](const Function& other) {
    return other.defined && other.name == function.name &&
           std::ranges::equal(other.parameters, function.parameters, {}, &Parameter::type, &Parameter::type);
  });
}

bool same_meaning(const Program& a, const Program& b) {
  return same(without_forward_declarations(a), without_forward_declarations(b)) &&
         std::ranges::equal(a.blocks, b.blocks, [](const auto& x, const auto& y) { return same(x, y); });
}

}  // namespace stanpede::syntax
