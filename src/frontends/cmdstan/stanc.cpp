#include "frontends/cmdstan/stanc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "frontends/cmdstan/file_names.hpp"
#include "frontends/cmdstan/stanc_flags.hpp"
#include "frontends/cmdstan/stanc_info.hpp"
#include "io/stan_version.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/safe_files.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "syntax/advice/advice.hpp"
#include "syntax/limits.hpp"
#include "syntax/packed.hpp"

namespace stanpede::cmdstan {
namespace {

using Job = StancFlags::Job;
using syntax::ParsedProgram;

// Clients tell the two kinds of fault apart by these headings.
ParsedProgram load(SourceFile source, syntax::LoadOptions options) {
  const char* heading = "Syntax error";
  try {
    ParsedProgram program = parse_program(std::move(source), std::move(options));
    heading = "Semantic error";
    check_program(program);
    return program;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} in {}", heading, error.what()));
  }
}

ParsedProgram load(const StancFlags& flags) {
  if (flags.program.empty()) throw UsageError("stanc needs a program: stanc [OPTION]... MODEL.stan");
  const std::string path = flags.program == "-" ? "/dev/stdin" : flags.program;
  SourceFile source{path, read_text_file(path, syntax::kSourceLimit)};
  syntax::LoadOptions options = flags.load;
  options.bare_functions = path.ends_with(".stanfunctions");
  if (!flags.name_in_messages.empty()) {
    source.name = flags.name_in_messages;
    options.includes.folders.push_back(folder_part(path).empty() ? "." : folder_part(path));
  }
  return load(std::move(source), std::move(options));
}

void warn_of(const syntax::OlderSyntax& older) {
  if (older.found()) write_error(fmt::format("Warning in {}\n", older.note()));
}

void warn(const ParsedProgram& program, const StancFlags& flags) {
  warn_of(program.older);
  std::vector<syntax::Advice> advice;
  find_misleading_operators(*program.tree, advice);
  if (flags.warns_pedantic || flags.warns_unassigned) find_unassigned_variables(*program.tree, advice);
  if (flags.warns_pedantic) {
    find_doubtful_parameters(*program.tree, advice);
    find_doubtful_distributions(*program.tree, advice);
  }
  std::ranges::sort(advice, {}, [](const syntax::Advice& each) {
    return std::tie(each.where.file->name, each.where.line, each.where.column, each.text);
  });
  for (const auto& [where, text] : advice) {
    write_error(fmt::format("Warning in {}: {}\n{}\n", describe(where), text, excerpt(where)));
  }
}

// cmdstanr wants a header from every build, and hands it to Rcpp for $expose_functions() and $log_prob(). Our
// R package steps in there, and reads the program from it. Without that, Rcpp stops at the first line, before
// it needs a compiler, and quotes the reason. cmdstanr goes that far only if it finds a function's marker.
std::string header_for(const ParsedProgram& program) {
  constexpr const char* kReason =
      "stanpede generates no C++. For expose_functions and log_prob call stanpede::use_stanpede() first.";
  std::string text = fmt::format("// [[Rcpp::depends(\"{0}\")]]\n#error \"{0}\"\n", kReason);
  if (!program.tree->functions.empty()) text += "// [[stan::function]]\nvoid unavailable() {\n}\n";
  text += "// stanpede program: ";
  for (const unsigned char byte : syntax::pack(program)) text += fmt::format("{:02x}", byte);
  return text + "\n";
}

void refuse_as_output(const std::string& input, const StancFlags& flags) {
  if (is_same_file(input, flags.output))
    throw UsageError(fmt::format("'{}' is both read and written. Give --o another name.", flags.output));
}

// The first file is the program itself, whose name there may be only for messages.
void protect_included_files(const ParsedProgram& program, const StancFlags& flags) {
  for (const auto& file : std::span(program.text.files).subspan(1)) refuse_as_output(file->name, flags);
}

void check(const StancFlags& flags) {
  const ParsedProgram program = load(flags);
  warn(program, flags);
  refuse_as_output(flags.program, flags);
  protect_included_files(program, flags);
  refuse_stan_file(flags.output);
  if (!flags.output.empty()) write_file(flags.output, header_for(program));
  if (flags.prints_header) write_output(header_for(program));
}

void format(const StancFlags& flags) {
  const ParsedProgram program = load(flags);
  protect_included_files(program, flags);
  const syntax::Formatted formatted = format_program(program, flags.format);
  warn_of(formatted.older);
  if (flags.output.empty()) return write_output(formatted.text);
  // A program may be formatted in place, and must outlast a write that fails.
  is_plain_file(flags.output) ? replace_file(without_links(flags.output), formatted.text)
                              : write_file(flags.output, formatted.text);
}

// As stanc spells it: letters, digits and underscores alone.
std::string model_name(const StancFlags& flags) {
  std::string name;
  for (const char c : flags.name.empty() ? file_stem(flags.program) + "_model" : flags.name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (c == '-' || (is_digit && name.empty())) name += '_';
    if (is_digit || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      name += c;
    } else if (c != '-') {
      name += fmt::format("x{}", static_cast<unsigned char>(c));
    }
  }
  return name;
}

}  // namespace

void run_stanc(const std::vector<std::string>& words) {
  const StancFlags flags = parse_stanc_flags(words);
  switch (flags.job) {
    case Job::Check: return check(flags);
    case Job::Info: return write_output(program_info(load(flags)));
    case Job::Format: return format(flags);
    case Job::Help: return write_output(stanc_help());
    case Job::Version:
      return write_output(fmt::format("stanc3 v{}.{}.0 (stanpede)\n", io::kStanMajor, io::kStanMinor));
  }
}

PackedProgram pack_program(const std::string& path, const std::vector<std::string>& words) {
  StancFlags flags = parse_stanc_flags(words);
  flags.program = path;
  const ParsedProgram program = load(flags);
  warn(program, flags);
  return {model_name(flags), syntax::pack(program)};
}

std::shared_ptr<const syntax::Program> unpack_program(std::string_view text) {
  auto [source, options] = syntax::unpack(text);
  return load(std::move(source), std::move(options)).tree;
}

}  // namespace stanpede::cmdstan
