// Loads programs from text, and shows their trees.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "syntax/load.hpp"

namespace stanpede::syntax {

inline std::shared_ptr<const Program> load(const std::string& text) {
  std::vector<std::string> notes;
  return load_program(SourceFile{"m.stan", text}, notes);
}

// The error, else the note, else nothing.
inline std::string report(const std::string& text, const std::string& path = "m.stan") {
  try {
    std::vector<std::string> notes;
    load_program(SourceFile{path, text}, notes);
    return notes.empty() ? "" : notes.front();
  } catch (const InputError& error) {
    return error.what();
  }
}

// With every bracket: "(1 + (2 * x))".
inline std::string show(const Expr& e) {
  const auto all = [&](size_t first) {
    std::string text;
    for (size_t k = first; k < e.operands.size(); ++k) text += (k > first ? ", " : "") + show(e.operands[k]);
    return text;
  };
  const auto operand = [&](int k) { return show(e.operands[k]); };
  switch (e.kind) {
    case ExprKind::Int: return std::to_string(e.int_value);
    case ExprKind::Real: return std::to_string(e.real_value).substr(0, 3);
    case ExprKind::Unary: return "(" + (spelling(e.op) + operand(0)) + ")";
    case ExprKind::Binary: return "(" + operand(0) + " " + spelling(e.op) + " " + operand(1) + ")";
    case ExprKind::Conditional: return "(" + operand(0) + " ? " + operand(1) + " : " + operand(2) + ")";
    case ExprKind::Call: return e.name + "(" + all(0) + ")";
    case ExprKind::Target: return "target()";
    case ExprKind::Index: return operand(0) + "[" + all(1) + "]";
    case ExprKind::Range: return operand(0) + ":" + operand(1);
    case ExprKind::Member: return operand(0) + "." + std::to_string(e.int_value);
    case ExprKind::ArrayFor:
      return "{" + operand(0) + " for " + e.name + " in " + operand(1) + ":" + operand(2) + "}";
    case ExprKind::Spread: return e.name + "...";
    default: return e.name + all(0);
  }
}

}  // namespace stanpede::syntax
