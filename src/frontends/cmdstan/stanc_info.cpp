#include "frontends/cmdstan/stanc_info.hpp"

#include <set>

#include "io/json_writer.hpp"
#include "syntax/format/layout.hpp"
#include "syntax/names.hpp"
#include "syntax/walk.hpp"

namespace stanpede::cmdstan {
namespace {

using syntax::Block;
using syntax::Box;
using syntax::Stmt;
using syntax::StmtKind;

constexpr int kLineLength = 78;

// Puts on one line each object or list that fits there.
class JsonPage {
 public:
  // Starts an object or a list: a member of an object if it has a key, and else an element.
  void open(const std::string& key, std::string_view bracket) {
    separate();
    layout_.open(Box::AllOrNone, 2);
    layout_.text(labelled(key, bracket));
    is_empty_ = true;
  }

  void close(std::string_view bracket) {
    if (!is_empty_) layout_.may_break(1, -2);
    layout_.text(bracket);
    layout_.close();
    is_empty_ = false;
  }

  void member(const std::string& key, std::string_view json) {
    separate();
    layout_.text(labelled(key, json));
  }

  template <class Strings>
  void strings(const std::string& key, const Strings& all) {
    open(key, "[");
    if (all.empty()) return close("]");
    separate();
    layout_.open(Box::Fill);
    for (auto each = all.begin(); each != all.end(); ++each) {
      if (each != all.begin()) separate();
      layout_.text(io::json_string(*each));
    }
    layout_.close();
    close("]");
  }

  std::string text() const { return layout_.render(kLineLength) + "\n"; }

 private:
  static std::string labelled(const std::string& key, std::string_view json) {
    return (key.empty() ? "" : io::json_string(key) + ": ").append(json);
  }

  void separate() {
    if (!is_empty_) layout_.text(",");
    if (has_started_) layout_.may_break(1);
    has_started_ = true;
    is_empty_ = false;
  }

  syntax::Layout layout_;
  bool has_started_ = false;
  bool is_empty_ = true;
};

void describe_type(JsonPage& page, const std::string& key, const syntax::Type& type) {
  page.open(key, "{");
  if (type.members.empty()) {
    page.member("type", io::json_string(to_string(syntax::Type{scalar_of(type.base)})));
  } else {
    page.open("type", "[");
    for (const syntax::Type& member : type.members) describe_type(page, "", member);
    page.close("]");
  }
  page.member("dimensions", std::to_string(type.array_rank + rank_of(type.base)));
  page.close("}");
}

void describe_calls(JsonPage& page, const syntax::Program& program) {
  std::set<std::string> functions;
  std::set<std::string> distributions;
  for_each_statement(program, [&](const Stmt& stmt) {
    if (stmt.kind == StmtKind::Print) functions.insert("print");
    if (stmt.kind == StmtKind::Reject) functions.insert("reject");
    if (stmt.kind == StmtKind::FatalError) functions.insert("fatal_error");
  });
  for_each_expression(program, [&](const syntax::Expr& e) {
    if (e.kind != syntax::ExprKind::Call || e.function) return;
    (syntax::is_conditional(e.name) ? distributions : functions).insert(e.name);
  });
  page.strings("functions", functions);
  page.strings("distributions", distributions);
}

}  // namespace

std::string program_info(const syntax::ParsedProgram& program) {
  JsonPage page;
  page.open("", "{");
  for (const Block block :
       {Block::Data, Block::Parameters, Block::TransformedParameters, Block::GeneratedQuantities}) {
    page.open(block == Block::Data ? "inputs" : spelling(block), "{");
    for (const Stmt& stmt : program.tree->block(block)) {
      if (stmt.declaration) describe_type(page, stmt.declaration->name, stmt.declaration->type.type);
    }
    page.close("}");
  }
  describe_calls(page, *program.tree);
  std::vector<std::string> included;
  for (size_t k = 1; k < program.text.files.size(); ++k) included.push_back(program.text.files[k]->name);
  page.strings("included_files", included);
  page.close("}");
  return page.text();
}

}  // namespace stanpede::cmdstan
