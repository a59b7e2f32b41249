#include "ir/printer.hpp"

#include <fmt/format.h>

#include <array>
#include <unordered_map>

#include "ir/runtime.hpp"

namespace stanpede::ir {
namespace {

template <typename Enum, size_t n>
const char* word(Enum which, const std::array<const char*, n>& words) {
  return words[static_cast<size_t>(which)];
}

class Printer {
 public:
  std::string text;

  void function(const Function& function) {
    numbers_.clear();
    text += "function " + function.name;
    block(*function.body, 0);
    text += '\n';
  }

 private:
  std::string name(const Value* value) {
    if (!value->is_constant())
      return fmt::format("%{}", numbers_.try_emplace(value, numbers_.size()).first->second);
    if (value->type == kBool) return value->number != 0 ? "true" : "false";
    if (value->type == kFloat) return fmt::format("{:#}f", static_cast<float>(value->number));
    return value->type.is_real_scalar() ? fmt::format("{:#}", value->number)
                                        : fmt::format("{:.0f}", value->number);
  }

  std::string declaration(const Value* value) {
    std::string out = name(value) + ": ";
    out += word(value->type.kind, std::array{"", "", "acc ", "tape ", "buffer "});
    out += word(value->type.scalar, std::array{"f64", "i32", "bool", "f32"});
    for (const Value* size : value->shape) out += "[" + (size != nullptr ? name(size) : "?") + "]";
    return out;
  }

  std::string list(const Values& values, std::string (Printer::*show)(const Value*) = &Printer::name) {
    std::string out;
    for (const Value* value : values) out += (out.empty() ? "" : ", ") + (this->*show)(value);
    return out;
  }

  void block(const Block& block, int indent) {
    if (!block.args.empty()) text += " (" + list(block.args, &Printer::declaration) + ")";
    text += " {\n";
    for (const Stmt* stmt : block.stmts) statement(*stmt, indent + 2);
    if (!block.yields.empty()) text += std::string(indent + 2, ' ') + "yield " + list(block.yields) + '\n';
    text += std::string(indent, ' ') + '}';
  }

  void statement(const Stmt& stmt, int indent) {
    text.append(indent, ' ');
    if (!stmt.results.empty()) text += list(stmt.results, &Printer::declaration) + " = ";
    text += name_of(stmt.op);
    text += word(stmt.mapping, std::array{"", ".lanes", ".group", ".grid"});
    text += word(stmt.reduction, std::array{"", ".conflict_free", ".privatised"});
    if (stmt.site) text += word(stmt.site->kind, std::array{"", ".guard", ".fatal", "", ".message"});
    if (stmt.callee != nullptr) text += " " + stmt.callee->name;
    if (stmt.routine != nullptr) text += fmt::format(" {}", stmt.routine->name);
    if (!stmt.operands.empty()) text += " " + list(stmt.operands);
    for (const Block* nested : stmt.blocks) block(*nested, indent);
    if (stmt.line != 0 && (stmt.is_loop() || stmt.site)) text += fmt::format("  // line {}", stmt.line);
    text += '\n';
  }

  std::unordered_map<const Value*, size_t> numbers_;
};

}  // namespace

std::string to_text(const Program& program) {
  Printer printer;
  for (const auto& function : program.functions) printer.function(*function);
  return std::move(printer.text);
}

}  // namespace stanpede::ir
