#include "syntax/format/format.hpp"

#include <algorithm>

#include "support/errors.hpp"
#include "syntax/format/meaning.hpp"
#include "syntax/format/printer.hpp"
#include "syntax/format/rewrites.hpp"

namespace stanpede::syntax {
namespace {

auto count_comments(const ParsedProgram& program) {
  return std::ranges::count(program.text.asides, false, &Aside::is_include);
}

ParsedProgram read_back(const std::string& text, const ParsedProgram& original) try {
  ParsedProgram program = parse_program({original.text.files.front()->name, text}, original.options);
  check_program(program);
  return program;
} catch (const InputError& error) {
  throw InternalError(std::string("the formatted program would not be valid: ") + error.what());
}

}  // namespace

Formatted format_program(const ParsedProgram& program, const FormatOptions& options) {
  Phrase phrases = phrase_program(program, options.inline_includes);
  settle_spellings(phrases);
  if (options.modernize) modernize(phrases, *program.tree);
  if (options.drop_brackets) drop_needless_brackets(phrases);
  if (options.add_braces) add_braces(phrases);
  if (options.strip_comments) strip_comments(phrases);
  std::string text = print_program(phrases, options.line_length);

  const ParsedProgram again = read_back(text, program);
  ensure(same_meaning(*program.tree, *again.tree), "the formatted program would have another meaning");
  ensure(options.strip_comments || count_comments(again) == count_comments(program),
         "the formatted program would lose a comment");
  return {std::move(text), again.older};
}

}  // namespace stanpede::syntax
